from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cldssm import Settings
from cldssm.backtest import DECILES, LAST_VALUE, MODEL, PAST_VALUES, Predictions, TableBacktest, backtest, judge

NORMAL = np.array([NormalDist().inv_cdf(level) for level in DECILES])


def replayed(values, horizon=6, origins=30):
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=len(values), freq="h"), "y": values})
    return backtest(table, Settings(targets=["y"], horizon=horizon), origins=origins)


@pytest.fixture(scope="module")
def noise():
    return replayed(np.random.default_rng(0).normal(100, 1, 600))


def with_model(result, centre, spread=1.0, mean=None):
    deciles = centre[..., None] + spread * NORMAL
    return replace(
        result, predictions=result.predictions | {MODEL: Predictions(centre if mean is None else mean, deciles)}
    )


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_is_a_tie(seed):
    verdict = judge([replayed(np.random.default_rng(seed).normal(100, 5, 900), horizon=48)])
    assert verdict.outcome == "ties"
    assert verdict.baselines == [PAST_VALUES]


@pytest.mark.parametrize("level", [0, 0.1, 5e6])
def test_a_constant_is_a_tie(level):
    assert judge([replayed(np.full(100, level), origins=5)]).outcome == "ties"


def test_the_past_values_are_the_mean_and_deciles_of_the_rows_so_far(noise):
    past = noise.observed.through(noise.origins[-1]).values[:, 0]
    mean, deciles = noise.predictions[PAST_VALUES]
    assert_allclose(mean[-1], past.mean())
    assert_allclose(deciles[-1, 3, 0], np.quantile(past, DECILES), atol=0.03)


def test_a_win_needs_a_mean_that_is_no_worse(noise):
    sharp = with_model(noise, noise.truth, 0.1)
    assert judge([sharp]).outcome == "wins"
    verdict = judge([with_model(noise, noise.truth, 0.1, mean=noise.truth + 3)])
    assert verdict.outcome == "ties"
    assert "the error of its mean is" in str(verdict)


def test_a_gain_from_one_lucky_spell_is_a_tie_however_many_series_share_it(noise):
    mean, deciles = (part.copy() for part in noise.predictions[PAST_VALUES])
    truth = noise.truth.copy()
    truth[7] += 50
    mean[7], deciles[7] = truth[7], truth[7, ..., None]
    lucky = replace(noise, truth=truth, predictions=noise.predictions | {MODEL: Predictions(mean, deciles)})
    verdict = judge([lucky] * 50)
    assert verdict.crps_ratio < 0.5
    assert (verdict.outcome, str(verdict)[-19:]) == ("ties", "that may be chance.")


def test_between_equals_chance_is_ruled_out_about_one_time_in_ten(noise):
    random, doubts = np.random.default_rng(0), []
    for _ in range(300):
        own, rival = (noise.truth + random.normal(size=(len(noise.truth), 1, 1)) for _ in range(2))
        predictions = {name: Predictions(c, c[..., None] + NORMAL) for name, c in ((MODEL, own), (LAST_VALUE, rival))}
        doubts.append(judge([replace(noise, predictions=predictions)]).beyond_chance)
    assert np.mean(doubts) == pytest.approx(0.1, abs=0.05)  # 5% on each side


def test_one_forecast_that_runs_off_is_a_loss(noise):
    centre = np.full_like(noise.truth, 100)
    centre[3] = 1e4
    assert str(judge([with_model(noise, centre)])).startswith("cldssm loses to the best baseline, past values")


def test_each_series_of_a_table_meets_its_own_best_baseline(noise):
    walk = replayed(np.random.default_rng(1).normal(size=600).cumsum())
    copies = {
        name: replace(result, predictions=result.predictions | {MODEL: result.predictions[name]})
        for name, result in ((PAST_VALUES, noise), (LAST_VALUE, walk))
    }
    table = TableBacktest(copies)
    assert table.score().crps < 0.9 * min(table.score(name).crps for name in copies)
    assert (table.verdict().crps_ratio, table.verdict().outcome) == (1, "ties")


def test_errors_are_in_the_unit_and_the_worst_series_comes_first(noise):
    table = TableBacktest({"good": with_model(noise, noise.truth - 1), "bad": with_model(noise, noise.truth + 5)})
    level = noise.truth.mean()
    assert_allclose(table.errors(), [3, 3 / level, 2, 2 / level, 0.5])
    assert table.by_series()[["series", "bias"]].round(9).to_numpy().tolist() == [["bad", 5], ["good", -1]]
