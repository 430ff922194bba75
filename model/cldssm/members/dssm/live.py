"""The trained network on a live stream: no torch and no BLAS, so any split of the rows gives the same bits."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.compiled.simd import WIDTH, empty
from cldssm.members.dssm.architecture import Architecture
from cldssm.members.dssm.kernels import live as kernels
from cldssm.members.dssm.kernels import parts
from cldssm.members.dssm.kernels.correction import Correction, track_correction, write_inputs
from cldssm.members.dssm.scaling import Scaling
from cldssm.members.dssm.series import Series
from cldssm.members.dssm.stages import RECOGNITION_ROWS, Encoding, encode, noise_table, recognise

CHUNK_VECTORS = 128  # of each of the encoder's units, so that its layers stay in the cache


class NetworkState(NamedTuple):
    ensemble: Floats  # [member / 8, latent, 8]
    lanes: Floats  # [lane / 8, latent, 8], the forecasts that run beside the ensemble
    centre: Floats  # the scaling that was in force at the start
    spread: Floats
    correction: Correction

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.centre, self.spread)


def blank_state(shape: Architecture, lanes: int, scaling: Scaling) -> NetworkState:
    groups = shape.settings.members // WIDTH, max(1, -(-lanes // WIDTH))
    ensemble, forecasts = (np.zeros((count, shape.latent, WIDTH), np.float32) for count in groups)
    inputs, targets = shape.correction_inputs, shape.targets
    sizes = (1, shape.latent, WIDTH), (targets, inputs), (inputs, inputs), (groups[1] * targets, inputs, WIDTH)
    return NetworkState(ensemble, forecasts, *scaling, Correction(*(np.zeros(size, np.float32) for size in sizes)))


class LiveNetwork:
    """One set of weights, ready for the kernels."""

    def __init__(self, shape: Architecture, weights: Floats, seed: int) -> None:
        self._shape, self._seed = shape, seed
        self._weights, _ = shape.constrained(weights)
        self._noise = noise_table(shape.settings.members // WIDTH, shape.latent, True)
        self._model = self._weights, shape.layout, shape.reach, self._noise

    def start(self, context: Series, lanes: int, scaling: Scaling) -> NetworkState:
        """A context only sets the ensemble. It is too short to tell the correction more than a level."""
        state, head = blank_state(self._shape, lanes, scaling), context[:RECOGNITION_ROWS]
        _, offset, scale = self._encode_steps(state, head.days, head.controls)
        observed = ((scaling.targets(head.targets) - offset) / scale)[..., None]
        _, mean, deviation = recognise(self._shape, self._weights, np.nan_to_num(observed), ~np.isnan(observed))
        state.ensemble[:] = mean + deviation * self._noise[:-1, : self._shape.latent]
        controls, restart = context.controls[:, None], np.zeros((len(context), 1), bool)
        self.track(state, context.steps, context.days, context.targets, controls, restart, correct=False)
        state.lanes[:] = state.correction.free_run[:] = self._mean(state)
        return state

    def track(
        self,
        state: NetworkState,
        steps: Ints,
        days: Floats,
        targets: Floats,
        controls: Floats,
        restart: Flags,
        correct: bool = True,
    ) -> Floats:
        count, lanes = restart.shape
        if spare := len(state.lanes) * WIDTH - lanes:
            controls, restart = np.pad(controls, ((0, 0), (0, spare), (0, 0))), np.pad(restart, ((0, 0), (0, spare)))
        result = np.empty((count, lanes, self._shape.targets))
        chunk = max(1, CHUNK_VECTORS // len(state.lanes))
        for first in range(0, count, chunk):
            rows = slice(first, first + chunk)
            series = Series(steps[rows], days[rows], targets[rows], controls[rows])
            result[rows] = self._track_chunk(state, state.scaling.series(series), restart[rows], correct)[:, :lanes]
        return result

    def project(self, state: NetworkState, days: Floats, controls: Floats) -> Floats:
        drives, offset, scale = self._encode_steps(state, days, controls)
        paths = self._roll_out(self._mean(state), self._noise[-1:], 0, drives, len(days))
        return state.scaling.restored(offset + scale * paths[:, 0, :, 0])

    def moments(self, state: NetworkState, first_step: int, days: Floats, controls: Floats) -> tuple[Floats, Floats]:
        """The ensemble forecast's mean and variance [step, target], in scaled units."""
        drives, offset, scale = self._encode_steps(state, days, controls)
        paths = self._roll_out(state.ensemble.copy(), self._noise, first_step, drives, len(days))
        members = paths.swapaxes(1, 2).reshape(len(days), self._shape.targets, -1)
        noise = self._shape.matrix(self._weights, parts.OBSERVATION_NOISE)
        return offset + scale * members.mean(axis=-1), scale**2 * (members.var(axis=-1, ddof=1) + noise**2)

    def _track_chunk(self, state: NetworkState, rows: Series, restart: Flags, correct: bool) -> Floats:
        groups, shape = len(state.lanes), self._shape
        days = rows.days.repeat(groups * WIDTH).reshape(-1, WIDTH)
        encoding = encode(shape, self._weights, days, rows.controls.reshape(len(days), WIDTH, shape.controls))
        observed = (rows.targets - encoding.offset[::groups, :, 0]) / encoding.scale[::groups, :, 0]
        steps, restart = np.array(rows.steps, np.int64), np.array(restart, bool, order="C")
        out = np.empty((len(days), shape.targets, WIDTH), np.float32)
        corrections, scratch = np.zeros_like(out), self._scratch(state.lanes)
        if correct and shape.correction_inputs:
            given = encoding.drives, self._correction_inputs(encoding), restart
            track_correction(self._model, state.correction, given, scratch[0], observed, corrections)
        inputs = self._seed, steps, encoding.drives, observed, restart
        kernels.track(self._model, (state.ensemble, state.lanes), inputs, scratch, out)
        predicted = (encoding.offset + encoding.scale * (out + corrections)).swapaxes(1, 2)
        return state.scaling.restored(predicted.reshape(len(rows), groups * WIDTH, shape.targets))

    def _encode_steps(self, state: NetworkState, days: Floats, controls: Floats) -> tuple[Floats, Floats, Floats]:
        """Drives with consecutive steps in the lanes, and the corrected offset and the scale [step, target]."""
        count, shape = len(days), self._shape
        rows = np.minimum(np.arange(count + -count % WIDTH), count - 1).reshape(-1, WIDTH)
        encoding = encode(shape, self._weights, days.take(rows), state.scaling.controls(controls).take(rows, axis=0))
        _, drives, offset, scale = encoding
        if shape.correction_inputs:
            inputs = self._correction_inputs(encoding)
            offset = offset + scale * np.einsum("ji,ril->rjl", state.correction.weights, inputs)
        offset, scale = (values.swapaxes(1, 2).reshape(-1, shape.targets)[:count] for values in (offset, scale))
        return drives, offset, scale

    def _correction_inputs(self, encoding: Encoding) -> Floats:
        features, _, units = encoding.layers
        inputs = empty(len(features), self._shape.correction_inputs)
        write_inputs(features, units, inputs)
        return inputs

    def _roll_out(self, members: Floats, noise: Floats, first_step: int, drives: Floats, count: int) -> Floats:
        """H z as [step, group, target, lane]."""
        out = np.empty((count * len(members), self._shape.targets, WIDTH), np.float32)
        inputs = self._seed, int(first_step), drives
        kernels.roll_out((*self._model[:3], noise), members, inputs, self._scratch(members), out)
        return out.reshape(count, len(members), self._shape.targets, WIDTH)

    def _scratch(self, members: Floats) -> tuple[Floats, Floats]:
        rows, width = max(len(members), len(self._noise)), self._shape.transition_drives
        return empty(rows, width), empty(kernels.SCRATCH_ROWS, max(rows, width))

    def _mean(self, state: NetworkState) -> Floats:
        """The ensemble's mean in every lane of one group."""
        mean = state.ensemble.mean(axis=(0, 2), keepdims=True, dtype=float)
        return np.array(mean.repeat(WIDTH, axis=2), np.float32)
