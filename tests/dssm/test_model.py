import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cldssm.errors import ConflictError, StateFormatError
from cldssm.members.dssm.architecture import Architecture
from cldssm.members.dssm.effort import default_steps
from cldssm.members.dssm.model import DeepModel
from cldssm.members.dssm.series import Series
from cldssm.members.dssm.windows import Windows
from cldssm.settings import Settings
from cldssm.settings.network import ModelSettings
from tests.dssm.streams import HOUR, driven, error, follow, forecast, new_model, settings_of, taught


@pytest.fixture(scope="module")
def model():
    return taught(new_model(step_days=HOUR, steps=200), driven(rows=800, timed=True))


def tracked(model, rows, lanes, cuts=()):
    random = np.random.default_rng(0)
    controls = rows.controls[:, None] + np.arange(lanes)[:, None]
    arrays = rows.steps, rows.days, rows.targets, controls, random.random((len(rows), lanes)) < 0.1
    state, pieces = model.start(rows[:1], lanes), []
    for piece in zip(*(np.split(array, sorted(cuts)) for array in arrays), strict=True):
        state = deepcopy(state)
        pieces.append(model.track(state, *piece))
    return np.concatenate(pieces), state


def test_it_learns_dynamics_and_calendar(model):
    rows = driven(800, 80, timed=True)
    assert error(model, rows) < 0.2 * rows.targets.std()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(cuts=st.lists(st.integers(0, 300), max_size=6), lanes=st.sampled_from([1, 4, 8, 16]))
def test_any_split_of_the_rows_gives_the_same_bits(model, cuts, lanes):
    rows = driven(800, 300, timed=True)
    rows.targets[::7] = np.nan
    np.testing.assert_equal(tracked(model, rows, lanes, cuts), tracked(model, rows, lanes))


def test_a_restarted_lane_predicts_what_project_does_and_sees_no_future(model):
    rows = driven(800, 60, timed=True)
    state, future = model.start(rows[:20], 16), rows[20:]
    follow(model, state, driven(700, 100, gain=2, timed=True), 16)
    before = deepcopy(state)
    projected = model.project(state, future.days, future.controls + 1)
    model.forecast(state, 820, future.days, future.controls, [0.5])
    np.testing.assert_equal(state, before)
    controls, restart = future.controls[:, None].repeat(16, axis=1), np.zeros((40, 16), bool)
    controls[:, 11] += 1
    restart[0, 11] = True
    lanes = model.track(state, future.steps, future.days, future.targets, controls, restart)
    np.testing.assert_allclose(lanes[:, 11], projected, atol=1e-5)


def test_a_very_long_forecast_stays_bounded(model):
    mean, quantiles = forecast(model, driven(800, 10_020, timed=True))
    assert abs(mean).max() < 4
    assert (quantiles[..., 0] < mean).all() and (mean < quantiles[..., 1]).all()


def test_the_score_prefers_the_better_model_whatever_its_scaling(model):
    rows = driven(800, timed=True)
    assert model.score(rows) < 0.5 * taught(new_model(step_days=HOUR, steps=1), rows).score(rows)
    watts = replace(rows, targets=1000 * rows.targets)
    assert taught(model, watts).score(watts) < 0.3 * model.score(watts)


@pytest.mark.parametrize(("level", "unit"), [(1e9, 10), (1e-9, 1e-10), (0, 1e99)])
def test_units_do_not_matter(level, unit):
    rows = driven()
    scaled = Series(rows.steps, rows.days, level + unit * rows.targets, level + unit * rows.controls)
    plain, other = (forecast(taught(new_model(), series), series[:40])[0] for series in (rows, scaled))
    np.testing.assert_allclose((other - level) / unit, plain, atol=1e-3)


def test_a_new_scale_changes_no_forecast_for_earlier_rows():
    first, second = driven(), driven(400)
    model = taught(new_model(steps=60), first)
    frozen = model.reconfigured(settings_of(training={"learning_rate": 1e-12}))
    rescaled = taught(frozen, replace(second, targets=1000 * second.targets))
    np.testing.assert_allclose(forecast(rescaled, first[:50])[0], forecast(model, first[:50])[0], atol=1e-5)
    assert forecast(rescaled, replace(second, targets=1000 * second.targets))[0].std() > 100


def test_constant_and_empty_columns():
    targets = np.column_stack([np.full(100, 7.0), np.full(100, np.nan), driven(rows=100).targets])
    rows = Series(np.arange(100), np.zeros(100), targets, np.ones((100, 1)))
    model = taught(new_model(targets=3), rows)
    mean, quantiles = forecast(model, rows)
    np.testing.assert_allclose(mean[:, 0], 7)
    assert np.isfinite(quantiles).all() and np.isfinite(model.score(rows))


