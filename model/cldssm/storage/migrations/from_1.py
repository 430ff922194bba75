"""Format 1 had a hand-weighted blend, whose place the bank of filters and the combiner have taken.

The network, the regressions, the cycles and the screen carry over as they are. The bank starts from the old levels,
errors and profiles. What format 1 did not have starts blank, as does the evidence, which described the old blend.
"""

from typing import Any

import numpy as np

from cldssm import trees
from cldssm.arrays import Arrays, Floats
from cldssm.members.filters import state as s
from cldssm.members.filters.cycles import BINS, BY_DATE, FIRST_BIN, KIND, LENGTH
from cldssm.pipeline.model import Model
from cldssm.pipeline.state import State
from cldssm.settings import Settings
from cldssm.time.durations import DAY, Duration
from cldssm.time.grid import Grid

MOVED = {
    "network": "learned.network",
    "periods": "periods",
    "past": "past",
    "state.counters": "state.counters",
    "state.guard": "state.guard",
    "state.trace": "state.trace",
    "state.lanes.clock": "state.lanes.clock",
    "state.members.network": "state.members.network",
    "state.members.plain": "state.members.regression.weights",
    "state.members.driven": "state.members.regression with controls.weights",
    "state.members.controls": "state.members.regression with controls.controls",
}
SEEN, LEVEL, MISS, SPREAD = range(4)  # of the old baselines' levels
OLD_ORDER = 12
USUAL_ERROR = 1  # of the old blend's volatility
MARCH_1970 = 59  # the day on which the new yearly bins begin


def migrate(header: dict[str, Any], old: Arrays) -> tuple[dict[str, Any], Arrays]:
    settings = header["settings"]
    if settings["country"] in ("GB", "UK"):  # now it needs a region, and most of its people live in this one
        settings = settings | {"country": "GB-ENG"}
    step = header["grid"]["step"]
    model = Model.untrained(Settings(**settings), Grid(**header["grid"] | {"step": step and Duration(*step)}))
    model = model.reconfigured(periods=trees.refilled(model.setup.periods, old, "periods"))
    state = model.blank_state()
    for lattice, name in ((state.bank.lattice, "baselines"), (state.estimates.lattice, "estimates")):
        lattice[:, :, :OLD_ORDER] = old[f"state.members.{name}.lattice"]
    _seed_bank(model, state, old)
    _seed_estimates(model, state, old)
    learned = {name: member.to_arrays() for name, member in model.members.items() if name != "network"}
    for name, tuning in zip(("regression", "regression with controls"), old["tuning"], strict=True):
        learned[name] = {"tuning": tuning}
    new = trees.flattened({"learned": learned, "state": state})
    for before, after in MOVED.items():
        new |= {
            after + name[len(before) :]: array for name, array in old.items() if f"{name}.".startswith(f"{before}.")
        }
    new["state.guard.ranges"] = np.pad(old["state.guard.ranges"], ((0, 0), (0, 2)))
    return header | {"settings": settings, "members": model.names}, new


def _seed_bank(model: Model, state: State, old: Arrays) -> None:
    baselines, (traits, plain, quantiles, _, seasonal, bins, _) = (
        trees.under(old, "state.members.baselines"),
        state.bank,
    )
    for target in np.flatnonzero(~np.isnan(baselines["last"])):
        last, levels = baselines["last"][target], baselines["levels"][target]
        seen, level, _, spread = levels[0, : SPREAD + 1]
        error = old["state.given.mood.volatility"][target, USUAL_ERROR]
        unit = max(spread, error, 1e-9 * abs(level), 1e-120)
        traits[target, [s.SEEN, s.LAST_STEP, s.ANCHOR, s.UNIT]] = seen, old["state.lanes.clock"][0], level, unit
        traits[target, [s.MOVE, s.AUTOREGRESSION_ERROR]], traits[target, s.NEGATIVE] = (
            error,
            old["state.guard.floor"][target] < 0,
        )
        recency = 1 / s.LEVEL_STEPS
        plain[target, [s.LEVEL, s.ROBUST, s.TREND]] = level + recency * (last - level)
        errors = [s.LEVEL_ERROR, s.ROBUST_ERROR, s.TREND_ERROR, s.TREND_LATELY]
        plain[target, errors], plain[target, s.CHANGE] = (
            max(0.8 * spread, error) * (1 - recency) + 1.4 * error * recency,
            1.4 * error,
        )
        quantiles[target] = level + spread * 3 * (s.QUANTILE_LEVELS - 0.5)
        state.one_step.volatility[target, :-1] = seen, error, error, error
        for cycle in np.flatnonzero(model.setup.periods.length >= 2).tolist():
            quick, slow = (_rebinned(model, old, cycle, baselines[kind][target]) for kind in ("quick", "slow"))
            own = bins[target, int(model.cycles.table[cycle, FIRST_BIN]) :][: len(quick)]
            visits = levels[cycle, SEEN] / model.cycles.table[cycle, LENGTH]
            slow = slow + levels[cycle, LEVEL]
            own[:, : s.FACTOR], own[:, s.FACTOR : s.DEVIATION] = (
                ((slow - level) / unit)[:, None],
                (slow / unit)[:, None],
            )
            own[:, s.QUICK], own[:, s.MEDIUM] = (quick - level) / unit, ((quick + slow) / 2 - level) / unit
            own[:, s.DEVIATION], own[:, s.COUNT] = levels[cycle, MISS] / unit, min(max(np.floor(visits), 1), 1000)
            own[np.isnan(slow)] = 0
            filters = seasonal[target, cycle]
            filters[[s.ERROR, s.LATELY, s.ADDED_ERROR, s.SCALED_ERROR, s.SMOOTHED_ERROR]] = levels[cycle, MISS]
            filters[s.CORRECTED_BASE] = level
            filters[s.TOTALS, : s.LAST_MISS] = (
                max(levels[cycle, SEEN] - len(quick), 0),
                (level**2 + spread**2) / unit**2,
                level,
            )


def _seed_estimates(model: Model, state: State, old: Arrays) -> None:
    estimates = trees.under(old, "state.members.estimates")
    state.estimates.levels[:, :2] = estimates["levels"][:, 0, :MISS]
    for control, profile in enumerate(estimates["slow"] if model.setup.periods.length[0] >= 2 else ()):
        rebinned = _rebinned(model, old, 0, profile)
        state.estimates.profiles[control, : len(rebinned)] = rebinned


def _rebinned(model: Model, old: Arrays, cycle: int, profiles: Floats) -> Floats:
    """A cycle's old profile at the middle of each new bin."""
    first, end = old["periods.first_bin"][cycle : cycle + 2]
    length, count = model.cycles.table[cycle, [LENGTH, BINS]]
    phases = (np.arange(count) + 0.5) / count
    if model.cycles.table[cycle, KIND] == BY_DATE:
        phases = (
            (np.arange(count) + 0.5 + MARCH_1970 - model.grid.anchor // DAY) / length % 1
        )  # the old began at step 0
    return np.asarray(profiles[first + (phases * min(round(length), end - first)).astype(int)])
