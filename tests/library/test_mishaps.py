"""Everyday mishaps of senders. Tasks close after each write, as in the service, and no good row may be lost."""

import numpy as np
import pandas as pd
import pytest

from cldssm import Forecaster
from tests.library.series import assert_same_forecast, daily_wave, forecaster, frame, observed, times

HOUR = pd.Timedelta(hours=1)


class Stream:
    """A forecaster with a clock of its own, which is an hour past `table`'s last row unless a write says otherwise."""

    def __init__(self, table, **settings):
        self.model, self.clock, self.holds = forecaster(**settings), table.time.iloc[-1] + HOUR, ()
        self.late = 0

    def write(self, rows, clock=None):
        now = (clock or self.clock).value // 1000
        review = self.model.review(self.model.read(rows), now, self.holds)
        self.model.apply(review.rows)
        self.holds, self.late = review.holds, self.late + review.late
        for key in self.model.closes_due(now, self.holds):
            self.model.seal(key)
        return review


def chunks(table, size):
    return [table[start : start + size] for start in range(0, len(table), size)]


def shifted(table, **offset):
    return table.assign(time=table.time + pd.Timedelta(**offset))


@pytest.mark.parametrize(("rows", "days"), [(40, 30), (1, 60), (1, 66_000)])
@pytest.mark.parametrize("before", [0, 1020])
def test_a_clock_that_ran_ahead_leaves_no_trace(before, rows, days):
    table = frame(x=daily_wave(1100))
    stream = Stream(table)
    stream.write(table[:before])
    for row in chunks(shifted(table[before : before + rows], days=days + 50 * (not before)), 1):
        assert stream.write(row).rejected == bool(before)
    review = stream.write(table[before:])
    assert (review.accepted, len(review.warnings)) == (1100 - before, not before)
    assert [len(task) for task in stream.model.sealed] == [1024]
    assert_same_forecast(stream.model, observed(table))


def test_no_automatic_close_passes_the_clock():
    table = frame(freq="s", x=daily_wave(1100))
    stream = Stream(table)
    stream.write(table[:1000], clock=table.time[1000])
    assert stream.write(shifted(table[1000:], hours=2), clock=table.time[1000]).accepted == 100
    assert stream.write(table[1000:]).accepted == 100


def test_a_simulation_in_the_future_keeps_all_its_rows():
    table = frame("2100-01-04", "B", x=daily_wave(60)).drop(range(20, 40))
    model = forecaster()
    assert sum(model.observe(row).accepted for row in chunks(table, 1)) == 40


ORDERS = {
    "oldest first": lambda history: chunks(history, 1000),
    "newest first": lambda history: chunks(history, 1000)[::-1],
    "at random": lambda history: [chunks(history, 500)[k] for k in np.random.default_rng(0).permutation(8)],
}


@pytest.mark.parametrize("pages", ORDERS.values(), ids=ORDERS)
def test_history_is_taken_between_live_rows_and_closed_afterwards(pages):
    table = frame(x=daily_wave(4200))
    stream, live = Stream(table), iter(chunks(table[4100:], 2))
    stream.write(table[4000:4100])
    for page in pages(table[:4000]):
        stream.write(page)
        stream.write(next(live))
    for rows in live:
        stream.write(rows)
    assert (stream.late, [len(task) for task in stream.model.sealed]) == (0, [1024, 1024, 2048])
    assert_same_forecast(stream.model, observed(table))


@pytest.mark.parametrize(("size", "within"), [(1000, 1), (2500, -1)])
def test_pages_sent_newest_first_are_all_taken(size, within):
    table = frame(x=daily_wave(5000))
    stream = Stream(table)
    assert sum(stream.write(page[::within]).accepted for page in chunks(table, size)[::-1]) == 5000


def test_a_hold_outlasts_saving():
    model = observed(frame("2024-06-01", x=daily_wave(100)))
    model.observe(frame(x=daily_wave(1100)))
    assert not Forecaster.restore(model.to_bytes()).observe(frame("2024-03-01", x=[1.0]), learn=True).tasks


