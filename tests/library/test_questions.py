"""Totals, peaks, thresholds and paths against closed forms, and the calendar that questions are asked on."""

from datetime import UTC, datetime, timedelta
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from cldssm import Forecaster, InvalidInputError
from cldssm.combiner import dependence
from cldssm.questions import thresholds
from cldssm.questions.paths import SCORES, Paths

NORMAL = NormalDist()
WIDTH = 2 * NORMAL.inv_cdf(0.9)  # of an 80% interval, in standard deviations
STEPS = 100
LEADS = np.unique(np.rint(np.geomspace(1, STEPS, 20))).astype(np.int64)
SUM_OF_A_WALK = np.sqrt(STEPS * (STEPS + 1) * (2 * STEPS + 1) / 6)


def crossing_of_a_walk(barrier, steps):
    """The reflection principle, with Siegmund's correction for a walk that is seen once a step."""
    return 2 * NORMAL.cdf(-(barrier + 0.5826) / np.sqrt(steps))


def exact_paths(errors):
    """Paths around true normal forecasts, after trials that made these errors (forecast, step, target)."""
    deviations = errors.std(axis=0)
    state = dependence.blank(errors.shape[2])
    dependence.observe(state, LEADS, np.ascontiguousarray((errors / deviations)[:, LEADS - 1]))
    return Paths(np.ascontiguousarray(deviations.T[:, :, None] * SCORES), state, 0)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def decaying(shocks, persistence):
    return np.einsum("fst,hs->fht", shocks, np.tril(persistence ** np.subtract.outer(*[np.arange(STEPS)] * 2).clip(0)))


ERRORS = {
    "white noise": lambda shocks: shocks,
    "random walk": lambda shocks: shocks.cumsum(axis=1),
    "autoregression": lambda shocks: decaying(shocks, 0.8),
    "noisy walk": lambda shocks: shocks + 0.1 * shocks[::-1].cumsum(axis=1),
    "wrong level": lambda shocks: shocks + shocks[::-1, :1],
}


@pytest.mark.parametrize("kind", ERRORS)
def test_paths_have_the_sums_and_peaks_of_the_process_that_made_the_errors(kind):
    errors = ERRORS[kind](noise(4000, STEPS, 1))
    paths = exact_paths(errors).alone(0, 4000)
    assert paths.sum(axis=0).std() == pytest.approx(errors.sum(axis=1).std(), rel=0.2)
    assert paths.max(axis=0).mean() == pytest.approx(errors.max(axis=1).mean(), rel=0.08)


def test_before_any_error_the_growth_of_the_spread_tells_a_walk_from_noise():
    def deviation_of_sum(deviations):
        return Paths(deviations[None, :, None] * SCORES, dependence.blank(1), 0).alone(0, 4000).sum(axis=0).std()

    assert deviation_of_sum(np.sqrt(np.arange(1, STEPS + 1))) == pytest.approx(SUM_OF_A_WALK, rel=0.15)
    assert np.sqrt(STEPS) < deviation_of_sum(np.ones(STEPS)) < 3 * np.sqrt(STEPS)


def test_the_paths_of_a_walk_cross_as_the_reflection_principle_says():
    paths = exact_paths(noise(4000, STEPS, 1).cumsum(axis=1)).alone(0, 4000)
    _, reached = thresholds.share_of_paths(paths, -np.inf, 8.0)
    assert reached[[24, 49, 99]] == pytest.approx([crossing_of_a_walk(8, steps) for steps in (25, 50, 100)], abs=0.035)


def test_any_split_of_the_trials_leaves_the_same_sums():
    errors = np.where(noise(50, len(LEADS), 2, seed=1) > 1, np.nan, noise(50, len(LEADS), 2))
    whole, split = dependence.blank(2), dependence.blank(2)
    dependence.observe(whole, LEADS, errors)
    for part in np.split(errors, [1, 8, 30]):
        dependence.observe(split, LEADS, part)
    np.testing.assert_equal(whole, split)
    assert np.isfinite(whole.pairs).all()


def fed(values, **settings):
    forecaster = Forecaster(targets=list("ab"[: values.shape[1]]), horizon=STEPS, **settings)
    forecaster.observe(values)
    return forecaster


