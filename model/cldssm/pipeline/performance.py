"""How well a stream's own recent forecasts did."""

from typing import Any

import numpy as np

from cldssm.combiner.bands import band_ends
from cldssm.combiner.state import BASELINE_ERROR, COUNT, COVERED, ERROR, Blend
from cldssm.members.filters.baselines import FIRST_PROFILE
from cldssm.pipeline.members import DRIVEN, FIRST_BASELINE, NAMES, NETWORK, PLAIN
from cldssm.pipeline.model import Model, State


def performance(model: Model, state: State) -> dict[str, list[dict[str, Any]]]:
    """By target, a line for each band of leads. The figures are those of a forecast without given controls."""
    blend = state.estimated if model.members.modes > 1 else state.given
    ends = band_ends(model.members.reach).tolist()
    spans = list(zip([1, *(end + 1 for end in ends)], ends, strict=False))
    return {
        name: [
            {"first_step": first, "last_step": last}
            | _figures(blend, target, band, float(state.guard.unit[target]))
            | {"weights": _weights(model, blend, target, band)}
            for band, (first, last) in enumerate(spans)
        ]
        for target, name in enumerate(model.settings.targets)
    }


def _figures(blend: Blend, target: int, band: int, unit: float) -> dict[str, float | None]:
    card = blend.record.card[target, band].tolist()
    scored = card[COUNT] > 0
    return {
        "forecasts": round(card[COUNT], 1),
        "error": unit * card[ERROR] / card[COUNT] if scored else None,
        "skill": 1 - card[ERROR] / card[BASELINE_ERROR] if card[BASELINE_ERROR] > 0 else None,
        "coverage": card[COVERED] / card[COUNT] if scored else None,
    }


def _weights(model: Model, blend: Blend, target: int, band: int) -> dict[str, float]:
    """An absent member's weight goes to the structural filter, so it is reported there."""
    weights, profiles = blend.record.weights[target, band].copy(), FIRST_BASELINE + FIRST_PROFILE
    present = np.ones(len(NAMES), bool)
    present[DRIVEN], present[NETWORK] = len(model.members.knowable) > 0, model.members.network.trained
    present[profiles:] = np.repeat(model.members.periods.length > 0, 2)
    weights[PLAIN] += weights[~present].sum()
    weights[~present] = 0
    named = {NAMES[member]: float(weights[member]) for member in range(profiles) if present[member]}
    return named | {"seasonal profiles": float(weights[profiles:].sum())}
