"""From the user's units to the network's.

Weights, anchors and importances all live in scaled units, so a scaling is never adjusted. When a task lies far outside
it, such as after a change from kW to W, a new one starts at that task's first step. Earlier rows keep theirs, so what
the model predicts for them does not change.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.members.dssm.series import Series

SLOTS = 4
TOO_WIDE = 10.0  # root mean square of a task's scaled values
TOO_NARROW = 0.01
RANGE_IN_SPREADS = 8.0  # keeps a rare flag from scaling to a huge value
TARGET_LIMIT = 50.0
CONTROL_KNEE = 2.0  # beyond it a control grows as its square root
CONTROL_TOO_WIDE = 100.0  # a control that is far from its first values may be what tells the regimes apart
CONSTANT_SPREAD = 1e-12  # relative to the constant
SMALLEST_SPREAD = 1e-150
NEVER = np.iinfo(np.int64).max


class Scaling(NamedTuple):
    """Each array is [target + control]. A control that has never varied has an infinite spread, and no effect."""

    centre: Floats
    spread: Floats

    def targets(self, values: Floats) -> Floats:
        return self._scaled(values, slice(values.shape[-1]), TARGET_LIMIT).astype(np.float32, order="C")

    def controls(self, values: Floats) -> Floats:
        scaled = self._scaled(values, slice(len(self.centre) - values.shape[-1], None), CONTROL_TOO_WIDE)
        return np.asarray(scaled / np.sqrt(np.sqrt(1 + np.square(scaled / CONTROL_KNEE))), np.float32, order="C")

    def series(self, rows: Series) -> Series:
        return Series(rows.steps, rows.days, self.targets(rows.targets), self.controls(rows.controls))

    def restored(self, scaled: Floats) -> Floats:
        """Targets [..., target] in the user's units."""
        count = scaled.shape[-1]
        return self.centre[:count] + self.spread[:count] * scaled

    def _scaled(self, values: Floats, columns: slice, limit: float) -> Floats:
        scaled = (values - self.centre[columns]) / self.spread[columns]
        return np.asarray(np.minimum(np.maximum(scaled, -limit), limit))


def fitted(task: Series) -> tuple[Scaling, Floats]:
    """The task's own scaling, and its raw spreads: zero for a constant column and NaN for an empty one."""
    values = np.hstack([task.targets, task.controls])
    empty = np.isnan(values).all(axis=0)
    values[:, empty] = 0
    lowest = np.nanmin(values, axis=0)
    values -= lowest  # so that a constant's spread is exactly zero
    centre = lowest + np.nanmean(values, axis=0)
    spread = np.maximum(np.nanstd(values, axis=0), np.nanmax(values, axis=0) / RANGE_IN_SPREADS)
    usable = np.maximum(spread, np.maximum(abs(centre) * CONSTANT_SPREAD, SMALLEST_SPREAD))
    usable[(spread == 0) & (np.arange(len(spread)) >= task.targets.shape[1])] = np.inf
    return Scaling(centre, usable), np.where(empty, np.nan, spread)


class Scalings(NamedTuple):
    """The last few scalings, oldest first."""

    since: Ints  # [slot], the first step of each; NEVER for a free slot
    centres: Floats  # [slot, column]
    spreads: Floats

    @classmethod
    def blank(cls, columns: int) -> "Scalings":
        return cls(np.full(SLOTS, NEVER), np.zeros((SLOTS, columns)), np.ones((SLOTS, columns)))

    def at(self, step: int) -> Scaling:
        slot = max(0, int(np.searchsorted(self.since, step, side="right")) - 1)
        return Scaling(self.centres[slot].copy(), self.spreads[slot].copy())

    def covering(self, task: Series) -> "Scalings":
        """These scalings, with a new one if some column of the task needs it."""
        new, spread = fitted(task)
        first, used = int(task.steps[0]), self.since[self.since != NEVER]
        if len(used):
            old = self.at(first)
            distance = np.hypot(new.centre - old.centre, spread)
            is_target = np.arange(len(spread)) < task.targets.shape[1]
            too_wide = distance > np.where(is_target, TOO_WIDE, CONTROL_TOO_WIDE) * old.spread
            too_narrow = (spread > 0) & (spread < TOO_NARROW * old.spread)
            # A control that moves for the first time keeps its centre, so its old value still has no effect.
            woken = np.isinf(old.spread) & (distance > CONSTANT_SPREAD * abs(old.centre))
            new = Scaling(
                np.where(woken, old.centre, new.centre),
                np.where(woken, np.maximum(distance, np.nan_to_num(new.spread, posinf=0)), new.spread),
            )
            unfit = too_wide | too_narrow | woken
            if not unfit.any() or first <= used[-1]:  # a task learned out of order must not disturb later ones
                return self
            new = Scaling(np.where(unfit, new.centre, old.centre), np.where(unfit, new.spread, old.spread))
        full = len(used) == SLOTS
        since = np.roll(self.since, -full)
        centres, spreads = np.roll([self.centres, self.spreads], -full, axis=1)
        slot = len(used) - full
        since[slot], centres[slot], spreads[slot] = first, new.centre, new.spread
        return Scalings(since, centres, spreads)
