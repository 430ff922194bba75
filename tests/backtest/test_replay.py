import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cldssm import Forecaster, InvalidInputError, Settings
from cldssm.backtest import DECILES, LAST_VALUE, MODEL, PAST_VALUES, SEASONAL_NAIVE, TableBacktest, backtest

QUICK = {"training": {"steps": 2}}


def hourly(rows=400):
    random = np.random.default_rng(0)
    heat = random.normal(size=rows)
    load = 10 + 3 * np.sin(np.arange(rows) * 2 * np.pi / 24) + 2 * heat + 0.1 * random.normal(size=rows)
    return pd.DataFrame({"time": pd.date_range("2024-01-01", periods=rows, freq="h"), "load": load, "heat": heat})


def settings(**changes):
    return Settings(**{"targets": ["load"], "controls": ["heat"], "horizon": 12} | QUICK | changes)


def test_on_a_ramp_the_last_value_errs_by_the_steps_ahead():
    result = backtest(np.arange(200.0), Settings(targets=["value"], horizon=5), origins=[50, 120])
    assert result.truth[:, :, 0].tolist() == [[50, 51, 52, 53, 54], [120, 121, 122, 123, 124]]
    errors = [result.score(LAST_VALUE, slice(step, step + 1)).mse for step in range(5)]
    assert_allclose(np.sqrt(errors) * np.std(np.arange(200)), [1, 2, 3, 4, 5])
    assert result.score(LAST_VALUE).crps == 0  # its past errors were the same
    assert SEASONAL_NAIVE not in result.predictions


def test_it_gives_the_forecasts_of_a_forecaster_fed_by_hand():
    table, forecaster = hourly(), Forecaster(settings(auto_close=False))
    forecaster.observe(table[:200])
    forecaster.consolidate()
    forecaster.observe(table[200:300])
    expected = forecaster.forecast(12, DECILES, controls=table[300:312].drop(columns="load"))
    result = backtest(table, settings(), origins=[300], closes=[200], future_controls=True)
    assert_array_equal(result.predictions[MODEL].mean[0], expected.mean)
    assert_array_equal(result.predictions[MODEL].deciles[0], expected.quantiles)
    assert (result.tasks_trained, result.future_controls) == (1, True)


def test_no_later_row_reaches_a_forecast():
    table = hourly()
    changed = table.copy()
    changed.loc[300:, ["load", "heat"]] += 1000
    first, second = (backtest(t, settings(), origins=[250, 300], closes=[200], season=24) for t in (table, changed))
    for method, predictions in first.predictions.items():
        assert_array_equal(predictions.deciles, second.predictions[method].deciles)
        assert_array_equal(predictions.mean, second.predictions[method].mean)


def test_true_future_controls_help_and_are_off_by_default():
    blind, given = (
        backtest(hourly(), settings(), origins=9),
        backtest(hourly(), settings(), origins=9, future_controls=True),
    )
    assert not blind.future_controls
    assert given.score().crps < 0.5 * blind.score().crps


def test_scores_follow_their_definitions_and_skip_missing_truths():
    table = hourly()
    table.loc[::7, "load"] = np.nan
    result = backtest(table.drop(index=[205, 206]), settings(), origins=[200])
    table.loc[[205, 206], "load"] = np.nan
    truth, scale = table["load"][200:212].to_numpy(), table["load"].std(ddof=0)
    mean, deciles = (part[0, :, 0] for part in result.predictions[MODEL])
    known = [step for step in range(12) if not np.isnan(truth[step])]
    pinball = [(q - (truth[s] < x)) * (truth[s] - x) for s in known for q, x in zip(DECILES, deciles[s], strict=True)]
    inside = [deciles[s, 0] <= truth[s] <= deciles[s, 8] for s in known]
    assert len(known) == 8
    assert_allclose(
        result.score(), [np.nanmean((truth - mean) ** 2) / scale**2, 2 * np.mean(pinball) / scale, np.mean(inside)]
    )


def test_seasonal_naive_finds_the_day_and_its_intervals_hold():
    table = hourly(900).assign(load=lambda t: t["load"] - 2 * t["heat"] + np.arange(900) / 200)
    result = backtest(table, settings(horizon=30), origins=30)
    load, origin = table["load"].to_numpy(), result.observed.steps.searchsorted(result.origins[0]) + 1
    assert result.season == 24
    assert_array_equal(result.predictions[SEASONAL_NAIVE].mean[0, :, 0], np.resize(load[origin - 24 : origin], 30))
    assert result.score(SEASONAL_NAIVE).cover80 == pytest.approx(0.8, abs=0.07)
    assert result.by_horizon().groupby("method")["last"].max().eq(30).all()


def test_readings_within_a_step_are_averaged_and_never_split_by_an_origin():
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=400, freq="15min"), "load": np.arange(400.0)})
    result = backtest(table, settings(controls=[], step="PT1H", horizon=2), origins=[202])
    assert result.truth[0, :, 0].tolist() == [205.5, 209.5]
    assert result.predictions[LAST_VALUE].mean[0, 0, 0] == 201.5


def test_tasks_close_as_in_the_service_and_training_is_capped():
    result = backtest(hourly(24 * 12), settings(close_every="P2D", lateness="PT1H"), origins=[280], max_trainings=2)
    assert np.diff(result.boundaries).tolist() == [48] * 5
    assert 1 <= result.tasks_trained <= 2


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (15, {}, "a horizon of at most 7"),
        (0, {}, "no row"),
        (99, {"origins": [99]}, "from 1 to 98"),
        (99, {"stride": 0}, "at least 1"),
    ],
)
def test_what_cannot_be_backtested(rows, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        backtest(hourly(rows), settings(), **options)


def test_a_backtest_too_large_for_memory_is_refused():
    with pytest.raises(InvalidInputError, match="at most 20,000,000"):
        backtest(np.arange(20_000.0), Settings(targets=["value"], horizon=5000), origins=10**8)


def test_a_forecast_after_a_gap_is_scored_on_the_right_steps():
    table = hourly().assign(load=lambda t: t["load"].mask(t.index.isin(range(295, 300))))
    forecaster = Forecaster(settings())
    forecaster.observe(table[:300])
    expected = forecaster.forecast(17, DECILES, controls=table[300:312].drop(columns="load"))
    result = backtest(table, settings(), origins=[300], future_controls=True)
    assert_array_equal(result.predictions[MODEL].deciles[0], expected.quantiles[5:])
    assert_array_equal(result.truth[0, :, 0], table["load"][300:312])


def test_a_counter_is_judged_on_its_rise():
    meter = Settings(targets=["value"], counters=["value"], horizon=4)
    result = backtest(1e6 + np.arange(100.0), meter, origins=3)
    errors = TableBacktest({None: result}).errors
    assert errors(LAST_VALUE).mae == 0  # the baseline knows the usual rise
    assert errors(PAST_VALUES).relative_mae == pytest.approx(errors(PAST_VALUES).mae / 2.5)
