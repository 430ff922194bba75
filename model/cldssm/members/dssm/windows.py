"""Cut a task into windows.

Windows are a dict of arrays: `days` [window, step], scaled `controls` [window, step, control], scaled `targets`
[window, step, target] with NaN where missing, and `context` [window], the number of steps that are assimilated.
The steps after those are only scored. `rows` [window] counts the steps that are not padding. An optional `season`
[window] is false where the network is not to see the time of year.
"""

import copy

import numpy as np

from cldssm.arrays import Arrays, Ints
from cldssm.continual.sequences import Alteration
from cldssm.members.dssm.augmentation import Augmentation
from cldssm.members.dssm.series import Series

NO_AUGMENTATION = Augmentation()


class Windows:
    """The windows of one scaled task. None spans a gap: past the end of its stretch of rows, a window is missing."""

    def __init__(self, task: Series, context: int, tail: int, augmentation: Augmentation = NO_AUGMENTATION) -> None:
        self._alterations: list[Alteration] = [augmentation.apply]
        self.task, self.full_context, self.full_length = task, context, context + tail
        edges = np.concatenate([[0], np.flatnonzero(np.diff(task.steps) != 1) + 1, [len(task)]])
        lengths = np.diff(edges)
        shrink = min(1.0, max(2, lengths.max() // 2) / (context + tail))
        self.context = max(1, int(context * shrink))
        self.length = self.context + int(np.ceil(tail * shrink))
        self._ends = np.repeat(edges[1:], lengths)
        rows = np.arange(len(task))
        # A window may hang over the end, or the newest rows would hardly ever be scored.
        fits = rows + self.context + (self.length - self.context) // 4 <= self._ends
        self._starts = np.flatnonzero(fits | np.isin(rows, edges))
        self._disjoint = np.flatnonzero((rows - np.repeat(edges[:-1], lengths)) % self.length == 0)

    @property
    def observations(self) -> int:
        return self.task.targets.size

    @property
    def example_size(self) -> int:
        return int(self.length * self.task.targets.shape[1])

    def draw(self, count: int, random: np.random.Generator) -> Arrays:
        """One random window from each of `count` equal spans, which steadies the gradient."""
        places = (np.arange(count) + random.random(count)) / count
        windows = self._cut(self._starts[(places * len(self._starts)).astype(int)])
        for alter in self._alterations:
            windows = alter(windows, random)
        return windows

    def altered(self, alteration: Alteration) -> "Windows":
        """A copy whose drawn windows also pass through `alteration`."""
        other = copy.copy(self)
        other._alterations = [*self._alterations, alteration]
        return other

    def disjoint(self) -> Arrays:
        """Windows that cover the task once, padded to the full length so that those of all tasks fit one memory."""
        return self._cut(self._disjoint, self.full_length)

    def spread(self, count: int) -> Arrays:
        """At most `count` fixed windows, evenly spaced."""
        return self._cut(np.unique(self._starts[np.linspace(0, len(self._starts) - 1, count).astype(int)]))

    def _cut(self, starts: Ints, length: int | None = None) -> Arrays:
        wanted = starts[:, None] + np.arange(length or self.length)
        ends = np.minimum(self._ends[starts], starts + self.length)[:, None]
        rows = np.minimum(wanted, ends - 1)
        targets = self.task.targets.take(rows, axis=0)
        targets[wanted >= ends] = np.nan
        return {
            "days": self.task.days.take(rows),
            "controls": self.task.controls.take(rows, axis=0),
            "targets": targets,
            "context": np.full(len(starts), self.context),
            "rows": ends[:, 0] - starts,
        }


def blank_windows(count: int, length: int, controls: int, targets: int) -> Arrays:
    return {
        "days": np.zeros((count, length)),
        "controls": np.zeros((count, length, controls), np.float32),
        "targets": np.full((count, length, targets), np.nan, np.float32),
        "context": np.ones(count, np.int64),
        "rows": np.zeros(count, np.int64),
    }
