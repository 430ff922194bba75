"""Small made-up series."""

import numpy as np
import pandas as pd

from cldssm import Forecaster

DECILES = np.arange(1, 10) / 10


def forecaster(targets=("x",), **settings):
    return Forecaster(targets=list(targets), **{"horizon": 24, "training": {"steps": 3}} | settings)


def daily_wave(rows, noise=0.5, seed=0):
    """Hourly values around 20, which swing by 5 in a day."""
    return 20 + 5 * np.sin(2 * np.pi * np.arange(rows) / 24) + noise * np.random.default_rng(seed).normal(size=rows)


def frame(start="2024-01-01", freq="h", **columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame({"time": pd.date_range(start, periods=rows, freq=freq), **columns})


def observed(table, **settings):
    model = forecaster(**settings)
    assert model.observe(table).accepted == len(table)
    return model


def assert_same_forecast(one, other, **request):
    first, second = one.forecast(30, **request), other.forecast(30, **request)
    np.testing.assert_array_equal(first.keys, second.keys)
    np.testing.assert_array_equal(first.mean, second.mean)
    np.testing.assert_array_equal(first.quantiles, second.quantiles)


def error(forecast, truth):
    return np.abs(forecast.mean[:, 0] - truth).mean()


def times(forecast):
    return [str(time) for time in forecast.keys.view("M8[us]").astype("M8[m]")]
