"""The linear correction that learns between closes."""

from dataclasses import replace

import numpy as np
import pytest

from cldssm.members.dssm.kernels.correction import LARGEST_ERROR, RETENTION, Correction, track_correction
from cldssm.members.dssm.stages import noise_table
from tests.dssm.streams import HOUR, driven, follow, new_model, taught


@pytest.fixture(scope="module")
def model():
    return taught(new_model(step_days=HOUR, steps=100), driven(rows=600, timed=True))


def error_after(model, rows):
    """The error on the last day, once the rows before it were tracked."""
    state, last_day = model.start(rows[:1], 1), rows[-24:]
    follow(model, state, rows[1:-24])
    return abs(model.project(state, last_day.days, last_day.controls) - last_day.targets).mean()


def test_a_new_daily_shape_and_response_are_followed_without_a_close(model):
    rows = driven(600, 24 * 15, timed=True)
    change = 0.5 * np.cos(4 * np.pi * rows.days)[:, None] + 0.4 * rows.controls
    assert error_after(model, replace(rows, targets=rows.targets + change)) < 0.4 * abs(change).mean()


def test_a_spike_leaves_little_trace(model):
    rows = driven(600, 24 * 15, timed=True)
    clean = error_after(model, rows)
    rows.targets[24 * 4] = 40
    assert error_after(model, rows) < clean + 0.03


def test_it_is_the_textbook_kalman_filter():
    """With a network of zeros, whose free run stays at zero. One row is missing, and one is wild."""
    random, count, size = np.random.default_rng(0), 300, 5
    inputs = random.normal(0, 0.4, (count, size, 8)).astype(np.float32)
    values = inputs[..., 0] @ random.normal(size=(size, 1)) + random.normal(0, 0.1, (count, 1))
    values[50], values[100] = np.nan, 30
    shape = new_model()._shape
    state = Correction(
        *(np.zeros(s, np.float32) for s in [(1, shape.latent, 8), (1, size), (size, size), (1, size, 8)])
    )
    network = np.zeros(shape.size, np.float32), shape.layout, shape.reach, noise_table(1, shape.latent, True)
    given = np.zeros((count, shape.drives, 8), np.float32), inputs, np.ones((count, 8), bool)
    space, out = np.zeros((1, shape.transition_drives, 8), np.float32), np.zeros((count, 1, 8), np.float32)
    track_correction(network, state, given, space, values.copy(), out)

    mean, covariance, expected = np.zeros(size), np.eye(size), []
    for x, value in zip(inputs[..., 0], values[:, 0], strict=True):
        expected.append(x @ mean)
        if not np.isnan(value):
            gain = covariance @ x / (1 + x @ covariance @ x)
            mean = RETENTION * (mean + gain * np.clip(value - x @ mean, -LARGEST_ERROR, LARGEST_ERROR))
            covariance = RETENTION**2 * (covariance - np.outer(gain, x @ covariance))
            covariance += (1 - RETENTION**2) * np.eye(size)
    np.testing.assert_allclose(out[:, 0, 0], expected, atol=1e-3)
