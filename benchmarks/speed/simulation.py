"""Simulated ten-minute streams of any width, and a clock for them."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cldssm import Forecaster

STEPS_A_DAY = 144
TASK_ROWS = 4368


class Shape(NamedTuple):
    targets: int
    controls: int

    def __str__(self) -> str:
        return f"{self.targets} target(s), {self.controls} control(s)"

    @property
    def settings(self) -> dict:
        names = {"targets": [f"x{j}" for j in range(self.targets)], "controls": [f"u{j}" for j in range(self.controls)]}
        return names | {"auto_close": False}

    def table(self, rows: int) -> pd.DataFrame:
        """Daily waves with wandering noise. The controls drive the targets."""
        random, columns = np.random.default_rng(0), self.targets + self.controls
        values = np.sin(2 * np.pi * np.arange(rows)[:, None] / STEPS_A_DAY + np.arange(columns))
        values += lfilter([0.05], [1, -0.99], random.normal(size=(rows, columns)), axis=0)
        values[:, : self.targets] += values[:, self.targets :] @ random.normal(0, 0.3, (self.controls, self.targets))
        table = pd.DataFrame((100 + 20 * values).round(3), columns=self.settings["targets"] + self.settings["controls"])
        return table.assign(time=pd.date_range("2001-01-01", periods=rows, freq="10min"))

    def trained(self, task: pd.DataFrame, **settings) -> Forecaster:
        forecaster = Forecaster(**self.settings | settings)
        forecaster.observe(task)
        assert forecaster.consolidate().published
        return forecaster


TETOUAN = Shape(3, 5)


def seconds(work: Callable, *arguments) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def median_seconds(work: Callable, inputs: Iterable) -> float:
    return float(np.median([seconds(work, each) for each in inputs]))
