"""A made-up site's hourly load and solar output. Its habits change from one regime to the next."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints

TARGETS, CONTROLS = ["load", "solar"], ["temperature"]
START = pd.Timestamp("2024-01-01", tz="UTC")  # a Monday
DAY, WEEK, YEAR = 24, 168, 8766  # in rows
REGIME_ROWS = 3 * WEEK
SPIKE_EVERY = 149
COMFORT = 16  # degrees; heating starts below


class Regime(NamedTuple):
    name: str
    base: float
    peaks: dict[float, float]  # heights by hour of the day
    weekend: float  # the share of the peaks that is left
    heating: float  # per degree


REGIMES = (
    Regime("day shift", 42, {10: 30, 15: 26}, 0.35, 0.9),
    Regime("heat pumps", 38, {9: 30, 16: 24}, 0.4, 1.7),
    Regime("two shifts", 48, {8: 28, 13: 16, 19: 32}, 0.55, 1.2),
    Regime("evening peak", 44, {8.5: 22, 18: 38}, 0.5, 1.2),
)


def regime_at(row: int) -> Regime:
    return REGIMES[row // REGIME_ROWS % len(REGIMES)]


def simulate(first: int, end: int) -> pd.DataFrame:
    """The rows from `first` to before `end`. A row is the same in whichever call it comes."""
    rows = np.arange(first, end)
    hour, summer = rows % DAY, -np.cos(2 * np.pi * rows / YEAR)
    temperature = 11 + 8 * summer + 3 * np.sin(2 * np.pi * (hour - 9) / DAY) + 2.5 * _noise(rows, 60, seed=1)
    load = np.array([_usual_load(row, degrees) for row, degrees in zip(rows.tolist(), temperature, strict=True)])
    load += 1.8 * _noise(rows, 9, seed=2) + 1.3 * _noise(rows, 1, seed=3) + 34 * (rows % SPIKE_EVERY == SPIKE_EVERY - 1)
    daylight = np.maximum(np.cos(2 * np.pi * (hour - 12) / DAY) + 0.25 * summer, 0)
    solar = 24 * daylight * (0.7 + 0.3 * np.tanh(_noise(rows, 20, seed=4)))
    frame = pd.DataFrame({"load": load, "solar": solar, "temperature": temperature}).round(2)
    return frame.assign(time=START + pd.to_timedelta(rows, unit="h"))


def _usual_load(row: int, temperature: float) -> float:
    regime = regime_at(row)
    activity = sum(height * np.exp(-(((row % DAY - hour) / 3) ** 2)) for hour, height in regime.peaks.items())
    share = regime.weekend if row % WEEK >= 5 * DAY else 1
    return float(regime.base + share * activity + regime.heating * max(COMFORT - temperature, 0))


def _noise(rows: Ints, span: int, seed: int) -> Floats:
    """Straight lines between random values that lie `span` rows apart."""
    knots = np.arange(rows[0] // span, rows[-1] // span + 2)
    return np.interp(rows, knots * span, [np.random.default_rng([seed, knot]).normal() for knot in knots.tolist()])
