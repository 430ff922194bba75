"""Real series with their settings and the peers' recorded scores.

A data folder holds `NAME.csv` for each case, `cases.json` with its settings, and `peers.json` with the scores.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cldssm import Settings
from cldssm.backtest import Backtest, backtest

ORIGINS = 56


@dataclass(frozen=True)
class Case:
    name: str
    table: pd.DataFrame
    settings: Settings
    season: int  # for seasonal naive only
    tasks: int
    peers: dict[str, dict[str, float]]

    def replay(self, blind: bool = False, **options) -> Backtest:
        """Close equal tasks, and forecast from a random row in each of 56 equal spans after the first close."""
        rows = len(self.table)
        closes = [rows * task // self.tasks for task in range(1, self.tasks)]
        edges = np.unique(np.linspace(closes[0], rows - self.settings.horizon, ORIGINS + 1).astype(int))
        options |= {"origins": np.random.default_rng(0).integers(edges[:-1], edges[1:]).tolist(), "closes": closes}
        return backtest(self.table, self.settings, future_controls=not blind, season=self.season, **options)

    def chronos(self, blind: bool = False) -> dict[str, float]:
        return self.peers["chronos2-blind" if blind and self.settings.controls else "chronos2"]


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cases", nargs="*", help="default: all")


def load_cases(folder: Path, names: list[str]) -> list[Case]:
    specs, peers = (json.loads((folder / f"{name}.json").read_text()) for name in ("cases", "peers"))

    def case(name: str, season: int, tasks: int, **settings) -> Case:
        settings = Settings(**{key: value for key, value in settings.items() if value})
        return Case(name, pd.read_csv(folder / f"{name}.csv"), settings, season, tasks, peers[name])

    return [case(name, **specs[name]) for name in names or specs]


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))
