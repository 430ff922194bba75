"""The methods on linear regression, where every answer is known in closed form."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from cldssm.continual import METHODS, Sizes, Task
from cldssm.continual.adaptation import Adaptation
from cldssm.continual.factors import choose_memory, gaussian_factors
from cldssm.continual.gaussian import Gaussian, diffuse, forget
from cldssm.continual.memory import Memory
from cldssm.continual.optimiser import Adam, Fit
from cldssm.continual.supervised import Supervised, Table
from cldssm.continual.vcl import VariationalBayes

PRIOR = Gaussian(np.zeros(1, np.float32), np.ones(1, np.float32))
ZERO, ONE = np.zeros(1, np.float32), np.ones(1, np.float32)


def regression(inputs, labels, steps=300, **options):
    """label = w · input + unit noise"""
    with torch.random.fork_rng():
        model = Supervised(torch.nn.Linear(1, 1, bias=False), lambda out, label: -0.5 * (out[:, 0] - label) ** 2)
    table = Table({"input": np.float32(inputs)[:, None], "label": np.float32(labels)})
    return Task(model, table, PRIOR, Adam(steps, 0.05), 64, np.random.default_rng(0), **options)


def test_the_fisher_squares_each_examples_gradient():
    task = regression([1, 1], [3, -3])  # the gradients ±3 cancel in the mean
    assert METHODS["ewc"]().importance(task, ZERO, Fit(ZERO, ZERO, {})) == pytest.approx(9)


def test_mas_takes_the_absolute_value_before_the_mean():
    class Opposed:
        def output_gradients(self, weights, examples, seed):
            return np.array([[2.0], [-2.0]])

    task, fit = regression([1, 3], [0, 0]), Fit(ONE, ZERO, {})
    assert METHODS["mas"]().importance(task, ZERO, fit) == pytest.approx(10)  # the mean of 2 w x²
    assert METHODS["mas"]().importance(replace(task, model=Opposed()), ZERO, fit) == pytest.approx(2)


def test_the_path_integral_is_the_fall_in_the_loss_without_the_penalty():
    fit = regression([1], [2]).fit(ZERO, lambda weights: 0.5 * weights.square().sum())
    assert fit.weights == pytest.approx(1, abs=0.01)
    assert fit.path == pytest.approx(2 - 0.5, abs=0.06)  # with the penalty it would be 1


def test_si_gives_no_negative_importance():
    task = regression([1], [0])
    fit = task.fit(ZERO, lambda weights: (weights - 1).square().sum())
    assert fit.path < 0
    assert METHODS["si"]().importance(task, ZERO, fit) == 0


def test_forgetting_is_the_decay_of_online_ewc():
    task = regression([1, 1], [3, -3], adaptation=Adaptation("forgetting", 0.25))
    outcome = METHODS["ewc"]().learn(task, ZERO, {"importance": 100 * ONE})
    assert outcome.state["importance"] == pytest.approx(0.25 * 100 + 2 * 9, rel=1e-3)


@pytest.mark.parametrize("memory_size", [0, 5])
def test_online_variational_bayes_finds_the_exact_posterior(memory_size):
    random, method = np.random.default_rng(0), VariationalBayes(temperature=1)
    inputs = random.normal(size=(2, 200))
    labels = 0.5 * inputs + random.normal(size=(2, 200))
    weights, state, options = ZERO, method.blank(Sizes(1)), {"memory_size": memory_size}
    for rows in zip(inputs, labels, strict=True):
        (fit, state, _), options["memory"] = regression(*rows, steps=600, **options).learn(method, weights, state)
        weights = fit.weights
    precision = 1 + np.square(inputs).sum()
    assert weights == pytest.approx((inputs * labels).sum() / precision, abs=0.015)
    assert state["deviation"] == pytest.approx(precision**-0.5, rel=0.15)


def test_a_gaussian_likelihood_leaves_no_residual_and_divides_out():
    inputs, labels, mean = np.array([1, 2, 3]), np.array([1, 1, -2]), (1 + 2 - 6) / 15
    task, posterior = regression(inputs, labels, memory_size=3), Gaussian(np.float32([mean]), np.float32([15]))
    factors = gaussian_factors(task, task.candidates(), posterior, seed=0)
    slopes = inputs * (labels - mean * inputs)
    np.testing.assert_allclose(factors.slope[:, 0], slopes, rtol=1e-4)
    np.testing.assert_allclose(factors.precision[:, 0], slopes**2 + inputs**4 / 15, rtol=1e-4)
    np.testing.assert_allclose(factors.score, 0, atol=1e-4)
    rest, _ = choose_memory(task, posterior, PRIOR)
    np.testing.assert_allclose(rest, PRIOR, atol=1e-3)


def test_the_memory_keeps_the_examples_that_are_least_gaussian():
    task = regression([1, 1, 1, 1], [30, 0.1, -30, -0.1], memory_size=2)
    task = replace(task, model=replace(task.model, likelihood=lambda out, label: -(out[:, 0] - label).abs()))
    _, kept = choose_memory(task, Gaussian(ZERO, ONE), PRIOR)
    assert (abs(kept.examples["label"]) < 1).all()  # only these have their kink where the posterior is


def test_a_faded_memory_counts_for_less():
    memory = Memory.of(regression([1], [3]).data.examples).faded(0.5)
    assert regression([1], [0], memory=memory).fit(ZERO).weights == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("adapt", "expected"), [(forget, (1.8, 5)), (diffuse, (1, 9 / 7))])
def test_adaptation_follows_its_equations_and_composes_over_time(adapt, expected):
    posterior = Gaussian(2 * ONE, 9 * ONE)
    half = adapt(posterior, PRIOR, 0.5)
    np.testing.assert_allclose(np.ravel(half), expected, rtol=1e-6)
    np.testing.assert_allclose(adapt(half, PRIOR, 0.4), adapt(posterior, PRIOR, 0.2), rtol=1e-6)
    np.testing.assert_allclose(adapt(posterior, PRIOR, 0), PRIOR)


def test_an_outage_does_not_erase_a_model():
    assert Adaptation.after("forgetting", 100, observed=300).retention == 0.125
    assert Adaptation.after("forgetting", 100, observed=0, unobserved=1e9).retention == 0.5
    assert Adaptation.after("none", 100, observed=300).retention == 1


def test_divergence_is_reported():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        regression([1], [np.nan]).fit(ZERO)
