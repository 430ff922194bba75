"""Whether the model beat the baselines, on one series or on a whole table."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.backtest.scores import EVERY_STEP, MODEL, Backtest

# Differences in CRPS. On noise the past values cannot be beaten, and looking for patterns costs a few percent.
LEAST_WIN, LEAST_LOSS = 0.05, 0.10
PLAIN_LOSS = 0.25  # a loss this large counts even if it could be chance, as when one forecast runs off
CONFIDENCE = 0.95  # one-sided
_FEWEST_SPANS, _MOST_SPANS = 3, 20
_ROUNDING, _NEGLIGIBLE = 1e-9, 1e-3  # errors in standard deviations


@dataclass(frozen=True)
class Verdict:
    """Each target of each series meets the baseline that turned out best for it. Ratios are the model's over that."""

    crps_ratio: float
    rmse_ratio: float
    beyond_chance: bool
    baselines: list[str]  # those that were best somewhere, the commonest first

    @property
    def outcome(self) -> Literal["wins", "ties", "loses"]:
        if self.crps_ratio > 1 + (LEAST_LOSS if self.beyond_chance else PLAIN_LOSS):
            return "loses"
        return "wins" if self.crps_ratio < 1 - LEAST_WIN and self.beyond_chance and self.rmse_ratio <= 1 else "ties"

    def __str__(self) -> str:
        rival = f"the best baseline, {self.baselines[0]}" if len(self.baselines) == 1 else "the best baselines"
        crps = f"its CRPS is {compared(self.crps_ratio)}"
        if self.outcome != "ties":
            return f"cldssm {'beats' if self.outcome == 'wins' else 'loses to'} {rival}: {crps}."
        if -LEAST_WIN <= self.crps_ratio - 1 <= LEAST_LOSS:
            return f"cldssm ties with {rival}: {crps}."
        doubt = "the error of its mean is higher" if self.beyond_chance else "that may be chance"
        return f"cldssm ties with {rival}: {crps}, but {doubt}."


def compared(ratio: float) -> str:
    """An error in words, against the baseline's."""
    if math.isinf(ratio):
        return "above zero, where the baseline is exact"
    if round(ratio, 2) == 1:
        return "about the same"
    return f"{abs(ratio - 1):.0%} {'lower' if ratio < 1 else 'higher'}" if ratio < 2 else f"{ratio:.1f} times as high"


def judge(results: Collection[Backtest], steps: slice = EVERY_STEP, target: str | None = None) -> Verdict:
    """Over the given steps ahead, and one target or all. Something there must have been scored."""
    by_span, by_series = np.zeros((_MOST_SPANS, 2)), []  # the model's CRPS, and the baseline's
    squares, count, best = np.zeros(2), 0, []
    for result in results:
        crps = np.zeros((len(result.origins), 2))
        for name in result.targets if target is None else [target]:
            losses = {method: result.losses(method, steps, name) for method in result.predictions}
            own = losses.pop(MODEL)
            if own.known.any():
                best.append(min(losses, key=lambda method: losses[method].crps.sum()))
                crps += np.transpose([own.crps, losses[best[-1]].crps])
                squares += own.squared.sum(), min(rival.squared.sum() for rival in losses.values())
                count += int(own.known.sum())
        np.add.at(by_span, _spans(result), crps)
        by_series.append(crps.sum(axis=0))
    # Series move together, so only different times are independent evidence. With too few, the series have to do.
    samples = by_span if by_span.any(axis=1).sum() >= _FEWEST_SPANS else np.array(by_series)
    return Verdict(
        crps_ratio=_ratio(*by_span.sum(axis=0) / count),
        rmse_ratio=_ratio(*np.sqrt(squares / count)),
        beyond_chance=_beyond_chance(samples[samples.any(axis=1)]),
        baselines=sorted(dict.fromkeys(best), key=best.count, reverse=True),
    )


def _spans(result: Backtest) -> Ints:
    """Each origin's span of time, from the end. Forecasts that overlap err alike, so a span is about as long as one."""
    age = result.origins[-1] - result.origins
    oldest = int(age[0])
    return np.asarray(age * min(oldest // result.scored_steps + 1, _MOST_SPANS) // (oldest + 1))


def _ratio(own: float, rival: float) -> float:
    return float(own / rival) if rival > _ROUNDING else 1.0 if own <= _NEGLIGIBLE else math.inf


def _beyond_chance(samples: Floats) -> bool:
    """Student's paired t test of the two columns."""
    from scipy.special import stdtrit  # slow to import, and forecasting does not need it

    gains, count = samples[:, 1] - samples[:, 0], len(samples)
    if count < _FEWEST_SPANS:
        return False
    return bool(abs(gains.mean()) > stdtrit(count - 1, CONFIDENCE) * gains.std(ddof=1) / math.sqrt(count))
