"""A `Forecaster` for each series of a long frame."""

import os
import warnings
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cldssm.backtest import TableBacktest, backtest
from cldssm.errors import CldssmError, ConflictError, InvalidInputError, StateFormatError
from cldssm.forecast import Forecast
from cldssm.forecaster import Forecaster
from cldssm.panel.backtests import PanelBacktest
from cldssm.panel.frames import FrameStyle
from cldssm.parallel import run_jobs
from cldssm.progress import progress_bar
from cldssm.settings import Settings
from cldssm.storage import archive

ORIGINS = 5
_COUNTS = ("accepted", "updated", "duplicate", "late", "rejected")

Row = dict[str, Any]
Change = Callable[[], tuple[Forecaster, Row]]  # in a worker process it changes a copy, so it gives that back


class Panel(Mapping[Any, Forecaster]):
    """Many series with the same settings, each with a `Forecaster` of its own. It is for one thread at a time.

    `series` is the column that names them. The other keywords are those of `Settings`, and the default target is `y`.
    """

    def __init__(
        self, *, series: str = "unique_id", workers: int | None = None, progress: bool = True, **settings: Any
    ) -> None:
        self.settings = Settings.of(**{"targets": ["y"]} | settings)
        self.workers, self.progress = workers, progress
        self._style = FrameStyle(series, self.settings.timezone)
        self._forecasters: dict[Any, Forecaster] = {}

    def __getitem__(self, name: Hashable) -> Forecaster:
        return self._forecasters[name]

    def __delitem__(self, name: Hashable) -> None:
        del self._forecasters[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._forecasters)

    def __len__(self) -> int:
        return len(self._forecasters)

    def observe(self, frame: pd.DataFrame, learn: bool = True) -> pd.DataFrame:
        """Take rows, and with `learn` close and learn tasks as the service would. Counts the rows of each series."""
        style = self._style if self else self._style.adopted(frame)
        parts = style.split(frame, self.settings.columns)
        if not set(self.settings.columns).intersection(frame.columns):
            raise InvalidInputError(f"the frame has no column {self.settings.targets[0]!r}; name yours with targets=")
        self._style = style
        jobs = {name: partial(_observed, self.get(name), self.settings, part, learn) for name, part in parts.items()}
        return self._change("Observing", jobs)

    def consolidate(self) -> pd.DataFrame:
        """Close and learn the open task of every series."""
        return self._change("Learning", {name: partial(_consolidated, one) for name, one in self.items()})

    def forecast(
        self,
        horizon: int | str | None = None,
        *,
        controls: pd.DataFrame | None = None,
        only: Sequence[Any] | None = None,
        **question: Any,
    ) -> pd.DataFrame:
        """A long frame for all series, or `only` these. The keywords are those of `Forecaster.forecast`."""
        future = {} if controls is None else self._style.split(controls, self.settings.controls)
        names = list(self if only is None else only)
        self._check_known([*names, *future])
        if not names:
            raise ConflictError("there is no series to forecast; observe a frame first")
        jobs = {name: partial(_forecast, self[name], horizon, controls=future.get(name), **question) for name in names}
        forecasts: dict[Any, Forecast] = {}
        _warn(self._run("Forecasting", jobs, forecasts.__setitem__))
        return self._style.forecast_frame({name: forecasts[name] for name in names if name in forecasts})

    def backtest(
        self,
        frame: pd.DataFrame,
        horizon: int | None = None,
        *,
        origins: int = ORIGINS,
        stride: int | None = None,
        **options: Any,
    ) -> PanelBacktest:
        """Score fresh forecasters on the end of each series. The options are those of `cldssm.backtest.backtest`.

        The origins lie `stride` steps apart, by default one horizon. A `schedule` spreads them over the series.
        """
        settings = self.settings if horizon is None else Settings.of(**dict(self.settings) | {"horizon": horizon})
        if stride is None and not options.get("schedule"):
            stride = settings.horizon
        style, replay = self._style.adopted(frame), partial(backtest, origins=origins, stride=stride, **options)
        jobs = {name: partial(replay, part, settings) for name, part in style.split(frame, settings.columns).items()}
        with progress_bar(self.progress) as bar:
            line = bar.add_task("Replaying", total=len(jobs))
            table = TableBacktest.run(jobs, lambda _: bar.advance(line), self.workers)
        _warn(table.warnings)
        return PanelBacktest(table, style)

    def add(self, name: Hashable, like: Hashable) -> None:
        """Start a new series from a copy of what a sibling has learned."""
        self._check_known([like])
        if name in self:
            raise ConflictError(f"the series {name!r} exists already")
        self._forecasters[name] = Forecaster(self.settings, like=self[like])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all series to one file. An old file is replaced atomically."""
        names = [name.item() if isinstance(name, np.generic) else name for name in self]
        if odd := [name for name in names if not isinstance(name, str | int | float)]:
            raise InvalidInputError(f"only series that are named by text or a number can be saved, not {odd[0]!r}")
        header = {"names": names, "settings": self.settings.model_dump(mode="json"), "layout": asdict(self._style)}
        states = (np.frombuffer(zlib.compress(one.to_bytes(), level=1), np.uint8) for one in self.values())
        archive.write(Path(path), {"panel": header}, {f"series.{index}": state for index, state in enumerate(states)})

    @classmethod
    def load(cls, path: str | os.PathLike[str], workers: int | None = None, progress: bool = True) -> Self:
        header, arrays = archive.unpack(Path(path).read_bytes())
        if (saved := header.get("panel")) is None:
            raise StateFormatError("this file holds a single series; open it with Forecaster.load")
        panel = cls(workers=workers, progress=progress, **saved["settings"])
        panel._style = FrameStyle(**saved["layout"])
        for index, name in enumerate(saved["names"]):
            panel._forecasters[name] = Forecaster.restore(zlib.decompress(arrays.pop(f"series.{index}").tobytes()))
        return panel

    def _check_known(self, names: Sequence[Any]) -> None:
        if unknown := [name for name in names if name not in self]:
            raise InvalidInputError(f"there is no series {unknown[0]!r}; observe its rows, or add it like another")

    def _change(self, description: str, jobs: Mapping[Any, Change]) -> pd.DataFrame:
        """Each series is stored as soon as it is done, so an interruption keeps what was finished."""
        rows: dict[Any, Row] = {}
        order = list(dict.fromkeys([*self, *jobs]))

        def keep(name: Any, outcome: tuple[Forecaster, Row]) -> None:
            self._forecasters[name], rows[name] = outcome

        failures = self._run(description, jobs, keep)
        self._forecasters = {name: self[name] for name in order if name in self}
        done = {name: rows[name] for name in jobs if name in rows}
        problems = [f"series {name!r}: {row['problem']}" for name, row in done.items() if row.get("problem")]
        _warn(failures + problems, stacklevel=4)
        return pd.DataFrame([{self._style.series: name} | row for name, row in done.items()])

    def _run(
        self, description: str, jobs: Mapping[Any, Callable[[], Any]], keep: Callable[[Any, Any], None]
    ) -> list[str]:
        """One series' error does not stop the others. It is raised only if they all fail, and else described."""
        errors: dict[Any, CldssmError] = {}

        def finished(name: Any, outcome: Any) -> None:
            if isinstance(outcome, CldssmError):
                errors[name] = outcome
            else:
                keep(name, outcome)
            bar.advance(line)

        with progress_bar(self.progress) as bar:
            line = bar.add_task(description, total=len(jobs))
            run_jobs({name: partial(_result_or_error, job) for name, job in jobs.items()}, finished, self.workers)
        if errors and len(errors) == len(jobs):
            raise errors[next(iter(jobs))]
        return [f"series {name!r} was left out: {errors[name]}" for name in jobs if name in errors]


