import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cldssm import Forecaster, InvalidInputError, Settings
from cldssm.backtest import DECILES, LAST_VALUE, MODEL, PAST_VALUES, SEASONAL_NAIVE, Schedule, backtest

BERLIN = Settings(targets=["load"], timezone="Europe/Berlin", horizon=24)
DAY_AHEAD = Schedule(issue_at="09:00", for_next="P1D", delay="P1D")


@pytest.fixture(scope="module")
def autumn():
    """The 27th of October has 25 hours."""
    times = pd.date_range("2024-10-10", "2024-10-30", freq="h", tz="Europe/Berlin", inclusive="left")
    load = 50 + 10 * np.sin(times.hour * np.pi / 12) + np.random.default_rng(0).normal(size=len(times))
    return pd.DataFrame({"time": times, "load": load})


@pytest.fixture(scope="module")
def day_ahead(autumn):
    return backtest(autumn, BERLIN, origins=99, schedule=DAY_AHEAD, aggregate=["sum", "max"], every="P1D")


def local(result, steps):
    return pd.to_datetime(result.observed.grid.keys_of(steps), unit="us", utc=True).tz_convert("Europe/Berlin")


def test_each_forecast_is_for_tomorrow_from_the_rows_that_had_arrived(day_ahead, autumn):
    cutoffs = local(day_ahead, day_ahead.origins)
    assert cutoffs.strftime("%d %H:%M").tolist() == [f"{day} 08:00" for day in range(14, 28)]
    for cutoff, truth in zip(cutoffs, day_ahead.truth[:, :, 0], strict=True):
        assert_array_equal(truth[~np.isnan(truth)], autumn["load"][autumn["time"].dt.day == cutoff.day + 2])
    assert day_ahead.by_horizon()["first"].min() == 40


def test_totals_and_peaks_are_those_of_the_local_day(day_ahead, autumn):
    days = autumn.groupby(autumn["time"].dt.day)["load"]
    for kind, result in day_ahead.aggregates.items():
        by_day = days.agg(kind)
        assert_allclose(result.truth[:, 0, 0], by_day.loc[16:29])
        assert_allclose(result.predictions[SEASONAL_NAIVE].mean[0, 0, 0], by_day.loc[13], rtol=0.03)
        assert result.score(SEASONAL_NAIVE).crps < result.score(LAST_VALUE).crps
    assert_allclose(day_ahead.aggregates["max"].predictions[PAST_VALUES].mean, days.max().mean(), rtol=0.02)


def test_a_scheduled_forecast_is_that_of_a_forecaster_asked_by_hand(day_ahead, autumn):
    forecaster = Forecaster(targets=["load"], timezone="Europe/Berlin", horizon=day_ahead.horizon)
    forecaster.observe(autumn[autumn["time"] <= "2024-10-25 08:00+02:00"])
    peak = forecaster.forecast("P1D", DECILES, start="2024-10-27", aggregate="max", every="P1D")
    assert peak.steps.tolist() == [25]
    assert_allclose(day_ahead.aggregates["max"].predictions[MODEL].deciles[25 - 14], peak.quantiles)


def test_rows_that_have_not_arrived_reach_no_forecast(autumn):
    changed = autumn.assign(load=autumn["load"].mask(autumn["time"] > "2024-10-21 08:00+02:00", 999))
    options = {"origins": [24 * 12], "schedule": DAY_AHEAD, "aggregate": "max", "season": 24}
    first, second = (backtest(table, BERLIN, **options) for table in (autumn, changed))
    assert (first.truth[0, -1] != second.truth[0, -1]).all()
    for one, other in ((first, second), (first.aggregates["max"], second.aggregates["max"])):
        for method, predictions in one.predictions.items():
            assert_array_equal(predictions.deciles, other.predictions[method].deciles)


def test_a_weekly_order_for_the_next_week():
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=84), "load": np.arange(84.0)})
    schedule = Schedule(issue_at="0 9 * * THU", for_next="P1W")
    result = backtest(table, BERLIN, schedule=schedule, aggregate="sum")
    assert set(local(result, result.origins).day_name()) == {"Wednesday"}
    assert result.aggregates["sum"].truth[:, 0, 0].tolist() == [sum(range(day, day + 7)) for day in range(28, 84, 7)]


def test_only_whole_periods_without_a_gap_are_scored(autumn):
    table = autumn.assign(load=autumn["load"].mask(autumn["time"] == "2024-10-20 12:00+02:00"))
    settings = BERLIN.model_copy(update={"horizon": 48})
    totals = backtest(table, settings, origins=[24 * 5, 24 * 6 + 5, 24 * 9 + 5], aggregate="sum", every="P1D")
    sums = table.groupby(table["time"].dt.day)["load"].sum()
    assert_allclose(totals.aggregates["sum"].truth[:, :, 0], [[sums[15], sums[16]], [sums[17], np.nan], [np.nan] * 2])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda: {"schedule": Schedule(issue_at="9 am")}, "like 09:00"),
        (lambda: {"schedule": Schedule(delay="a day")}, "ISO 8601"),
        (lambda: {"schedule": Schedule(for_next="PT1M")}, "steps of at most"),
        (lambda: {"schedule": Schedule(for_next="P1Y")}, "no forecast to score"),
        (lambda: {"aggregate": "sum", "every": "P1W"}, "a whole period"),
        (lambda: {"aggregate": "median"}, "'sum', 'mean'"),
        (lambda: {"every": "P1D"}, "needs an `aggregate`"),
    ],
)
def test_what_cannot_be_followed(autumn, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        backtest(autumn, BERLIN, **options())
