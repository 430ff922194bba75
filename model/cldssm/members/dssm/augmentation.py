"""Random shifts of whole training windows, which stop the network from learning what one task cannot show.

A task of some weeks holds one spell of weather, one level and one part of the year. Unshifted, the network tells
its windows apart by those and learns them by heart; shifted, it leaves the level to the filter.
"""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Arrays, Floats

SEASONAL_DAYS = 2.0  # a shorter task is about dynamics, which depend on the true levels
CYCLES_TO_TRUST = 1.4
SEASON_WEEKS = 3.0
LEVEL, CONTROL = 0.3, 0.3  # standard deviations, in scaled units


class Augmentation(NamedTuple):
    step_days: float = 0.0
    task_days: float = 0.0
    stream_days: float = 0.0  # of every task so far, this one included

    @property
    def seasonal(self) -> bool:
        return self.task_days >= SEASONAL_DAYS

    def apply(self, windows: Arrays, random: np.random.Generator) -> Arrays:
        def shifted(name: str, deviation: float) -> Floats:
            count, _, columns = windows[name].shape
            return np.asarray(windows[name] + deviation * random.standard_normal((count, 1, columns), np.float32))

        if not self.step_days:
            return windows
        changes = {"days": windows["days"] + self._days(len(windows["days"]), random)[:, None]}
        if self.seasonal:
            changes["controls"] = shifted("controls", CONTROL)
        if self.seasonal and self.step_days < 1:
            changes["targets"] = shifted("targets", LEVEL)
        return windows | changes

    def _days(self, count: int, random: np.random.Generator) -> Floats:
        """Scramble the phase of every cycle that the stream has not yet repeated."""
        if self.stream_days < CYCLES_TO_TRUST:
            return random.uniform(-7, 7, count)
        days = random.integers(-3, 4, count) * (self.stream_days < 7 * CYCLES_TO_TRUST)
        if self.step_days < 1:
            return np.add(days, 7 * random.normal(0, SEASON_WEEKS, count).round())
        return np.add(days, 7 * random.integers(-26, 26, count) * (self.stream_days < 365))