def test_a_control_that_was_constant_has_no_effect_until_it_is_learned():
    first, second = replace(driven(gain=0), controls=np.zeros((400, 1))), driven(400, gain=0.1)
    model = taught(new_model(steps=150), first)
    np.testing.assert_array_equal(
        forecast(model, second)[0], forecast(model, replace(second, controls=first.controls))[0]
    )
    assert error(taught(model, second), second) < 0.8 * error(model, second)


@pytest.mark.parametrize(("rows", "targets", "step_days"), [(8, 1, 30.4), (9, 256, HOUR), (100_000, 1, 1e-5)])
def test_the_extremes_of_size(rows, targets, step_days):
    values = np.random.default_rng(0).normal(size=(2 * rows, targets))
    series = Series(np.arange(2 * rows), np.arange(2 * rows) * step_days, values, np.zeros((2 * rows, 0)))
    model = taught(new_model(0, step_days, targets=targets, steps=3), series[:rows], series[rows:])
    assert np.isfinite(forecast(model, series[:16], context=1)[1]).all()


def test_no_window_spans_a_gap():
    steps = np.concatenate([np.arange(50), np.arange(1000, 1003), np.arange(2000, 2070)])
    windows = Windows(Series(steps, 0.0 * steps, 1.0 * steps[:, None], np.zeros((123, 0))), context=10, tail=10)
    for cut in (windows.draw(200, np.random.default_rng(0)), windows.spread(64), windows.disjoint()):
        assert np.nanmax(np.diff(cut["targets"], axis=1)) == 1
    covered = windows.disjoint()["targets"]
    np.testing.assert_array_equal(covered[~np.isnan(covered)], steps)


def test_learning_repeats_for_a_seed_and_leaves_everything_else_alone():
    model, threads, seen = taught(new_model(), driven()), torch.get_num_threads(), []
    before = {name: values.copy() for name, values in model.to_arrays().items()}
    with torch.no_grad():
        once, curves = model.learn(driven(400), seen.append)
    np.testing.assert_equal(once.to_arrays(), taught(model, driven(400)).to_arrays())
    np.testing.assert_equal(model.to_arrays(), before)
    assert (taught(new_model(seed=1), driven()).to_arrays()["weights"] != before["weights"]).any()
    assert torch.get_num_threads() == threads
    assert seen == sorted(seen) and seen[-1] == 1 and len(curves["loss"]) == len(curves["penalty"]) == 10


@pytest.mark.parametrize("damage", [{"weights": np.zeros(3, np.float32)}, {"clock": np.zeros(2)}, {"x": np.zeros(1)}])
def test_arrays_that_do_not_fit_are_refused_by_name(model, damage):
    with pytest.raises(StateFormatError, match=repr(next(iter(damage)))):
        model.with_arrays(model.to_arrays() | damage)


def test_reconfiguring(model):
    rows = driven(800, 50, timed=True)
    changed = model.reconfigured(settings_of(method="ewc", horizon=5, memory_windows=2))
    np.testing.assert_equal(forecast(changed, rows), forecast(model, rows))
    kept = taught(changed, rows)
    assert kept.raw_rows > 0 and kept.reconfigured(settings_of()).raw_rows == 0
    with pytest.raises(ConflictError, match="`model`"):
        model.reconfigured(settings_of(model={"hidden": 3}))


def test_the_paper_preset_sets_defaults_only():
    chosen = Settings(targets=["x"], model={"preset": "paper"}, training={"preset": "paper", "steps": 100, "batch": 8})
    assert (chosen.training.learning_rate, chosen.training.batch, chosen.model.calendar) == (0.005, 8, False)
    assert Settings.model_validate_json(chosen.model_dump_json()) == chosen
    _, curves = DeepModel(chosen, 1, HOUR).learn(driven(), None)
    assert curves["loss"][-1] < curves["loss"][0] - 1


def test_the_default_state_is_small():
    arrays = DeepModel(Settings(targets=["a", "b", "c"]), 5, 1 / 144).to_arrays()
    assert sum(values.nbytes for values in arrays.values()) < 100_000


def test_a_model_is_restored_without_torch():
    code = (
        "import sys; from cldssm.members.dssm.model import DeepModel; from cldssm.settings import Settings;"
        "model = DeepModel(Settings(targets=['x']), 0, 0); model.with_arrays(model.to_arrays());"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_only_a_network_that_has_nothing_but_the_clock_must_earn_its_training_steps():
    def steps(controls, step_days, share):
        return default_steps(Architecture(ModelSettings(), 1, controls, step_days), 4000, False, share)

    plain = [steps(0, HOUR, share) for share in (None, 0.1, 0.3, 0.5, 1)]
    assert plain[0] == plain[1] < plain[2] < plain[3] == plain[4] == steps(1, HOUR, 0) == steps(0, 0, 0)
    assert plain[0] <= plain[4] / 5
