"""When the open task closes by itself. The answer depends on the rows, not on how they were batched."""

import numpy as np

from cldssm import limits
from cldssm.arrays import Ints
from cldssm.rows.log import RowLog
from cldssm.settings import Settings
from cldssm.time.durations import YEAR_DAYS, Duration
from cldssm.time.grid import Grid, from_local, to_local
from cldssm.time.inference import FIRST_MONDAY

TASK_DAYS = 90
FIRST_TASK_STEPS = 1024
FEWEST_STEPS = 256  # or three years, where that is fewer
MOST_STEPS = 8192
UNTIMED_STEPS = 4096
OPEN_TAIL_STEPS = 32  # without `lateness`; at most an eighth of a task
STEPS_AFTER_DRIFT = 128  # enough of the new regime to learn from


def due_boundary(log: RowLog, grid: Grid, settings: Settings, drift_step: int | None) -> int | None:
    """The last key of a task that should close now, if there is one."""
    keys = log.open_rows.keys
    limit = min(limits.MAX_TASK_ROWS, limits.MAX_TASK_VALUES // len(settings.columns))
    if len(keys) < limits.MIN_TASK_ROWS:
        return None
    size = _task_steps(grid, closed_rows=log.past.rows + len(log.rows) - len(keys))
    tail = _tail_steps(grid, settings, size)
    if settings.auto_close:
        first, last = grid.steps_of(keys[[0, -1]]).tolist()
        ends = []
        if settings.close_every and grid.step:
            ends.append(_scheduled_end(int(keys[limits.MIN_TASK_ROWS - 1]), grid, settings.close_every))
        elif len(keys) >= size and last - first >= size + tail - 1:
            ends.append(_end_by_size(keys, grid, size, first))
        if drift_step is not None and drift_step >= first and log.closed_through is not None:
            ends.append(drift_step + STEPS_AFTER_DRIFT)
        for end in sorted(end for end in ends if end + tail <= last):
            if limits.MIN_TASK_ROWS <= (count := _rows_through(keys, grid, end)) <= limit:
                return int(keys[count - 1])
    if len(keys) < limit:
        return None
    last = int(grid.steps_of(keys[limit - 1 : limit])[0])
    count = max(_rows_through(keys, grid, last - max(tail, 1)), limit // 2)
    return int(keys[count - 1])


def _task_steps(grid: Grid, closed_rows: int) -> int:
    """Tasks start small, so that a model comes soon, and double up to their full size."""
    full = UNTIMED_STEPS
    if grid.step:
        fewest = max(min(FEWEST_STEPS, 3 * YEAR_DAYS / grid.step_days), limits.MIN_TASK_ROWS)
        full = round(min(max(TASK_DAYS / grid.step_days, fewest), MOST_STEPS))
    return min(full, max(FIRST_TASK_STEPS, closed_rows))


def _tail_steps(grid: Grid, settings: Settings, size: int) -> int:
    if settings.lateness and grid.step:
        return -(-Duration.parse(settings.lateness).length // grid.step.length)
    return min(OPEN_TAIL_STEPS, size // 8)


def _end_by_size(keys: Ints, grid: Grid, size: int, first: int) -> int:
    """A task needs both `size` rows and `size` steps, so neither gaps nor bursts close it early."""
    return max(first + size - 1, int(grid.steps_of(keys[size - 1 : size])[0]))


def _scheduled_end(key: int, grid: Grid, close_every: str) -> int:
    """The last step of the period that holds `key`. Periods start at round local times."""
    period = Duration.parse(close_every)
    schedule = Grid(period, 0 if period.months else FIRST_MONDAY, nearest=False)
    step = grid.steps_of(np.array([key]))
    following = schedule.keys_of(schedule.steps_of(to_local(grid.keys_of(step), grid.timezone)) + 1)
    boundary = from_local(following, grid.timezone)
    end = grid.steps_of(boundary)
    return max(int(end[0] - (grid.keys_of(end)[0] >= boundary[0])), int(step[0]))


def _rows_through(keys: Ints, grid: Grid, step: int) -> int:
    return int(grid.steps_of(keys).searchsorted(step, "right"))
