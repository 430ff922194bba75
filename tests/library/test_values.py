"""Values that break forecasting tools."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from cldssm.screen import guard
from tests.library.series import DECILES, daily_wave, error, forecaster, frame, observed


def test_a_constant_is_forecast_before_and_after_a_close():
    model = observed([7.0] * 100)
    np.testing.assert_allclose(model.forecast(200).mean, 7)
    model.consolidate()
    forecast = model.forecast(200)
    assert forecast.status == "ready"
    np.testing.assert_allclose(forecast.mean, 7, atol=0.01)
    np.testing.assert_allclose(forecast.quantiles, 7, atol=0.05)


def test_a_control_that_was_constant_in_the_first_task_is_learned_later():
    flag = np.r_[np.zeros(480), np.repeat(np.random.default_rng(0).random(41) < 0.3, 24)]
    table = frame(x=daily_wave(len(flag)) - 8 * flag, flag=flag)
    model = observed(table[:480], controls=["flag"])
    model.consolidate()
    model.observe(table[480:])
    off, on = (model.forecast(24, controls=[{"flag": value}] * 24).mean.mean() for value in (0, 1))
    assert off - on == pytest.approx(8, rel=0.2)


@pytest.mark.parametrize(("level", "unit"), [(1e9, 2.0), (0.0, 1e-9), (0.0, 1e80)])
def test_accuracy_does_not_depend_on_level_or_unit(level, unit):
    values = daily_wave(624)
    errors = []
    for offset, scale in ((0.0, 1.0), (level, unit)):
        table = frame(x=offset + scale * values)
        model = observed(table[:300])
        model.consolidate()
        model.observe(table[300:600])
        errors.append(error(model.forecast(24), table.x[600:]) / scale)
    assert errors[1] == pytest.approx(errors[0], rel=0.05)


@pytest.mark.parametrize("values", [[10.0], [10.0, 11, 9, 12, 10]])
def test_the_first_rows_give_wide_intervals(values):
    forecast = observed(values).forecast(200)
    assert forecast.status == "warming_up"
    assert np.abs(forecast.quantiles[:, 0, 1] - 10).max() < 3
    assert (forecast.quantiles[:, 0, 2] - forecast.quantiles[:, 0, 0]).min() > 3


def test_missing_values_are_skipped_and_not_read_as_zero():
    values = daily_wave(624)
    holes = np.random.default_rng(1).random((2, 624)) < 0.3
    table = frame(x=np.where(holes[0], np.nan, values), y=np.nan, u=np.where(holes[1], np.nan, 50 + values[::-1]))
    model = observed(table[:300], targets=["x", "y"], controls=["u"])
    model.consolidate()
    model.observe(table[300:600])
    forecast = model.forecast(24)
    assert error(forecast, values[600:]) < 0.7
    assert np.isfinite(forecast.quantiles[:, 0]).all()
    assert np.isnan(forecast.quantiles[:, 1]).all()


@pytest.mark.parametrize("place", [400, 599])
def test_one_spike_is_flagged_and_moves_nothing(place):
    table = frame(x=daily_wave(600))
    spiked = table.assign(x=table.x + 3500 * (table.index == place))
    clean, model = observed(table), forecaster()
    assert [anomaly.value for anomaly in model.observe(spiked).anomalies] == [spiked.x[place]]
    for _ in range(2):
        assert np.abs(model.forecast(24).quantiles - clean.forecast(24).quantiles).max() < 0.5  # the noise
        model.consolidate(), clean.consolidate()


@pytest.mark.parametrize(("offset", "factor"), [(15, 1), (-12, 1), (500, 1), (0, 1000), (0, 0.001), (0, 3)])
def test_a_lasting_change_is_followed_within_three_dozen_rows(offset, factor):
    values = daily_wave(660)
    values[600:] = offset + factor * values[600:]
    table = frame(x=values)
    model = observed(table[:400])
    model.consolidate()
    model.observe(table[400:636])
    assert error(model.forecast(24), values[636:]) < 2 * factor


def test_what_was_never_negative_stays_so_unless_the_bounds_allow_it():
    table = frame(x=np.maximum(daily_wave(500, noise=2) - 20, 0))
    forecast = observed(table).forecast(200, [0.001, 0.5])
    assert min(forecast.mean.min(), forecast.quantiles.min()) == 0
    bounded = observed(table, bounds={"x": (-0.1, 3)}).forecast(200, [0.001, 0.999])
    assert (bounded.quantiles.min(), bounded.quantiles.max()) == (-0.1, 3)


def test_flat_noise_does_not_run_off():
    model = observed(np.random.default_rng(0).normal(size=300))
    model.consolidate()
    forecast = model.forecast(3000, DECILES)
    widths = forecast.quantiles[:, 0, -1] - forecast.quantiles[:, 0, 0]
    assert np.abs(forecast.mean).max() < 1
    assert 1.8 < widths.min() < widths.max() < 8


def test_a_counter_goes_on_rising_from_its_last_reading_after_a_reset():
    readings = np.cumsum(daily_wave(624))
    readings[300:] -= readings[300]
    forecast = observed(frame(x=readings[:600]), counters=["x"]).forecast(24)
    assert error(forecast, readings[600:]) < 5
    assert (np.diff(forecast.quantiles, axis=0, prepend=readings[599]) >= 0).all()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-1e100, 1e100) | st.none(), st.integers(1, 30)), min_size=1, max_size=12))
def test_any_values_give_a_finite_and_ordered_forecast(runs):
    values = [value for value, length in runs for _ in range(length)]
    assume(any(value is not None for value in values))
    model = observed([{"x": x, "u": u} for x, u in zip(values, values[::-1], strict=True)], controls=["u"])
    for _ in range(2):
        forecast = model.forecast(50, DECILES)
        assert np.isfinite(forecast.mean).all()
        assert np.isfinite(forecast.quantiles).all()
        assert (np.diff(forecast.quantiles) >= 0).all()
        model.consolidate()


def test_a_sunrise_is_no_change_of_unit():
    sunshine = np.array([0.1, 0.11] * 15 + [1, 3, 8, 20, 50, 80, 100, 120] + [130] * 20)
    state = guard.Guard.blank(1)
    whole, *_ = guard.screen(state, np.arange(len(sunshine)), sunshine[:, None].copy())
    np.testing.assert_array_equal(whole[:, 0], sunshine)
