"""What a backtest found, in the sentences and tables that the terminal and the page share."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from cldssm.backtest import MODEL, Schedule, TableBacktest, Verdict, judge
from cldssm.backtest.schedule import in_words
from cldssm.backtest.scores import EVERY_STEP, horizon_bands, methods

WORST_SHOWN = 10
_COVERAGE_BOUNDS = (0.7, 0.9)
_NAMED = 6
_AGGREGATES = {"sum": "totals", "mean": "averages", "max": "peaks", "min": "lows"}


class Listing(NamedTuple):
    """A table of text, whose first `labels` columns name the row."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int


@dataclass(frozen=True)
class Findings:
    table: TableBacktest
    controls: list[str]
    schedule: Schedule = field(default_factory=Schedule)
    every: str | None = None  # the period of the aggregates

    @cached_property
    def verdict(self) -> Verdict:
        return self.table.verdict()

    @cached_property
    def by_series(self) -> pd.DataFrame:
        return self.table.by_series()

    @cached_property
    def aggregates(self) -> dict[str, TableBacktest]:
        """By their names in a sentence."""
        period = "of each forecast"
        if self.every:
            period = f"per {f'{self.every} steps' if self.every.isdecimal() else in_words(self.every)}"
        return {f"{_AGGREGATES[kind]} {period}": table for kind, table in self.table.aggregates.items()}

    @property
    def scored_targets(self) -> list[str]:
        return [name for name in self.table.targets if name in set(self.by_series["target"])]

    def method(self) -> str:
        """One sentence on what was scored."""
        results = list(self.table.values())
        forecasts, steps = sum(len(one.origins) for one in results), median_low(one.scored_steps for one in results)
        scored = [
            f"{len(results):,} series" if len(results) > 1 else "",
            f"{forecasts:,} forecasts of {steps:,} step{'s' * (steps > 1)}",
            str(self.schedule),
            "each from earlier rows only",
        ]
        clauses = [", ".join(filter(None, scored)), f"tasks learned: {sum(len(one.boundaries) for one in results):,}"]
        if len(seasons := {one.season for one in results if one.season}) == 1:
            clauses.append(f"seasonal naive repeats {seasons.pop():,} steps")
        return f"{'; '.join(clauses)}."

    def notes(self) -> list[str]:
        """Where the model is behind, and what the figures rest on."""
        notes = [f"On the {name}, {table.verdict()}" for name, table in self.aggregates.items()]
        if len(self.table) > 1:
            alone = [judge([result]) for result in self.table.values()]
            lower, lost = sum(one.crps_ratio < 1 for one in alone), sum(one.outcome == "loses" for one in alone)
            notes.append(f"Its CRPS is the lowest on {lower:,} of {len(alone):,} series, and it loses on {lost:,}.")
        if self.verdict.outcome != "loses":
            notes += self._losses()
        coverage = self.table.score().cover80
        if coverage < _COVERAGE_BOUNDS[0] or (coverage > _COVERAGE_BOUNDS[1] and not self._values_repeat()):
            notes.append(
                f"Its 80% intervals were too {'narrow' if coverage < 0.8 else 'wide'}: they held {coverage:.0%}."
            )
        return notes + self._conditions()

    def errors(self) -> Listing:
        rows = [
            [target + name, *_error_cells(table, target)]
            for target in self.scored_targets
            for name, table in ({"": self.table} | {f", {k}": v for k, v in self.aggregates.items()}).items()
            if not math.isnan(table.errors(target=target).mae)
        ]
        header = ["target", "error", "in %", "bias", "in %", "in 80% interval", "best baseline's error"]
        return Listing("Errors, in the target's unit", header, rows, 1)

    def details(self) -> list[Listing]:
        """The worst series first, if there are several."""
        bands = {band_name(band): (band, None) for band in horizon_bands(self.table.values())}
        listings = [self._worst_series()] if len(self.table) > 1 else []
        listings.append(self._scores("steps ahead", {**bands, "all": (EVERY_STEP, None)}))
        if len(self.table.targets) > 1:
            listings.append(self._scores("target", {name: (EVERY_STEP, name) for name in self.scored_targets}))
        return listings

    def _worst_series(self) -> Listing:
        header = ["series", "target", "outcome", "best baseline", "CRPS against it", "error", "in %", "bias in %"]
        rows = [
            [
                *(str(row[label]) for label in ("series", "target", "outcome", "baseline")),
                f"{row['crps_ratio']:.2f}",
                amount(row["mae"]),
                percent(row["relative_mae"]),
                percent(row["relative_bias"], "+"),
            ]
            for row in self.by_series.head(WORST_SHOWN).to_dict("records")
        ]
        return Listing("The worst series", header, rows, 4)

    def _scores(self, heading: str, parts: dict[str, tuple[slice, str | None]]) -> Listing:
        names, rows = methods(self.table.values()), []
        for label, part in parts.items():
            scores = [self.table.score(name, *part) for name in names]
            lowest = min(score.crps for score in scores)
            crps = [f"{'* ' * (score.crps == lowest)}{score.crps:#.3g}" for score in scores]
            rows.append([label, *crps, f"{self.table.verdict(*part).crps_ratio:.2f}", percent(scores[0].cover80)])
        title = f"CRPS by {heading}, in standard deviations (* marks the lowest)"
        return Listing(title, [heading, *names, "against the best", "in 80% interval"], rows, 1)

    def _losses(self) -> list[str]:
        notes, table = [], self.table
        if bands := [band_name(b) for b in horizon_bands(table.values()) if table.verdict(b).outcome == "loses"]:
            notes.append(f"It loses to a baseline at these steps ahead: {', '.join(bands)}.")
        if lost := [name for name in self.scored_targets if table.verdict(target=name).outcome == "loses"]:
            more = f" and {len(lost) - _NAMED} more" if len(lost) > _NAMED else ""
            notes.append(f"It loses to a baseline on {', '.join(lost[:_NAMED])}{more}.")
        return notes

    def _values_repeat(self) -> bool:
        """Whether many truths lie right on an interval's end, as counts do. A right interval then holds over 80%."""
        ends = [
            (one.truth[..., None] == one.predictions[MODEL].deciles[..., [0, -1]]).any(axis=-1)[~np.isnan(one.truth)]
            for one in self.table.values()
        ]
        return bool(self.table.score().cover80 - np.concatenate(ends).mean() <= 0.8)

    def _conditions(self) -> list[str]:
        notes, results = [], self.table.values()
        if any(one.future_controls for one in results):
            notes.append(
                "True future controls were used. Live forecasts will be worse unless you know them in advance."
            )
        elif self.controls:
            notes.append(
                "True future controls were not used: they were estimated. If you know them, add --future-controls."
            )
        closed, trained = sum(len(one.boundaries) for one in results), sum(one.tasks_trained for one in results)
        if not closed:
            notes.append("The data is too short for a task to close by itself, so the network was not trained.")
        elif trained < closed:
            notes.append(
                f"To save time, {trained} of {closed} tasks trained the network; "
                "the service trains on each, as does --train-all."
            )
        return notes


def _error_cells(table: TableBacktest, target: str) -> list[str]:
    own, *rivals = (table.errors(name, target) for name in methods(table.values()))
    return [
        amount(own.mae),
        percent(own.relative_mae),
        amount(own.bias, "+"),
        percent(own.relative_bias, "+"),
        f"{own.cover80:.0%}",
        amount(min(rival.mae for rival in rivals)),
    ]


def amount(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if 100 <= abs(value) < 1e15 else f"{value:{sign}.3g}"


def percent(share: float, sign: str = "") -> str:
    return "n/a" if math.isnan(share) else f"{share:{sign}.{int(abs(share) < 0.1)}%}"


def band_name(band: slice) -> str:
    return str(band.stop) if band.start + 1 == band.stop else f"{band.start + 1}-{band.stop}"
