"""From each step's distribution to the numbers that a question asks for."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import kernel
from cldssm.errors import InvalidInputError
from cldssm.questions import thresholds
from cldssm.questions.paths import MAX_SUMMARY_PATHS, Paths
from cldssm.questions.question import Question

MAX_PATH_VALUES = 50_000_000  # paths × steps × targets
USUAL_PATHS, FEWEST_PATHS = 1000, 250
_PATHS_IN_A_TAIL = 20
_NEGLIGIBLE = 1 / USUAL_PATHS  # a probability that paths would not show


class CounterReading(NamedTuple):
    """A counter at the origin. What is predicted for it is its rise in each step."""

    value: float
    lowest: float
    highest: float


@kernel
def _as_readings(rises: Floats, start: float, lowest: float, highest: float) -> None:
    """Add up the rises (step, path), in place."""
    totals = np.full(rises.shape[1], start)
    for step in range(len(rises)):
        for path in range(len(totals)):
            totals[path] += 0.0 if rises[step, path] < 0 else rises[step, path]
            rises[step, path] = lowest if totals[path] < lowest else highest if totals[path] > highest else totals[path]


def path_count(question: Question, steps: int, targets: int, usual: int) -> int:
    """How many paths a summary rests on: more for a far quantile, and fewer where the limit allows no more."""
    allowed, needed = MAX_PATH_VALUES // (steps * targets), max(question.samples or 0, FEWEST_PATHS)
    if needed > allowed:
        raise InvalidInputError(
            f"{needed:,} paths of {steps:,} steps for {targets} target(s) are over the limit of {MAX_PATH_VALUES:,} "
            "values; ask for fewer samples, a shorter horizon or only some targets"
        )
    tail = min((min(level, 1 - level) for level in question.levels), default=1)
    # Without an aggregate or a threshold, only a counter's quantiles need paths, and those are sorted at every step.
    usual = usual if question.aggregate or question.has_threshold else usual // 2
    return int(min(max(usual, FEWEST_PATHS, _PATHS_IN_A_TAIL / tail), MAX_SUMMARY_PATHS, allowed))


@dataclass(frozen=True)
class Outlook:
    """The steps run from the origin. An entry of an answer is a wanted step or, with an aggregate, a period."""

    question: Question
    mean: Floats  # (step, target)
    quantiles: Floats  # (step, target, level)
    paths: Paths | None  # None for a plain forecast
    count: int  # of the paths behind a summary
    readings: dict[int, CounterReading]  # by target
    skipped: int  # steps before the first wanted one
    starts: Ints | None  # of the periods, among the wanted steps

    def summaries(self, targets: list[int]) -> dict[str, Any]:
        """`mean`, `quantiles` and, with a threshold, `probability` and `reached`, each (entry, target, ...)."""
        if self.paths is None:
            return {"mean": self.mean[self.skipped :, targets], "quantiles": self.quantiles[self.skipped :, targets]}
        each = [self._summary(self.paths, target) for target in targets]
        stacked = {name: np.stack([summary[name] for summary in each], axis=1) for name in each[0]}
        for numbers in stacked.values():
            numbers[np.isnan(stacked["mean"])] = np.nan  # a target that has never had a value
        return stacked

    def samples(self, targets: list[int]) -> Floats | None:
        """(path, entry, target)"""
        if self.paths is None or self.question.samples is None:
            return None
        drawn = zip(targets, self.paths.together(targets, self.question.samples), strict=True)
        return np.stack([self._entries(target, values).T for target, values in drawn]).transpose(1, 2, 0)

    def effects(self, parts: dict[str, Floats], targets: list[int]) -> dict[str, Floats]:
        """Each part of the mean (step, target) as (entry, target), and the rest that they leave."""
        effects = {name: part.copy() for name, part in parts.items()}
        for target, reading in self.readings.items():
            for name, effect in effects.items():
                effect[:, target] = effect[:, target].cumsum() + reading.value * (name == "level")
        effects = {name: self._by_period(effect[self.skipped :, targets]) for name, effect in effects.items()}
        mean = np.stack([self._mean(target) for target in targets], axis=1)
        effects["rest"] = mean - sum(effects.values())
        return {name: np.where(np.isnan(mean), np.nan, effect) for name, effect in effects.items()}

    def _summary(self, paths: Paths, target: int) -> dict[str, Floats]:
        question = self.question
        summary = {"mean": self._mean(target)}
        if question.aggregate or target in self.readings:
            values = self._entries(target, paths.alone(target, self.count))
            if question.aggregate in ("max", "min"):
                summary["mean"] = values.mean(axis=1)
            summary["quantiles"] = _quantiles(values, question.levels)
            if question.has_threshold:
                summary["probability"], summary["reached"] = thresholds.share_of_paths(values, *self._band)
        else:
            summary["quantiles"] = self.quantiles[self.skipped :, target]
            if question.has_threshold:
                summary["probability"], summary["reached"] = self._crossing(paths, target)
        return summary

    def _crossing(self, paths: Paths, target: int) -> tuple[Floats, Floats]:
        below, above = self._band
        if paths.are_whole(target):  # a count stands for all that rounds to it
            below, above = np.ceil(below) - 0.5, np.floor(above) + 0.5
        probability = thresholds.exact_probability(paths.quantiles[target, self.skipped :], below, above)
        least, most = thresholds.limits_of_reached(probability)
        if not (most - least).max() > _NEGLIGIBLE:
            return probability, least
        _, reached = thresholds.share_of_paths(paths.alone(target, self.count)[self.skipped :], *self._band)
        return probability, reached.clip(least, most)

    @property
    def _band(self) -> tuple[float, float]:
        below, above = self.question.below, self.question.above
        return -np.inf if below is None else below, np.inf if above is None else above

    def _mean(self, target: int) -> Floats:
        return self._entries(target, self.mean[:, [target]].astype(float, order="C"))[:, 0]

    def _entries(self, target: int, values: Floats) -> Floats:
        """One target's predicted values (step, path), which may be overwritten, as (entry, path)."""
        if target in self.readings:
            _as_readings(values, *self.readings[target])
        return self._by_period(values[self.skipped :])

    def _by_period(self, values: Floats) -> Floats:
        if self.starts is None:
            return values
        reduce = getattr(np.ndarray, str(self.question.aggregate))
        return np.array([reduce(values[a:b], axis=0) for a, b in pairwise([*self.starts.tolist(), len(values)])])


def _quantiles(values: Floats, levels: list[float]) -> Floats:
    """(entry, level) of (entry, path). One sort is several times quicker than `np.quantile`."""
    count = values.shape[1]
    return np.sort(values, axis=1)[:, [min(int(level * count), count - 1) for level in levels]]
