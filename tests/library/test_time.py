"""The grid, and rows that come twice, late or out of order."""

import holidays
import numpy as np
import pandas as pd
import pytest

from cldssm import ConflictError, InvalidInputError
from cldssm.time.calendar import Calendar
from cldssm.time.durations import Duration
from cldssm.time.grid import Grid
from cldssm.time.zones import from_local, to_local
from tests.library.series import assert_same_forecast, daily_wave, error, forecaster, frame, observed, times


def stamped(*stamps):
    return [{"time": stamp, "x": float(k)} for k, stamp in enumerate(stamps)]


@pytest.mark.parametrize(
    ("stamps", "step", "following"),
    [
        (["2024-01-01T00:00", "2024-01-01T00:20", "2024-01-01T00:30"], "PT10M", "2024-01-01T00:40"),
        (["2024-01-01T00:30", "2024-01-01T01:30"], "PT1H", "2024-01-01T02:30"),
        (["2024-01-01", "2024-02-01", "2024-03-01"], "P1M", "2024-04-01T00:00"),
        (["2023-11-30", "2023-12-31", "2024-01-31"], "P1M", "2024-02-29T00:00"),
        (["2023-07-15", "2023-08-15", "2023-09-15"], "P1M", "2023-10-15T00:00"),
        (["2023-03-31", "2023-06-30", "2023-09-30"], "P3M", "2023-12-31T00:00"),
        (["2021-01-01", "2022-01-01", "2023-01-01"], "P1Y", "2024-01-01T00:00"),
        (["2024-01-07", "2024-01-14"], "P1W", "2024-01-21T00:00"),
        (["2024-01-03", "2024-01-31", "2024-02-28"], "P4W", "2024-03-27T00:00"),
    ],
)
def test_the_step_is_inferred(stamps, step, following):
    model = observed(stamped(*stamps))
    assert (model.summary().step, times(model.forecast(1))) == (step, [following])


@pytest.mark.parametrize("step", [None, "PT1M"])
def test_stamps_that_jitter_snap_to_the_grid(step):
    table = frame(freq="min", x=daily_wave(100))
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-1, 2, 100), unit="s")
    assert_same_forecast(observed(table.assign(time=table.time + jitter), step=step), observed(table))


def test_readings_within_a_declared_step_are_averaged_however_they_arrive():
    quarters = frame(freq="15min", x=np.repeat(np.round(daily_wave(60)), 4) + np.tile([-1, 1, 2, -2], 60))
    model = forecaster(step="PT1H")
    for row in quarters.to_dict("records"):
        model.observe([row])
    assert_same_forecast(model, observed(frame(x=np.round(daily_wave(60)))))


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_the_batches_do_not_change_the_forecast(size):
    table = frame(x=daily_wave(700), u=daily_wave(700, seed=1)).drop(range(450, 470))
    whole, split = forecaster(controls=["u"]), forecaster(controls=["u"])
    for task in (table[:300], table[300:]):
        whole.consolidate(), split.consolidate()
        whole.observe(task)
        for start in range(0, len(task), size):
            split.observe(task[start : start + size])
    assert_same_forecast(whole, split)


def test_rows_that_are_shuffled_or_corrected_give_the_forecast_of_clean_ones():
    table = frame(x=daily_wave(400))
    model = forecaster()
    model.observe(table.assign(x=table.x + (table.index % 50 == 0))[::2])
    shuffled = table.sample(frac=1, random_state=0)
    receipts = [model.observe(shuffled[start : start + 20]) for start in range(0, 400, 20)]
    assert [sum(getattr(r, name) for r in receipts) for name in ("accepted", "updated", "duplicate")] == [200, 8, 192]
    assert_same_forecast(model, observed(table))


def test_a_closed_row_is_a_duplicate_only_with_the_same_values():
    table = frame(x=daily_wave(40))
    model = observed(table.drop(5))
    for close in (model.seal, model.learn):
        close()
        receipt = model.observe(table.assign(x=table.x + (table.index == 9)))
        assert (receipt.accepted, receipt.duplicate, [error.row for error in receipt.errors]) == (0, 38, [5, 9])


def test_a_year_long_gap_in_ten_second_data_leaves_the_pattern():
    model = observed(frame(freq="10s", x=daily_wave(1200)))
    model.consolidate()
    later = frame("2025-01-01", freq="10s", x=daily_wave(144))
    model.observe(later[:120])
    assert model.consolidate().rows == 120
    assert error(model.forecast(24), later.x[120:]) < 1.5


def test_a_mistyped_year_is_rejected_and_later_rows_are_accepted():
    model = observed(stamped("2024-01-01T00:00", "2024-01-01T01:00"))
    receipt = model.observe(stamped("2204-01-01T02:00", "2024-01-01T03:00"))
    assert (receipt.accepted, receipt.rejected, receipt.errors[0].row) == (1, 1, 0)
    assert times(model.forecast(1)) == ["2024-01-01T04:00"]


