"""One contract for every method."""

import numpy as np
import pytest

from cldssm.continual import METHODS, Outcome
from cldssm.errors import InvalidInputError
from cldssm.members.dssm.model import DeepModel
from tests.dssm.streams import HOUR, driven, error, forecast, new_model, settings_of, taught

PROTECTING = [name for name in METHODS if name != "none"]
FIRST, SECOND = driven(centre=-1.5), driven(400, centre=1.5, gain=-1)


def weights(model):
    return model.to_arrays()["weights"]


def penalties(model, task):
    return model.learn(task, None)[1]["penalty"]


@pytest.mark.parametrize("method", PROTECTING)
def test_the_penalty_is_zero_at_the_anchor_and_positive_away_from_it(method):
    curve = penalties(taught(new_model(method=method, adaptation="none"), FIRST), SECOND)
    assert curve[0] == pytest.approx(0, abs=1e-7)
    assert min(curve[1:]) > 1e-6


@pytest.mark.parametrize("method", PROTECTING)
def test_strength_multiplies_the_weight(method):
    doubled = {"weight": 2 * METHODS[method]().default_weight}
    by_strength = weights(taught(new_model(method=method, strength=2), FIRST, SECOND))
    np.testing.assert_array_equal(
        by_strength, weights(taught(new_model(method=method, training=doubled), FIRST, SECOND))
    )
    assert (by_strength != weights(taught(new_model(method=method), FIRST, SECOND))).any()


@pytest.fixture(scope="module")
def unprotected():
    return error(taught(new_model(method="none", steps=100), FIRST, SECOND), FIRST[:100])


@pytest.mark.parametrize("method", PROTECTING)
def test_it_remembers_better_than_no_method_and_still_learns(method, unprotected):
    before = taught(new_model(method=method, steps=100), FIRST)
    after = taught(before, SECOND)
    assert error(after, FIRST[:100]) < 0.7 * unprotected
    assert error(after, SECOND[:100]) < 0.7 * error(before, SECOND[:100])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("adaptation", "memory"), [("forgetting", 0), ("ou", 3)])
def test_the_state_has_a_constant_form_and_survives_saving(method, adaptation, memory):
    def form(model):
        return {name: (values.shape, values.dtype) for name, values in model.to_arrays().items()}

    blank = new_model(step_days=HOUR, method=method, adaptation=adaptation, memory_windows=memory, steps=3)
    model = taught(blank, driven(rows=8, timed=True), driven(10**7, 100, timed=True))
    restored, last = blank.with_arrays(model.to_arrays()), driven(10**7 + 100, 40, timed=True)
    assert form(model) == form(blank)
    assert (model.raw_rows > 0) == (memory > 0) and model.raw_rows <= memory * 24
    np.testing.assert_equal(forecast(restored, last), forecast(model, last))
    np.testing.assert_equal(taught(restored, last).to_arrays(), taught(model, last).to_arrays())


def test_the_running_memory_protects_by_itself(unprotected):
    model = taught(new_model(method="none", steps=100, memory_windows=8), FIRST, SECOND)
    assert error(model, FIRST[:100]) < 0.7 * unprotected


def test_forecasts_under_vcl_carry_the_uncertainty_of_the_weights():
    model = taught(new_model(method="vcl", steps=50), FIRST)
    certain = model.with_arrays(model.to_arrays() | {"method.deviation": 0 * weights(model)})
    wide, narrow = (np.diff(forecast(each, FIRST[:60])[1]) for each in (model, certain))
    assert wide.mean() > 1.02 * narrow.mean()


class Anchored:
    default_weight = 100.0

    def blank(self, sizes):
        return {"tasks": np.zeros(1)}

    def learn(self, task, weights, state):
        strength = task.weight * state["tasks"].item()
        fit = task.fit(weights, lambda moved: strength * (moved - moved.new_tensor(weights)).square().sum())
        return Outcome(fit, {"tasks": state["tasks"] + 1})


def test_a_users_own_method():
    first = taught(DeepModel(settings_of(steps=40), 1, 0.0, Anchored()), FIRST)
    second = taught(first, SECOND)
    assert second.to_arrays()["method.tasks"] == 2
    free = taught(taught(DeepModel(settings_of(method="none", steps=40), 1, 0.0), FIRST), SECOND)
    assert abs(weights(second) - weights(first)).mean() < 0.1 * abs(weights(free) - weights(first)).mean()


def test_a_method_whose_state_grows_is_refused():
    class Growing(Anchored):
        def learn(self, task, weights, state):
            return Outcome(task.fit(weights), {"tasks": np.zeros(2)})

    with pytest.raises(InvalidInputError, match="'tasks'"):
        DeepModel(settings_of(), 1, 0.0, Growing()).learn(FIRST, None)
