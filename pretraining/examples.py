"""Run series through the kernels that serve, and keep what the combiner would be told at some origins."""

import numpy as np

from cldssm.arrays import Arrays, Floats, Ints
from cldssm.combiner import evidence as e
from cldssm.combiner import network as n
from cldssm.combiner.trials import member_columns
from cldssm.compiled.jit import kernel
from cldssm.members.filters.offer import CANDIDATES, CENTRE, FIRST_KNOT, FLOOR, SCALE
from cldssm.pipeline.model import Model
from cldssm.pipeline.prediction import briefed, completed
from cldssm.pipeline.state import State

LARGEST = 3e4  # units, so that half precision holds it


def example(model: Model, state: State, controls: Floats, truth: Floats, leads: Ints, blind: bool = False) -> Arrays:
    """The fields of `Examples` for one origin. `controls` and `truth` follow it, and `leads` count from 0."""
    assert state.last_step is not None
    moments = model.calendar.moments(state.last_step + 1 + np.arange(leads.max() + 1))
    known = controls[: len(moments.steps)] * (np.nan if blind else 1)
    offers, told = briefed(model, state, moments, completed(model, state, moments, known))
    frame, blocks, columns = offers.frames[0, 0], *np.divmod(leads, offers.leads.shape[-1])
    offered, context = offers.leads[0, 0, blocks, :, columns], told.contexts[0, blocks, :, columns]
    reference, unit = context[:, e.REFERENCE, None], context[:, e.UNIT, None]

    def measured(values: Floats) -> Floats:
        return np.asarray(((values - reference) / unit).clip(-LARGEST, LARGEST))

    mode, modes = (model.setup.modes - 1) * blind, model.setup.modes
    findings, trunk = told.findings[0], _trunk_inputs(offers.features[0, 0], told.findings[0], modes, mode)
    distances = measured(np.hstack([offered[:, :CANDIDATES], told.members[0, blocks, :, columns]]))
    floor, value = measured(frame[FLOOR]), (truth[leads, None] / state.guard.unit[0] - frame[CENTRE]) / frame[SCALE]
    heights = [2 * height / (1 + abs(height)) for height in (-floor, -floor / 10)]
    # The loss is in the size of the reference's errors so far, which does not depend on the outcome.
    usual = np.exp(context[:, e.FIRST_USUAL + e.USUAL]) + 0.4
    return {
        "trunk": trunk,
        "findings": np.dstack([findings[..., :CANDIDATES], findings[..., CANDIDATES + mode :: modes]]).reshape(
            -1, distances.shape[1]
        ),
        "inputs": np.hstack([offered[:, CANDIDATES:], context[:, e.FIRST_USUAL : e.FIRST_BAND], *heights]),
        "distances": np.nan_to_num(distances),
        "absent": np.isnan(distances),
        "bands": context[:, e.FIRST_BAND :],
        "past": measured(frame[FIRST_KNOT:]),
        "floor": floor[:, 0],
        "truth": np.nan_to_num(measured(value)[:, 0]),
        "weight": ~np.isnan(value[:, 0]) * unit[:, 0] / np.sqrt(usual * usual.mean()),
        "origin": np.column_stack(
            [frame[CENTRE] + frame[SCALE] * reference.astype(float), frame[SCALE] * unit.astype(float)]
        )
        * state.guard.unit[0],
    }


@kernel
def _trunk_inputs(features: Floats, findings: Floats, modes: int, mode: int) -> Floats:
    inputs, places = np.empty(n.TRUNK_INPUTS, np.float32), np.empty((findings.shape[2] - CANDIDATES) // modes, np.int64)
    member_columns(modes, mode, places)
    n.gather_trunk(features, findings, places, inputs)
    return inputs