def test_daily_patterns_follow_the_local_clock_through_daylight_saving():
    stamps = pd.date_range("2024-03-01", "2024-04-01 23:00", freq="h", tz="Europe/Berlin")
    table = pd.DataFrame({"time": stamps, "x": 10.0 * (stamps.hour == 8) + daily_wave(len(stamps)) / 50})
    forecast = observed(table[:-60], timezone="Europe/Berlin").forecast(60)
    assert list(stamps[-60:][forecast.mean[:, 0] > 5].hour) == [8, 8]


def test_a_public_holiday_is_learned_from_the_country():
    days = pd.date_range("2019-01-01", "2023-12-27")
    german = holidays.Germany()
    off = np.array([day in german for day in days.date])
    table = pd.DataFrame({"time": days, "x": 50 - 20.0 * off + np.random.default_rng(0).normal(size=len(days))})
    forecast = observed(table[:-5], country="DE").forecast(5)
    assert forecast.controls == "none"
    assert forecast.mean[2:4].max() < forecast.mean[[0, 1, 4]].min() - 5


def test_rows_with_and_without_times_do_not_mix():
    receipt = observed([1.0, 2.0]).observe(stamped("2024-01-01"))
    assert receipt.rejected == 1
    assert "has no times" in receipt.errors[0].cause


def at_seconds(seconds):
    stamps = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(seconds), unit="s").round("ms")
    return pd.DataFrame({"time": stamps, "x": daily_wave(len(stamps))})


SLOTS = np.arange(300)
UNEVEN = {
    "two senders": (lambda rng: np.r_[SLOTS * 600, SLOTS * 600 + 7], "PT10M"),
    "three senders": (lambda rng: np.r_[SLOTS * 600, SLOTS * 600 + 20, SLOTS * 600 + 90], "PT10M"),
    "repeated rows": (lambda rng: np.r_[SLOTS * 3600, SLOTS * 3600 + 0.02], "PT1H"),
    "wide jitter": (lambda rng: SLOTS * 3600 + rng.integers(-1500, 1501, 300), "PT1H"),
    "jitter in minutes": (lambda rng: SLOTS * 3600 + 60 * rng.integers(-25, 26, 300), "PT1H"),
    "some jitter": (lambda rng: SLOTS * 3600 + rng.normal(0, 400, 300), "PT1H"),
    "late by up to 25 minutes": (lambda rng: SLOTS * 3600 + rng.integers(0, 1500, 300), "PT1H"),
    "a quarter of the slots": (lambda rng: 600 * np.flatnonzero(rng.random(1200) < 0.25), "PT10M"),
    "office hours": (lambda rng: 3600 * np.flatnonzero(np.arange(1000) % 24 < 7), "PT1H"),
    "weekends": (lambda rng: 86400 * np.flatnonzero(np.arange(1000) % 7 < 2), "P1D"),
    "an odd step": (lambda rng: SLOTS * 420 + rng.integers(-3, 4, 300), "PT7M"),
}


@pytest.mark.parametrize(("seconds", "step"), UNEVEN.values(), ids=UNEVEN)
def test_uneven_times_give_the_plain_step(seconds, step):
    for seed in range(10):
        model = observed(at_seconds(seconds(np.random.default_rng(seed))))
        assert model.seal()
        assert model.summary().step == step


def test_no_close_fixes_a_nearly_empty_grid():
    model = forecaster()
    receipt = model.observe(at_seconds(600 * np.flatnonzero(np.random.default_rng(0).random(24_000) < 0.05)))
    assert (model.summary().step, model.closes_due()) == ("PT10M", [])
    assert "set `step`" in receipt.warnings[0]
    with pytest.raises(ConflictError, match="set `step`"):
        model.consolidate()
    assert model.reconfigured(model.settings.model_copy(update={"step": "PT10M"})).closes_due()


def test_a_country_is_asked_for_its_region_where_that_matters():
    with pytest.raises(InvalidInputError, match="GB-ENG"):
        forecaster(country="GB")
    model = observed(frame("2024-08-01", "D", x=daily_wave(20)), country="de-augsburg")
    assert model.settings.country == "DE-Augsburg"
    assert np.isfinite(model.forecast(1).mean).all()


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Pacific/Apia"])
def test_a_lone_time_is_placed_on_the_local_clock_as_it_is_among_many(zone):
    instants = pd.date_range("2011-01-01", "2012-01-10", freq="97min", tz="UTC", unit="us")
    keys = instants.astype(np.int64).to_numpy()
    walls = instants.tz_convert(zone).tz_localize(None).astype(np.int64).to_numpy()
    np.testing.assert_array_equal(np.concatenate([to_local(key, zone) for key in keys[:, None]]), walls)
    alone = np.concatenate([from_local(wall, zone) for wall in walls[:, None]])
    np.testing.assert_array_equal(alone, from_local(walls, zone))


def test_holidays_are_found_around_every_new_year():
    calendar = Calendar(Grid(Duration.parse("P1D")), "FR")
    days = np.array([f"{year}-01-01" for year in range(1960, 2090)], "M8[D]").astype(np.int64)
    assert all(calendar.moments(day).holidays[0] for day in days[:, None])
    assert not any(calendar.moments(day - 1).holidays[0] for day in days[:, None])