@pytest.fixture(scope="module")
def walk():
    return fed(noise(4000, 1).cumsum(axis=0))


def deviation_of_total(forecaster):
    low, _, high = forecaster.forecast(aggregate="sum").quantiles[0, 0]
    return (high - low) / WIDTH


def test_the_sum_of_white_noise():
    ratios = [deviation_of_total(fed(50 + noise(4000, 1, seed=seed))) / np.sqrt(STEPS) for seed in range(5)]
    # Summed quantiles give 10. A level that is estimated from n rows adds 100 / n to the square of the ratio.
    assert 0.85 < np.median(ratios) < 2


def test_the_sum_of_a_random_walk_and_its_first_crossing():
    walks = [noise(4000, 1, seed=seed).cumsum(axis=0) for seed in range(5)]
    forecasters = [fed(values) for values in walks]
    assert np.mean([deviation_of_total(one) for one in forecasters]) == pytest.approx(SUM_OF_A_WALK, rel=0.2)
    reached = [
        one.forecast(above=values[-1, 0] + 8).reached[-1, 0] for one, values in zip(forecasters, walks, strict=True)
    ]
    assert np.mean(reached) == pytest.approx(crossing_of_a_walk(8, STEPS), abs=0.1)


@pytest.mark.parametrize("correlation", [-0.8, 0.0, 0.8])
def test_the_sum_of_two_correlated_targets(correlation):
    values = 50 + noise(4000, 2) @ np.linalg.cholesky([[1, correlation], [correlation, 1]]).T
    samples = fed(values).forecast(10, samples=2000).samples
    deviation = np.sqrt(samples.var(axis=0).mean())
    assert samples.sum(axis=2).std(axis=0).mean() / deviation == pytest.approx(np.sqrt(2 + 2 * correlation), rel=0.15)


def test_paths_have_the_forecasts_quantiles_and_repeat(walk):
    plain, drawn = walk.forecast(20), walk.forecast(20, samples=5000)
    np.testing.assert_allclose(drawn.quantiles, plain.quantiles, rtol=1e-6)
    under = (drawn.samples[..., None] <= plain.quantiles).mean(axis=0)
    np.testing.assert_allclose(under, np.broadcast_to(plain.levels, under.shape), atol=0.03)
    np.testing.assert_array_equal(walk.forecast(20, samples=5000).samples, drawn.samples)


def test_thresholds_agree_with_quantiles_and_with_paths(walk):
    low, _, high = walk.forecast(30).quantiles[-1, 0]
    assert walk.forecast(30, above=high).probability[-1, 0] == pytest.approx(0.1, abs=0.01)
    assert walk.forecast(30, below=low).probability[-1, 0] == pytest.approx(0.1, abs=0.01)
    band = walk.forecast(30, below=low, above=high, samples=4000)
    has_left = np.maximum.accumulate((band.samples < low) | (band.samples > high), axis=1)
    np.testing.assert_allclose(band.reached, has_left.mean(axis=0), atol=0.05)
    assert band.reached[0] == band.probability[0]
    assert (band.reached >= band.probability).all()
    assert (np.diff(band.reached, axis=0) >= 0).all()


@pytest.mark.parametrize("aggregate", ["sum", "mean", "max", "min"])
def test_an_aggregate_is_that_of_the_paths(walk, aggregate):
    paths = getattr(walk.forecast(40, samples=4000).samples[:, :, 0].reshape(-1, 2, 20), aggregate)(axis=2)
    forecast = walk.forecast(40, aggregate=aggregate, every=20, above=float(np.median(paths[:, 1])))
    tolerance = 0.2 * paths.std(axis=0).max()
    np.testing.assert_allclose(forecast.quantiles[:, 0], np.quantile(paths, forecast.levels, axis=0).T, atol=tolerance)
    np.testing.assert_allclose(forecast.mean[:, 0], paths.mean(axis=0), atol=tolerance)
    assert forecast.probability[1, 0] == pytest.approx(0.5, abs=0.06)
    assert forecast.steps.tolist() == [20, 20]