def test_controls_sent_ahead_are_future_controls():
    control = np.random.default_rng(1).normal(size=1248)
    table = frame(x=daily_wave(1248) + 3 * control, u=control)
    stream = Stream(table, controls=["u"])
    stream.write(table[["time", "u"]][:48])
    for start in range(0, 1200, 8):
        stream.write(table[["time", "u"]][start + 48 : start + 56])
        stream.write(table[["time", "x"]][start : start + 8])
    assert (stream.late, len(stream.model.sealed), len(stream.model.seal())) == (0, 1, 176)
    forecast, plain = stream.model.forecast(48), observed(table[:1200], controls=["u"])
    assert (forecast.controls, times(forecast)[0]) == ("given", "2024-02-20T00:00")
    np.testing.assert_array_equal(forecast.quantiles, plain.forecast(48, controls=table[1200:]).quantiles)


def test_a_control_in_the_origins_step_belongs_to_it():
    table = frame(freq="10min", x=daily_wave(40), u=daily_wave(40, seed=1))
    model = forecaster(controls=["u"])
    for row in chunks(table, 1):
        model.observe(row[["time", "x"]])
        model.observe(shifted(row[["time", "u"]], seconds=7))
    assert len(model.seal()) == 80
    assert_same_forecast(model, observed(table, controls=["u"]))


@pytest.mark.parametrize(("size", "lag"), [(10, 60), (200, 600)])
def test_a_close_waits_for_a_column_that_lags(size, lag):
    table = frame(freq="s", x=daily_wave(2000), y=daily_wave(2000, seed=1))
    stream = Stream(table, targets=["x", "y"])
    for start in range(0, 2000, size):
        stream.write(table[["time", "x"]][start : start + size])
        stream.write(table[["time", "y"]][max(start - lag, 0) : max(start + size - lag, 0)])
    assert stream.late == 0
    assert stream.model.closes_due() or stream.model.sealed


def test_a_column_that_has_stopped_holds_no_close_for_good():
    table = frame(x=daily_wave(1400), y=np.where(np.arange(1400) < 300, 1.0, np.nan))
    assert observed(table[:1200], targets=["x", "y"]).closes_due() == []
    assert len(observed(table, targets=["x", "y"]).closes_due()) == 1


def test_a_late_row_is_told_what_would_help():
    table = frame(x=daily_wave(40))
    model = observed(table, lateness="PT6H")
    model.seal()
    cause = model.observe(table[-1:].assign(x=0.0)).errors[0].cause
    assert "rollback" in cause
    assert "A close on request takes every row" in cause
    assert "`lateness`" not in cause


def test_any_order_of_cells_leaves_the_state_of_a_replay():
    rng = np.random.default_rng(0)
    table = frame(x=daily_wave(60), u=rng.normal(size=60))
    model = forecaster(controls=["u"])
    for row, column in zip(rng.integers(0, 60, 80), rng.choice(["x", "u"], 80), strict=True):
        assert model.observe(table[["time", column]][row : row + 2]).scores.shape[1] == 1
        if model.origin is not None:
            assert_same_forecast(model, Forecaster.restore(model.to_bytes()))


def test_a_renamed_target_is_refused_with_the_names_expected():
    table = frame(x=daily_wave(60), u=daily_wave(60, seed=1))
    model = observed(table[:30], controls=["u"])
    receipt = model.observe(table[30:].rename(columns={"x": "load"}))
    assert receipt.rejected == 30
    assert "'x', 'u'" in receipt.errors[0].cause
    assert model.observe(table[30:]).accepted == 30


def test_a_target_that_never_had_a_value_is_null():
    forecast = observed(frame(x=daily_wave(30), y=np.nan), targets=["x", "y"]).forecast(3)
    assert np.isnan(forecast.quantiles).all(axis=(0, 2)).tolist() == [False, True]
    assert np.isnan(observed(frame(x=np.full(5, np.nan))).forecast(3).mean).all()
