"""Simulated series of awkward kinds, against the better of seasonal naive and last value."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cldssm import Settings
from cldssm.backtest import LAST_VALUE, SEASONAL_NAIVE, backtest

FLOOR = 1.05
TASKS = 4


@dataclass
class Kind:
    name: str
    values: np.ndarray
    frequency: str
    horizon: int
    season: int
    settings: dict = field(default_factory=dict)


def wander(random: np.random.Generator, rows: int, memory: float) -> np.ndarray:
    """Noise of unit variance that forgets over `memory` rows."""
    return pd.Series(random.normal(size=rows)).ewm(alpha=1 / memory).mean().to_numpy() * np.sqrt(2 * memory - 1)


def kinds(random: np.random.Generator) -> Iterator[Kind]:
    step = np.arange(6000)
    load = 20 + 5 * np.sin(2 * np.pi * step / 1440) + 2 * wander(random, 6000, 30) + random.gamma(2, 1, 6000)
    job = (step % 60 < 3) * random.normal(50, 5, 6000) + (random.random(6000) < 0.003) * random.exponential(40, 6000)
    yield Kind("server metric with an hourly job", load + job, "min", 120, 60)
    backup = (step % 288 // 12 == 2) * 60 + (step % 12 == 0) * 30
    yield Kind("server metric with a nightly job", 10 + backup + random.gamma(2, 0.5, 6000), "5min", 144, 288)
    yield Kind("intermittent counts", (random.random(1000) < 0.12) * random.poisson(3, 1000), "D", 28, 7)
    sun = np.maximum(np.sin(2 * np.pi * (step / 96 - 0.25)) - 0.1 * np.cos(2 * np.pi * step / 35064), 0)
    yield Kind("solar output", 5 * sun / (1 + np.exp(-1 - 1.5 * wander(random, 6000, 60))), "15min", 96, 96)
    use = np.cumsum((1.2 + np.sin(2 * np.pi * step[:3000] / 24)) * random.gamma(4, 0.25, 3000))
    yield Kind("cumulative meter, declared", 5e4 + use, "h", 48, 24, {"counters": ["y"]})
    yield Kind("cumulative meter, not declared", 5e4 + use, "h", 48, 24)
    yield Kind("random walk", random.normal(size=3000).cumsum(), "h", 48, 24)
    month = np.arange(60)
    sales = (100 + 0.5 * month) * (1 + 0.2 * random.normal(size=12)[month % 12]) + random.normal(0, 4, 60)
    yield Kind("60 monthly rows", sales, "MS", 12, 12)


def ratio_and_coverage(kind: Kind) -> tuple[float, float]:
    rows = len(kind.values)
    table = pd.DataFrame({"time": pd.date_range("2020-01-01", periods=rows, freq=kind.frequency), "y": kind.values})
    settings = Settings(targets=["y"], horizon=kind.horizon, **kind.settings)
    closes = [rows * task // TASKS for task in range(1, TASKS)]
    result = backtest(table, settings, closes=closes, season=kind.season)
    best = min(result.score(baseline).crps for baseline in (SEASONAL_NAIVE, LAST_VALUE))
    return result.score().crps / best, result.score().cover80


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    runs = [(kind.name, *ratio_and_coverage(kind)) for seed in seeds for kind in kinds(np.random.default_rng(seed))]
    grouped = pd.DataFrame(runs, columns=["kind", "ratio", "cover80"]).groupby("kind", sort=False)
    table = grouped.agg(ratio=("ratio", "mean"), worst=("ratio", "max"), cover80=("cover80", "mean"))
    print(table.round(2).to_string())
    raise SystemExit(bool(table.worst.max() > FLOOR))


if __name__ == "__main__":
    main()