def test_the_paths_of_a_count_are_counts_and_a_threshold_is_strict():
    forecaster = fed(np.random.default_rng(0).poisson(0.7, (2000, 1)))
    forecast = forecaster.forecast(20, samples=2000, above=0)
    assert set(np.unique(forecast.samples)) <= set(range(100))
    assert forecast.probability.mean() == pytest.approx(1 - np.exp(-0.7), abs=0.07)
    assert forecast.probability.mean() == pytest.approx((forecast.samples > 0).mean(), abs=0.01)
    assert forecaster.forecast(20, below=0).reached.max() == 0


def test_a_counters_spread_is_that_of_a_sum_of_its_rises():
    readings = (10 + noise(4000, 1)).cumsum(axis=0)
    forecast = fed(readings, counters=["a"]).forecast(samples=50, above=readings[-1, 0] + 505, explain=True)
    low, middle, high = forecast.quantiles[-1, 0] - readings[-1, 0]
    assert middle == pytest.approx(10 * STEPS, rel=0.02)
    assert 0.8 < (high - low) / WIDTH / np.sqrt(STEPS) < 3  # summed quantiles give 10
    assert (np.diff(forecast.samples, axis=1) >= 0).all()
    assert forecast.reached[45, 0] < 0.05 < 0.95 < forecast.reached[55, 0]
    np.testing.assert_allclose(sum(forecast.effects.values()), forecast.mean)


def test_a_target_without_a_value_is_null_in_every_answer():
    forecaster = fed(np.column_stack([noise(50), np.full(50, np.nan)]))
    for keys in ({}, {"aggregate": "sum"}):
        frame = forecaster.forecast(3, samples=2, above=0, explain=True, **keys).to_pandas().set_index("target")
        numbers = frame.drop(columns=["time", "steps"], errors="ignore")
        assert numbers.loc[["a"]].notna().all(axis=None)
        assert numbers.loc[["b"]].isna().all(axis=None)


def test_effects_are_in_the_targets_unit_and_add_up():
    hours = np.arange(1200)
    wave, heat = 20 * np.sin(hours * np.pi / 12), noise(1200, seed=1)
    frame = pd.DataFrame({"load": 100 + wave + 5 * heat + noise(1200), "heat": heat})
    forecaster = Forecaster(targets=["load"], controls=["heat"], horizon=24)
    forecaster.observe(frame.set_index(pd.date_range("2024-01-01", periods=1200, freq="h")))
    forecast = forecaster.forecast(controls=heat[:24, None], explain=True)
    effects = {name: effect[:, 0] for name, effect in forecast.effects.items()}
    np.testing.assert_allclose(sum(effects.values()), forecast.mean[:, 0])
    np.testing.assert_allclose(effects["level"], 100, atol=3)
    np.testing.assert_allclose(effects["daily cycle"], wave[:24], atol=3)
    np.testing.assert_allclose(effects["heat"], 5 * heat[:24], atol=2)


def timed(last, step="h", timezone="Europe/Berlin", rows=400):
    times = pd.date_range(end=last, periods=rows, freq=step, tz=timezone)
    forecaster = Forecaster(targets=["a", "b"], controls=["u"], timezone=timezone, horizon=24)
    values = noise(rows, 3) + 20
    values[:, 0] += 5 * values[:, 2]
    forecaster.observe(pd.DataFrame(values, times, ["a", "b", "u"]))
    return forecaster


@pytest.mark.parametrize(
    ("last", "step", "keys", "first", "counts"),
    [
        ("2024-10-25 09:00", "h", {"start": "2024-10-26", "horizon": "P3D"}, "2024-10-26T00:00:00+02:00", [24, 25, 24]),
        ("2024-03-30 09:00", "15min", {"start": "2024-03-31", "horizon": "P1D"}, "2024-03-31T00:00:00+01:00", [92]),
        ("2024-10-26 23:00", "h", {"horizon": "PT24H"}, "2024-10-27T00:00:00+02:00", [24]),
        ("2024-10-26 23:00", "h", {"horizon": "P1D", "every": "PT6H"}, "2024-10-27T00:00:00+02:00", [7, 6, 6, 6]),
        ("2024-10-27 00:45", "15min", {"horizon": "PT4H", "every": "PT1H"}, "2024-10-27T01:00:00+02:00", [4, 4, 4, 4]),
        ("2024-06-05 09:00", "h", {"start": "2024-06-05T19:30Z", "horizon": 5}, "2024-06-05T22:00:00+02:00", [2, 3]),
        ("2024-06-05", "D", {"horizon": 14, "every": "P1W"}, "2024-06-06T00:00:00+02:00", [4, 7, 3]),
        ("2024-06-05", "D", {"horizon": 14, "every": "P7D"}, "2024-06-06T00:00:00+02:00", [7, 7]),
        ("2024-01-31", "D", {"horizon": "P2M", "every": "P1M"}, "2024-02-01T00:00:00+01:00", [29, 31]),
        ("2024-01-31", "ME", {"horizon": "P1Y", "every": "P3M"}, "2024-02-29T00:00:00+01:00", [2, 3, 3, 3, 1]),
        ("2024-06-05", "D", {"horizon": "PT1H"}, "2024-06-06T00:00:00+02:00", [1]),
    ],
)
def test_steps_and_periods_follow_the_local_calendar(last, step, keys, first, counts):
    frame = (
        timed(last, step).forecast(**{"every": "P1D"} | keys, aggregate="sum", target="b", times="local").to_pandas()
    )
    assert (frame["time"][0].isoformat(), frame["steps"].tolist()) == (first, counts)


