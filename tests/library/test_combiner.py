"""What the members and the calibration add, on series whose best forecast is known."""

import numpy as np
import pytest

from tests.library.series import daily_wave, error, frame, observed


def later_quantiles(values):
    """The model at the end, and its quantiles (step, level) averaged over origins in the second half."""
    table, half, quantiles = frame(x=values), len(values) // 2, []
    model = observed(table[:half])
    for first in range(half, len(values), 50):
        model.observe(table[first : first + 50])
        quantiles.append(model.forecast(24).quantiles[:, 0])
    return model, np.mean(quantiles, axis=0)


def test_a_steady_rise_is_carried_on():
    values = 100 + np.arange(624) + np.random.default_rng(0).normal(0, 0.3, 624)
    assert error(observed(frame(x=values[:600])).forecast(24), values[600:]) < 1  # the last value errs by 12


def test_a_cycle_that_no_calendar_has_is_found_at_a_close():
    wave = 10 + 5 * np.sign(np.sin(2 * np.pi * (np.arange(1900) + 0.25) / 37))
    table = frame(x=wave + np.random.default_rng(0).normal(0, 0.3, 1900))
    model = observed(table[:1600], horizon=100)
    model.consolidate()
    model.observe(table[1600:1800])
    assert error(model.forecast(100), wave[1800:]) < 0.3
    assert error(observed(table[:1800], horizon=100).forecast(100), wave[1800:]) > 1


def test_a_day_is_found_in_less_than_a_week_of_rows_without_times():
    model = observed(daily_wave(120))
    model.consolidate()
    assert error(model.forecast(48), daily_wave(168, noise=0)[120:]) < 1.5  # the mean errs by 3.2


def test_quantiles_take_the_skew_of_the_noise():
    _, quantiles = later_quantiles(50 + np.random.default_rng(0).exponential(size=6000))
    np.testing.assert_allclose(quantiles.mean(axis=0), 50 - np.log([0.9, 0.5, 0.1]), atol=0.15)


def test_a_random_walks_interval_grows_as_the_root_of_the_lead():
    model, quantiles = later_quantiles(np.random.default_rng(0).normal(size=6000).cumsum())
    np.testing.assert_allclose(quantiles[:, 2] - quantiles[:, 0], 2 * 1.2816 * np.sqrt(np.arange(1, 25)), rtol=0.2)
    assert [band["coverage"] for band in model.performance()["x"]] == pytest.approx([0.8] * 4, abs=0.08)
