"""Sets of real series to develop on, and the origins that they are forecast from.

A folder holds `NAME.parquet` (unique_id, time, y, controls) for each set, and `cases.json` with its step and controls.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

HORIZONS = {"PT30S": 120, "PT5M": 96, "PT1H": 48, "P1D": 28, "P1W": 13, "P1M": 12, "P3M": 8, "P1Y": 6}
SEASONS = {"PT30S": 1, "PT5M": 288, "PT1H": 24, "P1D": 7, "P1W": 1, "P1M": 12, "P3M": 4, "P1Y": 1}
FORECASTS, MOST_ROWS = 96, 5000
DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class Sample:
    table: pd.DataFrame
    cuts: list[int]  # the row counts after which it is forecast
    scale: float


@dataclass(frozen=True)
class Collection:
    name: str
    step: str
    controls: list[str]
    horizon: int
    samples: list[Sample]

    def truth(self) -> np.ndarray:
        """(forecast, step)"""
        return np.array([s.table.y.to_numpy()[cut : cut + self.horizon] for s in self.samples for cut in s.cuts])

    def losses(self, deciles: np.ndarray) -> np.ndarray:
        """The CRPS (forecast, step) of deciles (forecast, step, 9), in each series' mean change over a season."""
        scales = np.array([sample.scale for sample in self.samples for _ in sample.cuts])
        miss = (self.truth()[..., None] - deciles) / scales[:, None, None]
        return 2 * np.maximum(DECILES * miss, (DECILES - 1) * miss).mean(axis=-1)

    def coverage(self, deciles: np.ndarray) -> float:
        truth = self.truth()
        return float(((deciles[..., 0] <= truth) & (truth <= deciles[..., -1]))[~np.isnan(truth)].mean())


def load_collections(folder: Path, names: list[str] | None = None) -> list[Collection]:
    specs = json.loads((folder / "cases.json").read_text())
    return [_collection(folder, name, specs[name]["step"], specs[name]["controls"]) for name in names or specs]


def _collection(folder: Path, name: str, step: str, controls: list[str]) -> Collection:
    horizon, random = HORIZONS[step], np.random.default_rng(0)
    tables = [table for _, table in pd.read_parquet(folder / f"{name}.parquet").groupby("unique_id")]
    tables = [tables[k] for k in random.permutation(len(tables)) if tables[k].y.count() > 3 * horizon][:FORECASTS]
    samples = []
    for whole in tables:
        table = whole.drop(columns="unique_id").tail(MOST_ROWS).reset_index(drop=True)
        last = len(table) - horizon
        drawn = random.integers(last * 2 // 3, last + 1, FORECASTS // len(tables))
        cuts = sorted({int(cut) for cut in drawn if not np.isnan(table.y[cut - 1])})
        if cuts and (scale := table.y.diff(SEASONS[step]).abs().mean()) > 0:
            samples.append(Sample(table, cuts, scale))
    return Collection(name, step, controls, horizon, samples)
