"""What a backtest found, for the terminal, the JSON and the page alike."""

import math
from typing import Any, NamedTuple

from cldssm.backtest import MODEL, Backtest

_TIE = 0.02  # a smaller difference in CRPS is no win and no loss
_COVERAGE_BOUNDS = (0.7, 0.9)
_NAMED = 6


class Row(NamedTuple):
    """One line of a table of scores. `label` is empty where the line above has it."""

    label: str
    method: str
    crps: str
    mse: str
    cover80: str
    best: bool


def crps_ratio(result: Backtest, steps: slice = slice(None), target: str | None = None) -> tuple[float, str]:
    """The model's CRPS over that of the better baseline, and that baseline's name."""
    crps = {method: result.score(method, steps, target).crps for method in result.predictions}
    own = crps.pop(MODEL)
    rival = min(crps, key=crps.__getitem__)
    if crps[rival] == 0:
        return (1.0 if own < 1e-6 else math.inf), rival
    return own / crps[rival], rival


def outcome(result: Backtest) -> str:
    ratio, _ = crps_ratio(result)
    return "wins" if ratio < 1 - _TIE else "loses" if ratio > 1 + _TIE else "ties"


def verdict(result: Backtest) -> str:
    ratio, rival = crps_ratio(result)
    margin = f"{ratio - 1:.0%} higher" if ratio < 2 else f"{ratio:.1f} times as high"
    return {
        "wins": f"cldssm beats the best baseline, {rival}: its CRPS is {1 - ratio:.0%} lower.",
        "ties": f"cldssm does no better than {rival} on this data.",
        "loses": f"cldssm loses to {rival} on this data: "
        + (f"its CRPS is {margin}." if math.isfinite(ratio) else "that baseline is exact."),
    }[outcome(result)]


def caveats(result: Backtest, controls: list[str]) -> list[str]:
    """Where the model is behind, and what the figures rest on."""
    notes = []
    if outcome(result) != "loses":
        if bands := [_band(band) for band in result.bands() if crps_ratio(result, band)[0] > 1 + _TIE]:
            notes.append(f"It loses to a baseline at these steps ahead: {', '.join(bands)}.")
        if lost := [name for name in result.targets if crps_ratio(result, target=name)[0] > 1 + _TIE]:
            more = f" and {len(lost) - _NAMED} more" if len(lost) > _NAMED else ""
            notes.append(f"It loses to a baseline on {', '.join(lost[:_NAMED])}{more}.")
    coverage = result.score().cover80
    if not _COVERAGE_BOUNDS[0] <= coverage <= _COVERAGE_BOUNDS[1]:
        notes.append(f"Its 80% intervals were too {'narrow' if coverage < 0.8 else 'wide'}: they held {coverage:.0%}.")
    if result.future_controls:
        notes.append("True future controls were used. Live forecasts will be worse unless you know them in advance.")
    elif controls:
        notes.append(
            "True future controls were not used: they were estimated. If you know them, add --future-controls."
        )
    if not result.boundaries:
        notes.append("The data is too short for a task to close by itself, so the network was not trained.")
    elif result.tasks_trained < len(result.boundaries):
        notes.append(
            f"To save time, {result.tasks_trained} of {len(result.boundaries)} tasks trained the network; "
            "the service trains on each, as does --train-all."
        )
    return notes


def method(result: Backtest) -> str:
    season = f"; seasonal naive repeats {result.season:,} steps" if result.season else ""
    return (
        f"{len(result.origins)} forecasts of {result.horizon:,} steps, each from earlier rows only; "
        f"tasks learned: {len(result.boundaries)}{season}"
    )


def score_rows(result: Backtest, label: str, steps: slice = slice(None), target: str | None = None) -> list[Row]:
    scores = {name: result.score(name, steps, target) for name in result.predictions}
    lowest = min(score.crps for score in scores.values())
    return [
        Row(label * (name == MODEL), name, f"{crps:#.3g}", f"{mse:#.3g}", f"{cover80:.0%}", crps == lowest)
        for name, (mse, crps, cover80) in scores.items()
        if not math.isnan(crps)
    ]


def rows_by_horizon(result: Backtest) -> list[Row]:
    bands = [row for band in result.bands() for row in score_rows(result, _band(band), band)]
    return bands + score_rows(result, "all")


def rows_by_target(result: Backtest) -> list[Row]:
    return [row for name in result.targets for row in score_rows(result, name, target=name)]


def as_json(result: Backtest, controls: list[str]) -> dict[str, Any]:
    return {
        "outcome": outcome(result),
        "verdict": verdict(result),
        "notes": caveats(result, controls),
        "steps": len(result.observed.steps),
        "horizon": result.horizon,
        "origins": len(result.origins),
        "season": result.season,
        "future_controls": result.future_controls,
        "tasks_closed": len(result.boundaries),
        "tasks_trained": result.tasks_trained,
        "scores": _scores(result),
        "by_horizon": [{"first": b.start + 1, "last": b.stop, "scores": _scores(result, b)} for b in result.bands()],
        "by_target": {name: _scores(result, target=name) for name in result.targets},
        "warnings": result.warnings,
    }


def _scores(result: Backtest, steps: slice = slice(None), target: str | None = None) -> dict[str, Any]:
    scores = {name: result.score(name, steps, target)._asdict() for name in result.predictions}
    return {name: {key: None if math.isnan(x) else x for key, x in score.items()} for name, score in scores.items()}


def _band(band: slice) -> str:
    return str(band.stop) if band.start + 1 == band.stop else f"{band.start + 1}-{band.stop}"
