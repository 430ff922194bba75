"""The kernels against plain torch, finite differences and the exact Kalman filter."""

import numpy as np
import pytest
import torch

from cldssm.compiled.simd import WIDTH
from cldssm.members.dssm.architecture import Architecture
from cldssm.members.dssm.block import new_tape
from cldssm.members.dssm.kernels import parts
from cldssm.members.dssm.kernels.filter import run_filter
from cldssm.members.dssm.kernels.live import NOISE_DRAWS
from cldssm.members.dssm.live import LiveNetwork
from cldssm.members.dssm.network import Network
from cldssm.members.dssm.passes import thread_pool
from cldssm.members.dssm.scaling import Scaling
from cldssm.members.dssm.series import Series
from cldssm.members.dssm.stages import noise_table
from cldssm.settings.network import ModelSettings, TrainingSettings
from tests.dssm.oracle import EagerNetwork

TRAINING = TrainingSettings(members=5)


def problem(count=11, dtype=np.float64, **model):
    """Odd sizes reach every ragged edge of the kernels' blocks."""
    random = np.random.default_rng(0)
    shape = Architecture(ModelSettings(shared=3, hidden=5, encoder=7, **model), 2, 3, step_days=1 / 24)
    weights = (shape.first_weights(random) + random.normal(0, 0.15, shape.size)).astype(dtype)
    targets = random.normal(size=(count, 19, 2)).astype(dtype)
    targets[random.random(targets.shape) < 0.2] = np.nan
    windows = {
        "days": random.integers(-9000, 20_000, (count, 1)) + np.arange(19) / 24,
        "controls": random.normal(size=(count, 19, 3)).astype(np.float32),
        "targets": targets,
        "context": random.integers(3, 13, count),
        "season": np.arange(count) % 3 < 2,
    }
    return shape, weights, windows


def value_and_gradient(network, weights, windows):
    leaf = torch.tensor(weights, requires_grad=True)
    value = network.log_likelihood(leaf, windows, seed=3)
    return value.detach().numpy(), torch.autograd.grad(value.sum(), leaf)[0].numpy()


@pytest.mark.parametrize("model", [{}, {"preset": "paper"}])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_and_gradients_match_plain_torch(model, dtype):
    shape, weights, windows = problem(dtype=dtype, **model)
    ours, theirs = (value_and_gradient(kind(shape, TRAINING), weights, windows) for kind in (Network, EagerNetwork))
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-4)
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-3, atol=1e-4 * abs(theirs[1]).max())


def test_the_gradient_passes_a_float64_check():
    shape, weights, windows = problem(count=2)
    network = Network(shape, TRAINING)
    leaf = torch.tensor(weights, requires_grad=True)
    numeric = np.empty(shape.size)
    for index, nudge in enumerate(1e-6 * torch.eye(shape.size, dtype=torch.float64)):
        above, below = (network.log_likelihood(leaf + sign * nudge, windows, 3).sum().item() for sign in (1, -1))
        numeric[index] = (above - below) / 2e-6
    np.testing.assert_allclose(value_and_gradient(network, weights, windows)[1], numeric, rtol=1e-5, atol=1e-7)


def test_each_window_has_its_own_gradient():
    shape, weights, windows = problem()
    leaf = torch.tensor(weights, requires_grad=True)
    values = EagerNetwork(shape, TRAINING).log_likelihood(leaf, windows, 3)
    expected = np.array([torch.autograd.grad(value, leaf, retain_graph=True)[0].numpy() for value in values])
    actual = Network(shape, TRAINING).likelihood_gradients(weights, windows, 3)
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


def test_the_number_of_threads_changes_nothing():
    shape, weights, windows = problem(count=37, dtype=np.float32)
    _, alone = value_and_gradient(Network(shape, TRAINING), weights, windows)
    with thread_pool(3) as mapper:
        np.testing.assert_array_equal(value_and_gradient(Network(shape, TRAINING, mapper), weights, windows)[1], alone)


