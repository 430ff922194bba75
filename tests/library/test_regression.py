"""The regression's packed, single-precision kernel against the textbook Kalman filter."""

import numpy as np
import pytest

from cldssm.members.regression import kalman


def textbook_predictions(features, decay, variance, noise, values):
    move = np.diag(decay)
    move[0, 1] = decay[0]
    mean, covariance, predictions = np.eye(len(decay))[0] * values[0], np.diag(variance), []
    for row, value in zip(features, values, strict=True):
        mean, covariance = move @ mean, move @ covariance @ move.T + np.diag(noise)
        predictions.append(row @ mean)
        if not np.isnan(value):
            gain = covariance @ row / (row @ covariance @ row + 1)
            mean, covariance = mean + gain * (value - row @ mean), covariance - np.outer(gain, row @ covariance)
    return np.array(predictions)


@pytest.mark.parametrize("size", [8, 24])
def test_it_equals_the_kalman_filter_until_errors_are_down_weighted(size):
    random, rows = np.random.default_rng(size), kalman.SETTLING_ROWS + 3
    features, values = random.normal(size=(rows, size)).astype(np.float32), random.normal(5, 2, rows)
    features[:, :2], values[[4, 9]] = (1, 0), np.nan
    decay, variance, noise = random.uniform([[0.7], [0.5], [0.01]], [[1], [3], [0.2]], (3, size))
    terms = np.array([np.arange(size), np.zeros(size)], np.uint32)
    predicted = kalman.track(
        kalman.Regression.blank(1, size, 1),
        kalman.Dynamics(terms, size, decay[None], variance[None], noise[None]),
        kalman.Signals(features, np.zeros((rows, 1, 1, 0), np.float32), np.zeros((rows, 1, 0), np.float32)),
        np.ones((rows, 1), np.int64),
        np.zeros(2, np.int64),
        np.zeros(rows, np.int64),
        values[:, None].copy(),
    )
    expected = textbook_predictions(features, decay, variance, noise, values)
    np.testing.assert_allclose(predicted[1:, 0, 0], expected[1:], atol=1e-3)
