"""The encoder of controls and calendar, which runs once per step, outside the loop over members."""

import math

from cldssm.arrays import Floats, Ints
from cldssm.compiled.jit import helper, kernel
from cldssm.compiled.simd import WIDTH, Tile, columns, magnitude, part, tile, transpose, where_positive
from cldssm.members.dssm.kernels.layers import add_weight_gradient, clear, multiply, rectify
from cldssm.members.dssm.kernels.parts import ENCODER_BIAS, ENCODER_DIRECT, ENCODER_IN, ENCODER_MIDDLE, ENCODER_OUT

YEAR_DAYS = 365.2425
SEASON_HEIGHT = 3.0


@kernel
def write_features(features: Floats, days: Floats, controls: Floats, calendar: tuple[int, int, int, int]) -> None:
    """Fill [row, feature, lane] with 1, the controls [row, lane, control] and the calendar of days [row, lane]."""
    daily, weekdays, yearly, seasons = calendar
    day = 1 + controls.shape[2]
    week = day + 2 * daily
    year = week + weekdays
    for row in range(len(features)):
        for lane in range(WIDTH):
            features[row, 0, lane] = 1
            for control in range(controls.shape[2]):
                features[row, 1 + control, lane] = controls[row, lane, control]
            time = days[row, lane]
            if daily:
                features[row, day, lane] = time - math.floor(time)
            if weekdays:
                features[row, week, lane] = math.floor(time) - 7 * math.floor((math.floor(time) + 0.5) / 7)
            if yearly or seasons:
                features[row, year, lane] = time / YEAR_DAYS - math.floor(time / YEAR_DAYS)
    _expand_harmonics(columns(tile(features), day, 2 * daily))
    _expand_bumps(columns(tile(features), week, weekdays), 1.0, 1.0)
    _expand_harmonics(columns(tile(features), year, 2 * yearly))
    _expand_bumps(columns(tile(features), year, seasons), float(seasons), SEASON_HEIGHT)


@helper
def _expand_harmonics(out: Tile) -> None:
    """Replace the phase in the first column with the sines and cosines of its multiples."""
    for row in range(out.rows if out.columns else 0):
        x = (out[row, 0] - 0.5) * (math.pi / 4)  # an eighth of the angle, for which a short series is enough
        sine = x * (1 - x * x * (1 / 6 - x * x * (1 / 120)))
        cosine = 1 - x * x * (1 / 2 - x * x * (1 / 24 - x * x * (1 / 720)))
        for _ in range(3):
            sine, cosine = 2 * sine * cosine, cosine * cosine - sine * sine
        s, c = sine, cosine
        for k in range(out.columns // 2):
            out[row, 2 * k], out[row, 2 * k + 1] = s, c
            s, c = s * cosine + c * sine, c * cosine - s * sine


@helper
def _expand_bumps(out: Tile, unit: float, height: float) -> None:
    """Replace a place on a circle with triangles around each whole number: one flag, if the place is whole."""
    half = out.columns / 2
    for row in range(out.rows if out.columns else 0):
        place = unit * out[row, 0]
        for k in range(out.columns):
            nearness = 1 - half + magnitude(half - magnitude(place - k))
            out[row, k] = height * where_positive(nearness, nearness)


@kernel
def encode(weights: Floats, layout: Ints, features: Floats, first: Floats, second: Floats, drives: Floats) -> None:
    """Two ReLU layers beside a linear path. Every array is [row, unit, lane]."""
    inputs, lower, upper, out = tile(features), tile(first), tile(second), tile(drives)
    direct = part(weights, layout, ENCODER_DIRECT)
    clear(lower)
    clear(upper)
    clear(out)
    multiply(lower, lower, inputs, part(weights, layout, ENCODER_IN))
    rectify(lower, lower)
    multiply(upper, upper, columns(inputs, 0, 1), part(weights, layout, ENCODER_BIAS))
    multiply(upper, upper, lower, part(weights, layout, ENCODER_MIDDLE))
    rectify(upper, upper)
    multiply(out, out, columns(inputs, 0, direct.rows), direct)
    multiply(out, out, upper, part(weights, layout, ENCODER_OUT))


@kernel
def encode_adjoint(
    weights: Floats, layout: Ints, tape: tuple[Floats, ...], d_drives: Floats, d_layers: Floats, gradient: Floats
) -> None:
    """Add to `gradient` [weight, lane]. `tape` is (features, first, second); `d_layers` is zeros as wide as both."""
    inputs, lower, upper, d_out = tile(tape[0]), tile(tape[1]), tile(tape[2]), tile(d_drives)
    d_lower, d_upper = columns(tile(d_layers), 0, lower.columns), columns(tile(d_layers), lower.columns, upper.columns)
    d_direct = part(gradient, layout, ENCODER_DIRECT)
    add_weight_gradient(d_direct, columns(inputs, 0, d_direct.rows), d_out)
    add_weight_gradient(part(gradient, layout, ENCODER_OUT), upper, d_out)
    multiply(d_upper, d_upper, d_out, transpose(part(weights, layout, ENCODER_OUT)))
    rectify(d_upper, upper)
    add_weight_gradient(part(gradient, layout, ENCODER_BIAS), columns(inputs, 0, 1), d_upper)
    add_weight_gradient(part(gradient, layout, ENCODER_MIDDLE), lower, d_upper)
    multiply(d_lower, d_lower, d_upper, transpose(part(weights, layout, ENCODER_MIDDLE)))
    rectify(d_lower, lower)
    add_weight_gradient(part(gradient, layout, ENCODER_IN), inputs, d_lower)
