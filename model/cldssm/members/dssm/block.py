"""The whole model on a block of eight windows, forwards and backwards. The last axis of an array is the window."""

from dataclasses import dataclass

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.compiled.simd import empty, zeros
from cldssm.members.dssm.architecture import Architecture
from cldssm.members.dssm.kernels.encoder import encode_adjoint
from cldssm.members.dssm.kernels.filter import PADDING, Adjoints, Tape, filter_adjoint, run_filter
from cldssm.members.dssm.kernels.recognition import recognise_adjoint
from cldssm.members.dssm.stages import (
    FIRST_DEVIATION,
    RECOGNITION_ROWS,
    Encoding,
    Recognition,
    encode,
    noise_table,
    positive_slope,
    recognise,
)


def new_tape(
    shape: Architecture, first: Floats, drives: Floats, observed: Floats, present: Floats, draws: Ints
) -> Tape:
    """A tape that starts from the ensemble `first` [member, latent]."""
    steps, members, dtype = len(drives), len(first), drives.dtype
    states = empty((steps + 1) * members, shape.latent, dtype=dtype)
    states[:members] = first
    noise = noise_table(members, shape.latent, False, dtype)
    sizes = [
        (steps * members, shape.settings.hidden + PADDING),
        (steps * shape.targets, members),
        (len(observed) * shape.targets, shape.reach.shape[1]),
        (steps, shape.targets),
        (steps, shape.targets),
    ]
    outputs = (empty(*size, dtype=dtype) for size in sizes)
    return Tape(drives, observed, present, noise, draws, shape.reach, states, *outputs)


def new_adjoints(tape: Tape, d_mean: Floats, d_variance: Floats) -> Adjoints:
    members, latent, hidden = len(tape.noise), tape.states.shape[1], tape.hidden.shape[1]
    sizes = [tape.drives.shape[:2], tape.observed.shape[:2], (members, latent), (members, latent), (members, hidden)]
    blanks = (zeros(*size, dtype=tape.drives.dtype) for size in [*sizes, (1, members), (1, tape.reach.shape[1])])
    return Adjoints(np.ascontiguousarray(d_mean), np.ascontiguousarray(d_variance), *blanks)


@dataclass(frozen=True)
class Block:
    """A forward pass, with everything that its one backward pass needs."""

    shape: Architecture
    weights: Floats  # constrained
    encoding: Encoding
    start: Recognition
    first_noise: Floats
    tape: Tape

    @classmethod
    def run(
        cls, shape: Architecture, weights: Floats, inputs: tuple[Floats, ...], members: int, draws: Ints
    ) -> "Block":
        """`inputs` is days [step, window], controls [step, window, control], season, and the assimilated targets.

        `draws` [step + 1] picks the noise of the first ensemble and of each step.
        """
        days, controls, season, targets = inputs
        encoding = encode(shape, weights, days, controls, season)
        missing = np.isnan(targets)
        present = np.ascontiguousarray(~missing, weights.dtype)
        observed = (targets - encoding.offset[: len(targets)]) / encoding.scale[: len(targets)]
        observed = np.ascontiguousarray(np.where(missing, 0, observed), weights.dtype)
        start = recognise(shape, weights, observed, present)
        noise = noise_table(members, shape.latent, False, weights.dtype)[:, draws[0] : draws[0] + shape.latent]
        tape = new_tape(shape, start.mean + start.deviation * noise, encoding.drives, observed, present, draws[1:])
        run_filter(weights, shape.layout, tape)
        return cls(shape, weights, encoding, start, noise, tape)

    def outputs(self) -> tuple[Floats, Floats, Floats]:
        """The predictive mean and variance [step, target], and KL(q(z0 | x) || N(0, I))."""
        _, _, offset, scale = self.encoding
        _, mean, deviation = self.start
        divergence = (0.5 * (mean**2 + deviation**2 - 1) - np.log(deviation)).sum(axis=0)
        return offset + scale * self.tape.mean, scale**2 * self.tape.variance, divergence

    def gradient(self, d_mean: Floats, d_variance: Floats, d_divergence: Floats) -> Floats:
        """Each window's gradient [weight], given the adjoints of the outputs."""
        shape, tape, scale = self.shape, self.tape, self.encoding.scale
        gradient = zeros(shape.size, dtype=self.weights.dtype)
        d = new_adjoints(tape, d_mean * scale, d_variance * scale**2)
        filter_adjoint(self.weights, shape.layout, tape, d, gradient)
        self._recognition_adjoint(d, d_divergence, gradient)
        if shape.settings.modulated:
            d_offset, d_scale = d.drives[:, shape.transition_drives : -shape.targets], d.drives[:, -shape.targets :]
            d_offset[:], d_scale[:] = d_mean, d_mean * tape.mean + 2 * d_variance * scale * tape.variance
            seen = slice(len(tape.observed))
            d_targets = d.observed * tape.present / scale[seen]
            d_offset[seen] -= d_targets
            d_scale[seen] -= d_targets * tape.observed
            d_scale *= positive_slope(scale)
        d_layers = zeros(len(d.drives), 2 * shape.settings.encoder, dtype=gradient.dtype)
        encode_adjoint(self.weights, shape.layout, self.encoding.layers, d.drives, d_layers, gradient)
        return gradient

    def _recognition_adjoint(self, d: Adjoints, d_divergence: Floats, gradient: Floats) -> None:
        layers, mean, deviation = self.start
        d_mean = d.state.sum(axis=0) + d_divergence * mean
        d_deviation = (d.state * self.first_noise).sum(axis=0) + d_divergence * (deviation - 1 / deviation)
        d_raw = d_deviation * FIRST_DEVIATION * positive_slope(deviation / FIRST_DEVIATION)
        d_inputs, d_units = (np.zeros_like(layer) for layer in layers)
        adjoints = d_inputs, d_units, np.concatenate([d_mean, d_raw])[None]
        recognise_adjoint(self.weights, self.shape.layout, layers, adjoints, gradient)
        d.observed[:RECOGNITION_ROWS] += d_inputs[: len(d.observed), : self.shape.targets]
