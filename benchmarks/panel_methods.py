"""The methods that `benchmarks.panels` compares. Each imports only its own library, and is timed after that."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

DECILES = np.arange(1, 10) / 10
LEVELS = [20, 40, 60, 80]
CALENDARS = {"P1M": ("MS", 12), "P3M": ("QS", 4), "P1W": ("7D", 52), "P1D": ("D", 7), "PT1H": ("h", 24)}
LONGEST_ETS_SEASON = 24

Method = Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]  # past and future to (row, the mean and the deciles)


@dataclass(frozen=True)
class Case:
    table: pd.DataFrame  # sorted by series and time
    step: str
    controls: list[str]
    horizon: int
    season: int  # for the score's scale only
    origins: int
    stride: int

    @classmethod
    def read(cls, path: Path, spec: dict) -> "Case":
        table = pd.read_parquet(path).rename(columns={"time": "ds"})
        return cls(table.sort_values(["unique_id", "ds"], ignore_index=True), **spec)

    @property
    def conformal_windows(self) -> int:
        """As many earlier forecasts as fit in the second half of the shortest past, from two to five."""
        past, _ = next(self.splits())
        return int(np.clip(past.groupby("unique_id").size().min() // (2 * self.horizon), 2, 5))

    def splits(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each origin's past and future."""
        from_end = self.table.groupby("unique_id").cumcount(ascending=False)
        for origin in reversed(range(self.origins)):
            last = origin * self.stride
            yield (
                self.table[from_end >= last + self.horizon],
                self.table[from_end.between(last, last + self.horizon - 1)],
            )


def panel(case: Case, consolidate: bool = False) -> Method:
    from cldssm import Panel

    model, seen = Panel(controls=case.controls, step=case.step, horizon=case.horizon, progress=False), []

    def forecast(past: pd.DataFrame, future: pd.DataFrame) -> np.ndarray:
        model.observe(past.drop(seen))
        if consolidate and not seen:
            model.consolidate()
        seen[:] = past.index
        controls = future.drop(columns="y") if case.controls else None
        frame = model.forecast(quantiles=DECILES, controls=controls, horizon=case.horizon + _most_missing(past))
        answer = future[["unique_id", "ds"]].merge(frame, validate="one_to_one", how="left")
        return answer[["mean", *(f"q{level}" for level in DECILES)]].to_numpy()

    return forecast


def _most_missing(past: pd.DataFrame) -> int:
    """A forecast starts after the last value, which may lie before the last row."""
    return int(
        past.groupby("unique_id").cumcount(ascending=False)[past["y"].notna()].groupby(past["unique_id"]).min().max()
    )


def statistical(name: str, jobs: int, case: Case) -> Method:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS, CrostonOptimized
    from statsforecast.utils import ConformalIntervals

    frequency, cycle = CALENDARS[case.step]
    models = {
        "ets": AutoETS(season_length=cycle if cycle <= LONGEST_ETS_SEASON else 1, alias="peer"),
        "croston": CrostonOptimized(
            alias="peer", prediction_intervals=ConformalIntervals(case.conformal_windows, case.horizon)
        ),
    }

    def forecast(past: pd.DataFrame, future: pd.DataFrame) -> np.ndarray:
        rows = _filled(past)[["unique_id", "ds", "y"]]
        frame = StatsForecast([models[name]], frequency, n_jobs=jobs).forecast(df=rows, h=case.horizon, level=LEVELS)
        return _floored(_from_intervals(frame), past)

    return forecast


def boosted(by_quantile: bool, case: Case) -> Method:
    """One model for all series: recursive with conformal intervals, or a model for each step and decile."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import ExpandingMean, RollingMean
    from mlforecast.target_transforms import LocalStandardScaler
    from mlforecast.utils import PredictionIntervals

    warnings.filterwarnings("ignore", "Found null values")  # early lags, which LightGBM takes as missing
    trees = partial(LGBMRegressor, verbosity=-1, n_jobs=1)  # tables this small need no threads
    models = {"peer": trees()}
    fitting: dict = {"prediction_intervals": PredictionIntervals(n_windows=case.conformal_windows, h=case.horizon)}
    if by_quantile:
        models |= {f"q{level}": trees(objective="quantile", alpha=level) for level in DECILES}
        fitting = {"max_horizon": case.horizon}
    frequency, cycle = CALENDARS[case.step]
    means = [ExpandingMean(), *(RollingMean(window, min_samples=1) for window in (4, 12))]
    features = {"lags": [1, 2, 3, 4, cycle], "lag_transforms": {1: means}, "date_features": ["month"]}

    def forecast(past: pd.DataFrame, future: pd.DataFrame) -> np.ndarray:
        model = MLForecast(models, frequency, target_transforms=[LocalStandardScaler()], **features)
        model.fit(_filled(past), static_features=[], dropna=False, **fitting)
        controls = _filled(pd.concat([past, future])).loc[future.index].drop(columns="y") if case.controls else None
        frame = model.predict(case.horizon, X_df=controls, level=None if by_quantile else LEVELS)
        return _floored(frame[list(models)].to_numpy() if by_quantile else _from_intervals(frame), past)

    return forecast


def _filled(rows: pd.DataFrame) -> pd.DataFrame:
    """The peers take no missing values."""
    return rows.fillna(rows.groupby("unique_id").ffill().groupby(rows["unique_id"]).bfill())


def _from_intervals(frame: pd.DataFrame) -> np.ndarray:
    lower, upper = ([f"peer-{side}-{level}" for level in LEVELS] for side in ("lo", "hi"))
    return frame[["peer", *reversed(lower), "peer", *upper]].to_numpy()


def _floored(forecasts: np.ndarray, past: pd.DataFrame) -> np.ndarray:
    """In the peers' favour: deciles in order, and none below zero where no value is."""
    ordered = np.column_stack([forecasts[:, 0], np.sort(forecasts[:, 1:])])
    return ordered if (past["y"] < 0).any() else ordered.clip(0)


METHODS: dict[str, Callable[[Case], Method]] = {
    "Panel": panel,
    "Panel, consolidated once": partial(panel, consolidate=True),
    "AutoETS, one process": partial(statistical, "ets", 1),
    "AutoETS, all cores": partial(statistical, "ets", -1),
    "Croston": partial(statistical, "croston", 1),
    "LightGBM, conformal": partial(boosted, False),
    "LightGBM, by quantile": partial(boosted, True),
}


def main(name: str, path: str, spec: str, output: str) -> None:
    case = Case.read(Path(path), json.loads(spec))
    method, splits = METHODS[name](case), list(case.splits())
    started = time.perf_counter()
    forecasts = np.array([method(past, future) for past, future in splits])
    seconds = time.perf_counter() - started
    np.savez(output, forecasts=forecasts.reshape(case.origins, -1, case.horizon, 1 + len(DECILES)), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