def _warn(problems: list[str], stacklevel: int = 3) -> None:
    if problems:
        more = f" (and {len(problems) - 1:,} more problems)" if problems[1:] else ""
        warnings.warn(problems[0] + more, stacklevel=stacklevel)


def _result_or_error(job: Callable[[], Any]) -> Any:
    try:
        return job()
    except CldssmError as error:
        return error


def _observed(known: Forecaster | None, settings: Settings, rows: Any, learn: bool) -> tuple[Forecaster, Row]:
    forecaster = known or Forecaster(settings)
    receipt = forecaster.observe(rows, learn=learn)
    problem = next(iter([*(error.cause for error in receipt.errors[:1]), *receipt.warnings]), None)
    if known is None and not receipt.accepted:
        raise InvalidInputError(problem or "it has no row with a value")
    counts = {name: getattr(receipt, name) for name in _COUNTS}
    return forecaster, counts | {"tasks": len(receipt.tasks), "problem": problem}


def _consolidated(forecaster: Forecaster) -> tuple[Forecaster, Row]:
    task = forecaster.consolidate()
    if task is None:
        return forecaster, {"rows": 0, "published": False, "reason": "too few rows, which stay open"}
    return forecaster, {"rows": task.rows, "published": task.published, "reason": task.reason}


def _forecast(forecaster: Forecaster, horizon: int | str | None, **question: Any) -> Forecast:
    if forecaster.timed and forecaster.grid.step is None:
        raise ConflictError("one row does not show the time between rows; give the panel a `step`")
    return forecaster.forecast(horizon, **question)
