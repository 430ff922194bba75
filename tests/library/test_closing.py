"""When tasks close by themselves."""

import numpy as np
import pandas as pd
import pytest

from cldssm import limits
from tests.library.series import assert_same_forecast, daily_wave, forecaster, frame, observed


def closed_tasks(table, batch, **settings):
    model = forecaster(**settings)
    for start in range(0, len(table), batch):
        model.observe(table[start : start + batch])
        for through in model.closes_due():
            assert model.seal(through) is not None
    return model.sealed, model.open_rows


@pytest.mark.parametrize("batch", [13, 10_000])
def test_tasks_close_on_size_and_leave_a_tail_open(batch):
    sealed, rest = closed_tasks(frame(x=daily_wave(4110)), batch)
    assert ([len(task) for task in sealed], len(rest)) == ([1024, 1024], 2062)


def test_tasks_close_on_a_schedule_of_local_time_after_the_lateness():
    table = frame("2024-01-01 06:00", x=daily_wave(70))
    sealed, rest = closed_tasks(table, 5, close_every="P1D", lateness="PT6H", timezone="Asia/Kolkata")
    ends = pd.to_datetime([task.keys[-1] for task in sealed], unit="us", utc=True).tz_convert("Asia/Kolkata")
    assert (list(ends.strftime("%d %H:%M")), len(rest)) == (["01 23:00", "02 23:00"], 28)


def test_drift_closes_a_task_early():
    values = daily_wave(1800)
    values[1400:] = daily_wave(400, noise=4)
    sealed, _ = closed_tasks(frame(x=values), 50)
    assert len(sealed) == 2
    assert 1400 < len(sealed[0]) + len(sealed[1]) < 1650


def test_without_auto_close_only_the_limit_closes(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TASK_ROWS", 3000)
    sealed, rest = closed_tasks(np.zeros(3500), 500, auto_close=False)
    assert ([len(task) for task in sealed], len(rest)) == ([2968], 532)


def test_observe_learns_tasks_as_if_the_rows_were_streamed():
    table = frame(freq="D", x=daily_wave(700))
    whole, streamed = forecaster(training={"steps": 1}), forecaster(training={"steps": 1})
    receipt = whole.observe(table, learn=True)
    for start in range(0, 700, 50):
        streamed.observe(table[start : start + 50], learn=True)
    assert ([task.rows for task in receipt.tasks], receipt.scores.shape) == ([256, 256], (700, 1))
    assert_same_forecast(whole, streamed)
    assert observed(table).summary().tasks_learned == 0
