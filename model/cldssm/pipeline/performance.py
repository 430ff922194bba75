"""How well a stream's own recent trials did."""

from typing import Any

from cldssm.combiner.calibration import COUNT, COVERED, ERROR, NAIVE_ERROR, SCORES
from cldssm.combiner.evidence import CHECKS_A_BAND, SHORT
from cldssm.combiner.evidence import COUNT as CHECKED
from cldssm.members.filters.cycles import KIND, UNUSED
from cldssm.members.filters.offer import CANDIDATES
from cldssm.pipeline.model import Model
from cldssm.pipeline.state import State

FILTERS = "filters"


def performance(model: Model, state: State) -> dict[str, list[dict[str, Any]]]:
    """By target, a line for each band of leads. The figures are those of a forecast without given controls."""
    ends = model.setup.checks.leads[CHECKS_A_BAND - 1 :: CHECKS_A_BAND].tolist()
    spans = list(zip([1, *(end + 1 for end in ends)], ends, strict=False))
    baseline = "last value" if model.cycles.table[0, KIND] == UNUSED else "seasonal naive"
    cards, units = state.record.cards[:, -1].tolist(), state.guard.unit.tolist()
    return {
        name: [
            {"first_step": first, "last_step": last, "baseline": baseline} | _figures(model, card, units[target])
            for card, (first, last) in zip(cards[target], spans, strict=True)
        ]
        for target, name in enumerate(model.settings.targets)
    }


def shares(model: Model, state: State) -> dict[str, float]:
    """Each well-scored member's mean weight, in the target and the mode where that is largest."""
    cards, modes = state.record.cards.sum(axis=2), model.setup.modes
    weights = (cards[..., SCORES:] / cards[..., COUNT, None].clip(1)).max(axis=(0, 1))
    checks = state.record.sums[:, 0, CHECKED, CANDIDATES::modes].max(axis=0)
    return {name: float(weights[k]) for k, name in enumerate(model.names) if checks[k] > SHORT}


def _figures(model: Model, card: list[float], unit: float) -> dict[str, Any]:
    count = card[COUNT]
    weights = {name: card[SCORES + k] / max(count, 1) for k, name in enumerate(model.names) if name in model.members}
    return {
        "forecasts": round(count / CHECKS_A_BAND, 1),
        "error": unit * card[ERROR] / count if count else None,
        "skill": 1 - card[ERROR] / card[NAIVE_ERROR] if card[NAIVE_ERROR] > 0 else None,
        "coverage": card[COVERED] / count if count else None,
        "weights": {FILTERS: max(1 - sum(weights.values()), 0.0)} | weights,
    }