def test_a_day_whose_midnight_is_skipped_begins_at_its_first_hour():
    forecast = timed("2024-09-07 09:00", timezone="America/Santiago").forecast("P1D", start="2024-09-08", times="local")
    times = forecast.to_pandas()["time"]
    assert (times.iloc[0].hour, times.iloc[-1].hour, len(forecast.keys)) == (1, 23, 23)


def test_start_and_target_pick_from_the_whole_forecast():
    forecaster = timed("2024-06-05 09:00")
    whole, part = forecaster.forecast(38), forecaster.forecast(start="2024-06-06", target=["b", "a"])
    np.testing.assert_array_equal(part.keys, whole.keys[14:])
    np.testing.assert_array_equal(part.quantiles, whole.quantiles[14:, ::-1])


def test_controls_without_times_begin_at_start():
    forecast = timed("2024-06-05 09:00").forecast(2, start="2024-06-06", controls=[[18], [22]])
    assert forecast.controls == "given"
    assert forecast.mean[:, 0] == pytest.approx([110, 130], abs=4)


@pytest.mark.parametrize("hours_ago", [30, -3])
def test_now_is_the_first_step_to_come(hours_ago):
    now = datetime.now(UTC)
    last = pd.Timestamp(now - timedelta(hours=hours_ago)).floor("h")
    first = timed(last, timezone="UTC").forecast("PT6H", start="now", target="a").to_pandas()["time"]
    assert timedelta(0) < first[0] - max(now, last) <= timedelta(hours=1, minutes=1)
    assert len(first) == 6


def test_quantiles_are_named_as_they_print_and_the_horizon_is_the_streams(walk):
    frame = walk.forecast(quantiles=np.array([0.1, 0.9], np.float32)).to_pandas()
    assert (list(frame), len(frame)) == (["time", "target", "mean", "q0.1", "q0.9"], STEPS)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"start": "2024-06-05"}, "the first step is 2024-06-05T08:00:00Z"),
        ({"start": "soon"}, "start: .*soon"),
        ({"start": "2030-01-01"}, "the limit is 10,000"),
        ({"horizon": "P5Y"}, "the limit is 10,000"),
        ({"horizon": "1 day"}, "ISO 8601"),
        ({"target": "c"}, "no target 'c'"),
        ({"every": "P1D"}, "needs an `aggregate`"),
        ({"aggregate": "median"}, "aggregate"),
        ({"aggregate": "max", "explain": True}, "no sum of effects"),
        ({"above": 1, "below": 2}, "must be the lower"),
        ({"above": float("nan")}, "finite"),
        ({"samples": 100_000, "horizon": 1000}, "limit of 50,000,000"),
        ({"sample": 3}, "sample"),
    ],
)
def test_a_question_that_cannot_be_answered_names_the_cause(keys, cause):
    with pytest.raises(InvalidInputError, match=cause):
        timed("2024-06-05 09:00", rows=10).forecast(**keys)


def test_a_stream_without_times_counts_in_steps(walk):
    assert walk.forecast(2, start=4005).keys.tolist() == [4005, 4006]
    with pytest.raises(InvalidInputError, match="number of steps"):
        walk.forecast("P1D")
