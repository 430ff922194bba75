"""The stages around the filter that training and live streams share. The last axis of an array is the lane."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cldssm.arrays import Floats
from cldssm.compiled.simd import empty, zeros
from cldssm.members.dssm.architecture import RECOGNITION_UNITS, Architecture
from cldssm.members.dssm.kernels import encoder, recognition
from cldssm.members.dssm.kernels.live import NOISE_DRAWS

RECOGNITION_ROWS = 8
FIRST_DEVIATION = 0.3


def positive(raw: Floats) -> Floats:
    """A smooth ramp that is 1 at zero, and needs only operations that round the same way everywhere."""
    ramp = np.sqrt(raw * raw + 1) + abs(raw)
    return np.where(raw < 0, 1 / ramp, ramp)


def positive_slope(value: Floats) -> Floats:
    """The derivative of `positive`, from its value."""
    return 2 * value * value / (1 + value * value)


class Encoding(NamedTuple):
    layers: tuple[Floats, Floats, Floats]  # the features and both hidden layers
    drives: Floats  # [row, drive]
    offset: Floats  # [row, target]: x = offset + scale (H z + noise)
    scale: Floats


def encode(
    shape: Architecture, weights: Floats, days: Floats, controls: Floats, season: Floats | None = None
) -> Encoding:
    """Encode days [row, lane] and scaled controls [row, lane, control]. `season` [lane] is 0 to hide the season."""
    widths = shape.features, shape.settings.encoder, shape.settings.encoder, shape.drives
    features, first, second, drives = (empty(len(days), width, dtype=weights.dtype) for width in widths)
    days, controls = np.array(days, np.float64, order="C"), np.array(controls, np.float32, order="C")
    encoder.write_features(features, days, controls, shape.calendar)
    if season is not None:
        features[:, shape.features - shape.calendar[-1] :] *= season
    encoder.encode(weights, shape.layout, features, first, second, drives)
    emission = drives[:, shape.transition_drives :] * shape.settings.modulated
    offset, scale = emission[:, : shape.targets], positive(emission[:, shape.targets :])
    return Encoding((features, first, second), drives, offset, scale)


class Recognition(NamedTuple):
    """q(z0 | x), a diagonal Gaussian."""

    layers: tuple[Floats, Floats]  # the inputs and the hidden units
    mean: Floats  # [latent]
    deviation: Floats


def recognise(shape: Architecture, weights: Floats, observed: Floats, present: Floats) -> Recognition:
    """Read the first rows of `observed` [row, target], which is zero where `present` is."""
    count, dtype = min(RECOGNITION_ROWS, len(observed)), weights.dtype
    inputs = zeros(RECOGNITION_ROWS, 1 + 2 * shape.targets, dtype=dtype)
    inputs[:, -1] = 1
    inputs[:count, : shape.targets], inputs[:count, shape.targets : -1] = observed[:count], present[:count]
    units, out = zeros(RECOGNITION_ROWS + 1, RECOGNITION_UNITS, dtype=dtype), zeros(1, 2 * shape.latent, dtype=dtype)
    recognition.recognise(weights, shape.layout, inputs, units, out)
    return Recognition((inputs, units), out[0, : shape.latent], FIRST_DEVIATION * positive(out[0, shape.latent :]))


@lru_cache(maxsize=32)
def noise_table(rows: int, latent: int, pooled: bool, dtype: Any = np.float32) -> Floats:
    """Normal draws [row of members, draw] with exactly zero mean and unit variance over the members.

    A step takes `latent` consecutive draws from a random place, which costs nothing. A pooled table, whose lanes are
    members too, ends with a row of zeros for the forecasts that have no noise.
    """
    table = zeros(rows + pooled, NOISE_DRAWS + latent, dtype=dtype)
    draws = np.random.RandomState(0).standard_normal(table[:rows].shape)  # this generator's stream never changes
    members = (0, 2) if pooled else 0
    draws -= draws.mean(axis=members, keepdims=True)
    table[:rows] = draws / draws.std(axis=members, ddof=1, keepdims=True)
    return table
