"""The backtests of all series of a table, taken together."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from typing import Any, Self

import pandas as pd

from cldssm.backtest.scores import (
    BANDS,
    EVERY_STEP,
    MODEL,
    Backtest,
    Errors,
    Score,
    pooled_errors,
    pooled_score,
    scores_by_horizon,
)
from cldssm.backtest.verdict import Verdict, judge
from cldssm.errors import InvalidInputError
from cldssm.parallel import run_jobs


class TableBacktest(Mapping[Any, Backtest]):
    """Each series' `Backtest` by its name. `skipped` says why a series has none."""

    def __init__(self, results: Mapping[Any, Backtest], skipped: Mapping[Any, str] | None = None) -> None:
        self._results: dict[Any, Backtest] = dict(results)
        self.skipped: dict[Any, str] = dict(skipped or {})

    @classmethod
    def run(
        cls,
        backtests: Mapping[Any, Callable[[], Backtest]],
        finished: Callable[[Any], None],
        workers: int | None = None,
    ) -> Self:
        """Run each series' backtest, on all cores. If every series is refused, that is an error."""
        outcomes: dict[Any, Backtest | str] = dict.fromkeys(backtests, "")

        def keep(name: Any, outcome: Backtest | str) -> None:
            outcomes[name] = outcome
            finished(name)

        run_jobs({name: partial(_result_or_cause, job) for name, job in backtests.items()}, keep, workers)
        results = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Backtest)}
        table = cls(results, {name: cause for name, cause in outcomes.items() if isinstance(cause, str)})
        if not results:
            raise InvalidInputError(next(iter(table.warnings), "there are no rows"))
        return table

    def __getitem__(self, name: Hashable) -> Backtest:
        return self._results[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        skipped = f", {len(self.skipped):,} more skipped" if self.skipped else ""
        return f"<backtest of {len(self):,} series{skipped}: {self.verdict()}>"

    @property
    def targets(self) -> list[str]:
        return next(iter(self.values())).targets

    @property
    def warnings(self) -> list[str]:
        """The series that were skipped, and then what each replay had to say."""
        found = [*self.skipped.items(), *((name, text) for name, one in self.items() for text in one.warnings)]
        return [text if name is None else f"series {name!r}: {text}" for name, text in found]

    @property
    def aggregates(self) -> dict[str, "TableBacktest"]:
        """The same for the totals, peaks and so on that were asked for."""
        kinds = dict.fromkeys(kind for result in self.values() for kind in result.aggregates)
        return {
            kind: TableBacktest({name: one.aggregates[kind] for name, one in self.items() if kind in one.aggregates})
            for kind in kinds
        }

    def verdict(self, steps: slice = EVERY_STEP, target: str | None = None) -> Verdict:
        return judge(self.values(), steps, target)

    def score(self, method: str = MODEL, steps: slice = EVERY_STEP, target: str | None = None) -> Score:
        return pooled_score(self.values(), method, steps, target)

    def errors(self, method: str = MODEL, target: str | None = None) -> Errors:
        """In the unit of one target, by default the first."""
        return pooled_errors(self.values(), method, target or self.targets[0])

    def by_horizon(self, bands: int = BANDS) -> pd.DataFrame:
        return scores_by_horizon(self.values(), bands)

    def by_series(self) -> pd.DataFrame:
        """A row for each series and target, the worst against its baseline first."""
        rows = [
            {"series": name, "target": target, "outcome": verdict.outcome, "baseline": verdict.baselines[0]}
            | {"crps_ratio": verdict.crps_ratio, "rmse_ratio": verdict.rmse_ratio}
            | pooled_errors([result], MODEL, target)._asdict()
            for name, result in self.items()
            for target in result.targets
            if result.losses(MODEL, target=target).known.any()
            for verdict in [judge([result], target=target)]
        ]
        return pd.DataFrame(rows).sort_values("crps_ratio", ascending=False, kind="stable", ignore_index=True)


def _result_or_cause(backtest: Callable[[], Backtest]) -> Backtest | str:
    try:
        return backtest()
    except InvalidInputError as error:
        return str(error)
