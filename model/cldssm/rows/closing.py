"""When the open task closes by itself. Where tasks end depends on the rows, not on how they were batched."""

from typing import NamedTuple

import numpy as np

from cldssm import limits
from cldssm.arrays import Ints
from cldssm.rows.batch import Rows
from cldssm.rows.holds import Holds, in_force
from cldssm.rows.inference import step_request
from cldssm.rows.log import RowLog
from cldssm.settings import Settings
from cldssm.time.calendar_periods import later_period_start
from cldssm.time.durations import YEAR_DAYS, Duration
from cldssm.time.grid import Grid

TASK_DAYS = 90
FIRST_TASK_STEPS = 1024
FEWEST_STEPS = 256  # or three years, where that is fewer
MOST_STEPS = 8192
UNTIMED_STEPS = 4096
OPEN_TAIL_STEPS = 32  # without `lateness`; at most an eighth of a task
STEPS_AFTER_DRIFT = 128  # enough of the new regime to learn from


class Circumstances(NamedTuple):
    """What bears on a close besides the rows."""

    now: int | None
    holds: Holds
    drift_step: int | None
    step_is_guessed: bool  # the first close would fix it


class Closing:
    """The rules for automatic closes, for one grid and one set of settings."""

    def __init__(self, grid: Grid, settings: Settings) -> None:
        self.grid, self._settings = grid, settings
        self._most_rows = min(limits.MAX_TASK_ROWS, limits.MAX_TASK_VALUES // len(settings.columns))
        self._period = Duration.parse(settings.close_every) if settings.close_every and grid.step else None
        self._full_size = _full_size(grid)
        self.tail = _tail_steps(grid, settings, self._full_size)
        self.tail_time = self.tail * grid.step.length if grid.step else 0
        self._closed_drift: int | None = None  # known to lie in a closed task, so not looked at for every row

    def boundaries(self, log: RowLog, circumstances: Circumstances) -> list[int]:
        """The last keys of the tasks that should close now."""
        waiting = len(log.rows) - (log.rows.through(log.boundaries[-1]) if log.boundaries else 0)
        closed = log.past.rows + len(log.rows) - waiting
        drifted = circumstances.drift_step is not None and circumstances.drift_step != self._closed_drift
        if waiting < min(self._size(closed), self._most_rows) and not self._period and not drifted:
            return []
        if drifted and circumstances.drift_step <= self.grid.steps_of(np.array([log.closed_through]))[0]:
            self._closed_drift = circumstances.drift_step
        ends, rows = [], log.open_rows
        while count := self._due(rows, closed, log.origin, circumstances) or self._forced(rows.keys):
            ends.append(int(rows.keys[count - 1]))
            rows, closed = rows[count:], closed + count
        return ends

    def _size(self, closed_rows: int) -> int:
        """Tasks start small, so that a model comes soon, and double up to their full size."""
        return min(self._full_size, max(FIRST_TASK_STEPS, closed_rows))

    def _due(self, rows: Rows, closed_rows: int, origin: int | None, circumstances: Circumstances) -> int:
        """How many of the open rows make a task that is both due and safe to close."""
        keys, size = rows.keys, self._size(closed_rows)
        if not self._settings.auto_close or origin is None or len(keys) < limits.MIN_TASK_ROWS:
            return 0
        marks = [origin, *(hold.key for hold in in_force(circumstances.holds, origin))]
        marks += [circumstances.now] if circumstances.now is not None and self.grid.step else []
        first, last = self.grid.steps_of(np.array([keys[0], min(marks)])).tolist()
        ends = self._ends(keys, size, first, circumstances.drift_step)
        if not ends or ends[0] + self.tail > last:
            return 0
        if circumstances.step_is_guessed and not closed_rows and step_request(keys, self.grid):
            return 0
        last = min(last, self._slowest_column(rows, origin, size))
        counts = (self.grid.count_through(keys, end) for end in ends if end + self.tail <= last)
        return next((count for count in counts if limits.MIN_TASK_ROWS <= count <= self._most_rows), 0)

    def _ends(self, keys: Ints, size: int, first: int, drift_step: int | None) -> list[int]:
        """The steps at which the task could end, in order."""
        ends = []
        if self._period:
            ends.append(_scheduled_end(int(keys[limits.MIN_TASK_ROWS - 1]), self.grid, self._period))
        elif len(keys) >= size:  # it needs both `size` rows and `size` steps, so neither gaps nor bursts end it early
            ends.append(max(first + size - 1, int(self.grid.steps_of(keys[size - 1 : size])[0])))
        if drift_step is not None and drift_step >= first:
            ends.append(drift_step + STEPS_AFTER_DRIFT)
        return sorted(ends)

    def _slowest_column(self, rows: Rows, origin: int, size: int) -> int:
        """The step that every column has reached. One that lags by more than a task counts as stopped."""
        recent = rows[max(rows.through(origin) - size, 0) :]
        present = ~np.isnan(recent.values[::-1])
        reached = recent.keys[::-1][present.argmax(axis=0)[present.any(axis=0)]]
        return int(self.grid.steps_of(np.array([reached.min(initial=origin)]))[0])

    def _forced(self, keys: Ints) -> int:
        """At the limit on open rows a task closes, safe or not."""
        if len(keys) < self._most_rows:
            return 0
        last = int(self.grid.steps_of(keys[self._most_rows - 1 : self._most_rows])[0])
        return max(self.grid.count_through(keys, last - self.tail), self._most_rows // 2)


def _full_size(grid: Grid) -> int:
    if not grid.step:
        return UNTIMED_STEPS
    fewest = max(min(FEWEST_STEPS, 3 * YEAR_DAYS / grid.step_days), limits.MIN_TASK_ROWS)
    return round(min(max(TASK_DAYS / grid.step_days, fewest), MOST_STEPS))


def _tail_steps(grid: Grid, settings: Settings, size: int) -> int:
    if settings.lateness and grid.step:
        return -(-Duration.parse(settings.lateness).length // grid.step.length)
    return min(OPEN_TAIL_STEPS, size // 8)


def _scheduled_end(key: int, grid: Grid, period: Duration) -> int:
    """The last step of the period that holds `key`. Periods start at round local times."""
    step = grid.steps_of(np.array([key]))
    boundary = later_period_start(grid.keys_of(step), period, grid.timezone)
    end = grid.steps_of(boundary)
    return max(int(end[0] - (grid.keys_of(end)[0] >= boundary[0])), int(step[0]))
