"""A new stream that starts from a sibling."""

import numpy as np
import pytest

from cldssm import Forecaster, InvalidInputError
from tests.library.series import assert_same_forecast, daily_wave, error, forecaster, frame, observed, times


@pytest.fixture(scope="module")
def sibling():
    model = observed(frame(x=daily_wave(480))[:400])
    model.consolidate()
    model.observe(frame(x=daily_wave(480))[400:])
    return model


def test_it_forecasts_from_the_siblings_origin_before_its_first_row(sibling):
    new = Forecaster.restore(Forecaster(like=sibling).snapshot())
    assert (new.summary().rows, times(new.forecast(1))) == (0, times(sibling.forecast(1)))
    assert error(new.forecast(24), daily_wave(24, noise=0)) < 1


@pytest.mark.parametrize("start", ["2023-06-01", "2024-01-10", "2024-05-01"])
def test_it_moves_to_its_own_level_from_rows_of_any_time(sibling, start):
    before, table = sibling.forecast(30).mean, frame(start, x=daily_wave(32, seed=1) / 10)
    new = Forecaster(like=sibling, horizon=12)
    assert new.observe(table[:8]).accepted == 8
    assert error(new.forecast(24), table.x[8:]) < 0.3 * error(observed(table[:8]).forecast(24), table.x[8:])
    assert_same_forecast(new, Forecaster.restore(new.to_bytes()))
    assert new.consolidate().rows == 8
    assert error(new.forecast(24), table.x[8:]) < 0.2
    np.testing.assert_array_equal(sibling.forecast(30).mean, before)


def test_a_newcomer_that_sells_nothing_leaves_the_siblings_level(sibling):
    new = Forecaster(like=sibling)
    new.observe(frame(x=np.zeros(2)))
    assert new.forecast(24).mean.max() < 0.1


def test_rows_without_times_go_on_from_the_siblings():
    new = Forecaster(like=observed(daily_wave(50)))
    assert new.forecast(1).keys == [50]
    assert new.observe(frame(x=[1.0])).rejected == 1
    new.observe([20.0])
    assert new.forecast(1).keys == [51]


@pytest.mark.parametrize("change", [{"targets": ["y"]}, {"controls": ["u"]}, {"step": "P1D"}])
def test_other_columns_or_another_step_are_refused(sibling, change):
    with pytest.raises(InvalidInputError, match=f"{next(iter(change))} must be as in"):
        Forecaster(like=sibling, **change)


def test_an_empty_sibling_is_refused_and_rows_on_another_step_are_warned_of(sibling):
    with pytest.raises(InvalidInputError, match="too few rows"):
        Forecaster(like=forecaster())
    assert "step of P1D" in Forecaster(like=sibling).observe(frame(freq="D", x=daily_wave(9))).warnings[0]
