"""Times as streams really bring them."""

import random
import time
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from tests.support.api import START, Api, at, hourly


def mean(answer):
    return np.array(answer["forecast"]["load"]["mean"])


def test_the_same_batch_twice_counts_once(api):
    api.ingest(hourly(0, 30))
    before = api.numbers()
    assert api.ingest(hourly(0, 30))["duplicate"] == 30
    assert (api.describe()["rows"], api.numbers()) == (30, before)


def test_the_order_of_arrival_does_not_matter(api, twin):
    rows = hourly(0, 100)
    api.ingest(rows)
    random.Random(0).shuffle(rows)
    twin.ingest(rows[:70])
    twin.ingest(rows[70:])
    assert api.numbers() == twin.numbers()


def test_a_retried_batch_with_the_previous_tag_closes_nothing(api):
    api.ingest(hourly(0, 10), task="winter")
    assert api.ingest(hourly(10, 20), task="spring")["closed"]["name"] == "winter"
    answer = api.ingest(hourly(0, 10), task="winter")
    assert (answer["duplicate"], answer["closed"], answer["task"]) == (10, None, "spring")
    assert api.describe()["tasks_closed"] == 1


def test_the_size_of_the_batches_does_not_matter(http, stream):
    rows, forecasts = hourly(0, 150), []
    for size in (1, 7, 1000):
        api = Api(http, f"{stream}-{size}")
        for start in range(0, len(rows), size):
            api.ingest(rows[start : start + size])
        forecasts.append(api.numbers())
    assert forecasts[0] == forecasts[1] == forecasts[2]


def test_the_step_is_inferred_despite_an_absent_row(api):
    api.ingest(hourly(0, 1) + hourly(2, 6))
    assert api.forecast(horizon=2)["time"] == [at(6), at(7)]


def test_stamps_that_jitter_are_snapped_to_the_grid(api):
    jitter = random.Random(0)
    api.ingest([{"time": START.timestamp() + 60 * n + jitter.uniform(-0.5, 0.5), "load": n % 7} for n in range(60)])
    assert api.describe()["step"] == "PT1M"
    assert api.forecast(horizon=2)["time"] == ["2024-01-01T01:00:00Z", "2024-01-01T01:01:00Z"]


def test_readings_within_one_declared_step_are_averaged(api, twin):
    for stream in (api, twin):
        stream.put(step="PT1H")
    api.ingest([{"time": at(n + part), "load": n % 5 + side} for n in range(48) for part, side in ((0, -1), (0.25, 1))])
    twin.ingest([{"time": at(n), "load": n % 5} for n in range(48)])
    assert mean(api.forecast()) == pytest.approx(mean(twin.forecast()))


def test_the_model_survives_a_gap_of_a_year_in_ten_second_data(api):
    def rows(start):
        return [{"time": start + 10 * n, "load": 50 + np.sin(n)} for n in range(100)]

    api.learn(rows(1.6e9))
    api.learn(rows(1.6e9 + 1000) + rows(1.6e9 + 365 * 86400))
    answer = api.forecast()
    assert (answer["status"], answer["time"][0]) == ("ready", "2021-09-13T12:43:20Z")
    assert mean(answer) == pytest.approx(50, abs=3)


def test_a_mistyped_year_is_rejected_and_later_rows_are_accepted(api):
    answer = api.ingest([*hourly(0, 10), {"time": "2204-01-01T10:00:00Z", "load": 1}])
    assert (answer["accepted"], answer["rejected"]) == (10, 1)
    assert "year" in answer["errors"][0]["cause"]
    assert api.ingest(hourly(10, 12))["accepted"] == 2
    assert api.forecast()["origin"] == at(11)


@pytest.mark.parametrize("change", ["2024-03-31", "2024-10-27"])
@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%S"])
def test_daily_patterns_follow_the_local_clock_over_daylight_saving(api, change, form):
    zone = ZoneInfo("Europe/Berlin")
    times = pd.date_range(pd.Timestamp(change, tz=zone) - timedelta(days=20), periods=21 * 24, freq="h")
    api.put(timezone=zone.key)
    answer = api.ingest([{"time": time.strftime(form), "load": 10.0 * (time.hour == 8)} for time in times])
    assert answer["accepted"] == len(times)
    forecast = api.forecast()
    assert pd.Timestamp(forecast["time"][mean(forecast).argmax()]).tz_convert(zone).hour == 8


@pytest.mark.parametrize(
    ("kind", "expected"), [("MS", ["2024-01-01", "2024-02-01"]), ("ME", ["2024-01-31", "2024-02-29"])]
)
def test_monthly_forecasts_fall_on_the_same_kind_of_day(api, kind, expected):
    months = pd.date_range("2022-01-01", periods=24, freq=kind)
    api.ingest([{"time": str(month.date()), "load": month.month} for month in months])
    assert [time[:10] for time in api.forecast(horizon=2)["time"]] == expected


def test_unix_milliseconds_never_become_the_year_50000(api):
    reply = api.send(
        "POST", "/ingest", [{"time": int(START.timestamp() + 3600 * n) * 1000, "load": n} for n in range(3)]
    )
    assert reply.status_code == 200
    answer = api.forecast()
    assert answer["origin"] == at(2)
    assert answer["age_seconds"] == pytest.approx(time.time() - START.timestamp() - 7200, abs=600)