def linear_model(members=8):
    """Without its matrices the transition is linear. Gives observations, and the exact filter's predictions of them."""
    shape = Architecture(ModelSettings(shared=1, localised=False, members=members), 2, 0, 0.0)
    weights = shape.resting_weights()
    shape.matrix(weights, parts.PROCESS_NOISE)[:] = -0.6
    rate, noise, blur = (shape.matrix(shape.constrained(weights)[0], part)[0] for part in range(3))
    observed = np.random.default_rng(1).normal(0, 0.2, (60, 2)).cumsum(axis=0)
    observed[20:24, 0] = np.nan
    mean, covariance, predictions = np.zeros(5), 0.09 * np.eye(5), np.empty((60, 2, 2))
    for t, row in enumerate(observed):
        mean, covariance = (1 - rate) * mean, np.outer(1 - rate, 1 - rate) * covariance + np.diag(noise**2)
        for j, emission in enumerate(np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]])):
            predictions[t, j] = emission @ mean, emission @ covariance @ emission + blur[j] ** 2
            if not np.isnan(row[j]):
                gain = covariance @ emission / predictions[t, j, 1]
                mean = mean + gain * (row[j] - emission @ mean)
                covariance = covariance - np.outer(gain, emission @ covariance)
    return shape, weights, observed, predictions


def test_the_ensemble_approaches_the_kalman_filter_as_the_root_of_its_size():
    shape, weights, observed, exact = linear_model()
    lanes = np.float32(observed[..., None].repeat(WIDTH, axis=2))
    inputs = np.zeros((60, shape.drives, WIDTH), np.float32), np.nan_to_num(lanes), np.float32(~np.isnan(lanes))
    sizes, errors = [16, 64, 256], []
    for members in sizes:
        first = 0.3 * noise_table(members, shape.latent, False)[:, : shape.latent]
        tape = new_tape(shape, first, *inputs, np.random.default_rng(0).permutation(np.arange(5, NOISE_DRAWS, 5))[:60])
        run_filter(shape.constrained(weights)[0], shape.layout, tape)
        errors.append([(tape.mean - exact[..., :1]).std(), np.log(tape.variance / exact[..., 1:]).std()])
    np.testing.assert_allclose(np.polyfit(np.log(sizes), np.log(errors), 1)[0], -0.5, atol=0.1)
    assert max(errors[-1]) < 0.07


def test_the_live_filter_is_close_to_the_kalman_filter():
    shape, weights, observed, exact = linear_model(members=256)
    network, rows = LiveNetwork(shape, weights, 0), Series(np.arange(60), np.zeros(60), observed, np.zeros((60, 0)))
    for end in (22, 40, 59):
        state = network.start(rows[:end], 8, Scaling(np.zeros(2), np.ones(2)))
        mean, variance = network.moments(state, end, rows.days[:1], rows.controls[:1])
        np.testing.assert_allclose(mean[0], exact[end, :, 0], atol=0.06)
        np.testing.assert_allclose(variance[0], exact[end, :, 1], rtol=0.2)


def test_the_live_network_is_the_one_that_was_trained():
    """With almost no process noise and many members, both ensembles give the same forecast."""
    shape, weights, windows = problem(count=1, dtype=np.float32, members=256)
    shape.matrix(weights, parts.PROCESS_NOISE)[:] = -3
    shape.matrix(weights, parts.OBSERVATION_NOISE)[:] = 1
    windows["context"][:] = 10
    scaling = Scaling(np.zeros(5), np.ones(5))
    scaled = windows | {"controls": scaling.controls(windows["controls"])}
    trained = Network(shape, TrainingSettings(members=128)).predict(weights, scaled, 0).mean[0, 10:].numpy()
    rows = Series(np.arange(19), windows["days"][0], windows["targets"][0], windows["controls"][0])
    network = LiveNetwork(shape, weights, 0)
    state = network.start(rows[:10], 8, scaling)
    live, _ = network.moments(state, 10, rows.days[10:], rows.controls[10:])
    np.testing.assert_allclose(live, trained, atol=0.1 * trained.std())
