"""The targets as they really went, one value a step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.time.grid import Grid


@dataclass(frozen=True)
class Observed:
    grid: Grid
    steps: Ints  # ascending, and without the steps that have no value
    values: Floats  # (step, target)
    is_counter: Flags  # (target)

    def at(self, steps: Ints) -> Floats:
        """(*steps.shape, target), with NaN where there is no row."""
        places = np.minimum(self.steps.searchsorted(steps), len(self.steps) - 1)
        return np.where((self.steps[places] == steps)[..., None], self.values[places], np.nan)

    def latest(self, steps: Ints) -> Floats:
        """(step, target): each target's last value up to these steps, which are not before the first. Else zero."""
        return self._carried_forward[self.steps.searchsorted(steps, "right") - 1]

    def through(self, step: int) -> "Observed":
        count = self.steps.searchsorted(step, "right")
        return Observed(self.grid, self.steps[:count], self.values[:count], self.is_counter)

    @cached_property
    def scale(self) -> Floats:
        """Each target's standard deviation, or its size where it is constant, or else 1."""
        values = np.ma.masked_invalid(self.values)
        varies, size = (values.max(axis=0) > values.min(axis=0)).filled(False), abs(values).max(axis=0).filled(0)
        return np.where(varies, values.std(axis=0).filled(0), np.where(size > 0, size, 1.0))

    @cached_property
    def _carried_forward(self) -> Floats:
        places = np.maximum.accumulate(np.where(np.isnan(self.values), 0, np.arange(len(self.steps))[:, None]))
        return np.nan_to_num(np.take_along_axis(self.values, places, axis=0))
