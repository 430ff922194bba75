"""A diagonal Gaussian over the weights, and the two ways in which it returns to the prior (Kurle et al.)."""

from typing import NamedTuple

from cldssm.arrays import Floats


class Gaussian(NamedTuple):
    mean: Floats
    precision: Floats


def forget(posterior: Gaussian, prior: Gaussian, retention: float) -> Gaussian:
    """Bayesian forgetting: q' is proportional to prior^(1 - retention) * q^retention."""
    kept, restored = retention * posterior.precision, (1 - retention) * prior.precision
    return Gaussian((kept * posterior.mean + restored * prior.mean) / (kept + restored), kept + restored)


def diffuse(posterior: Gaussian, prior: Gaussian, retention: float) -> Gaussian:
    """The Ornstein-Uhlenbeck process: m' = a m + (1 - a) m0 and v' = a² v + (1 - a²) v0, where a is `retention`."""
    variance = retention**2 / posterior.precision + (1 - retention**2) / prior.precision
    return Gaussian(retention * posterior.mean + (1 - retention) * prior.mean, 1 / variance)
