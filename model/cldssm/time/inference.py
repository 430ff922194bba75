"""Find the grid that a stream's first times lie on."""

import numpy as np

from cldssm.arrays import Ints
from cldssm.rows.batch import Rows
from cldssm.settings import Settings
from cldssm.time.durations import DAY, HOUR, MINUTE, MONTH, SECOND, Duration
from cldssm.time.grid import MONTH_END, Grid, follows_local_clock, month_of, month_start, to_local

SAMPLE_ROWS = 256  # later rows never move the grid
PHASE_ROWS = 16
SPACING_QUANTILE = 0.3  # below the median, so that absent rows do not pass for a longer step
JITTER = 0.25  # of a step
ROUNDING = 0.05  # how far from a round step a jittering mean may lie
FIRST_MONDAY = 4 * DAY
ROUND_STEPS = np.array(
    [unit * count for unit in (1000, SECOND, MINUTE) for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
    + [1000 * count for count in (25, 40, 50, 100, 200, 250, 500)]
    + [HOUR * count for count in (1, 2, 3, 4, 6, 8, 12, 24, 48, 168, 336)]
)


def infer_grid(first_task: Rows, settings: Settings) -> Grid:
    if not (first_task.timed and len(first_task)):
        return Grid()
    keys = first_task.keys[:SAMPLE_ROWS]
    local = to_local(keys, settings.timezone)
    if settings.step is None and len(keys) == 1:
        return Grid(anchor=int(keys[0]))
    step = Duration.parse(settings.step) if settings.step else _infer_step(keys, local)
    if step.months:
        return _monthly_grid(step, local, settings.timezone)
    times = local if follows_local_clock(step) else keys
    offset = int(local[0] - times[0])
    bin_start = int(times[0] - (times[0] + offset - FIRST_MONDAY) % step.micros)
    if not _one_reading_a_step(times, step.micros):
        return Grid(step, bin_start, nearest=False, timezone=settings.timezone)
    return Grid(step, _phase(times[:PHASE_ROWS], step.micros, bin_start), timezone=settings.timezone)


def _usual_spacing(times: Ints) -> int:
    spacings = np.sort(np.diff(times))
    return int(spacings[int(SPACING_QUANTILE * (len(spacings) - 1))])


def _infer_step(keys: Ints, local: Ints) -> Duration:
    usual, spacings = _usual_spacing(keys), np.diff(keys)
    single = spacings[np.abs(spacings - usual) <= JITTER * usual]
    steady = bool((single == usual).all())
    months = round(usual / MONTH)
    if months and abs(usual - months * MONTH) < 3.5 * DAY:
        day = _day_of_month(local)
        if not steady or (day == day[0]).all() or _on_month_ends(local):
            return Duration(months=months)
    if steady:
        return Duration(micros=usual)
    mean = float(single.mean())
    closest = int(ROUND_STEPS[np.abs(np.log(ROUND_STEPS / mean)).argmin()])
    if abs(closest / mean - 1) < ROUNDING:
        return Duration(micros=closest)
    unit = next(unit for unit in (DAY, MINUTE, SECOND, 1000, 1) if mean >= 3 * unit or unit == 1)
    return Duration(micros=round(mean / unit) * unit)


def _off_grid(times: Ints, anchor: int, step: int) -> Ints:
    return (times - anchor + step // 2) % step - step // 2


def _one_reading_a_step(times: Ints, step: int) -> bool:
    if len(times) == 1:
        return True
    spacing = _usual_spacing(times) / step
    on_grid = np.abs(_off_grid(times, int(times[0]), step)) < JITTER * step / 2
    return bool(abs(spacing - 1) < JITTER or (spacing > 1 and on_grid.mean() > 0.9))


def _phase(times: Ints, step: int, bin_start: int) -> int:
    """Exact stamps keep their phase. Stamps that jitter around a round time snap to it."""
    offsets = np.sort(_off_grid(times, int(times[0]), step))
    anchor = int(times[0] + offsets[len(offsets) // 2])
    from_round = int(_off_grid(np.array([anchor]), bin_start, step)[0])
    return anchor - from_round if abs(from_round) <= offsets[-1] - offsets[0] else anchor


def _monthly_grid(step: Duration, local: Ints, timezone: str) -> Grid:
    if len(local) > 1 and _usual_spacing(local) < (1 - JITTER) * step.length:
        first = month_of(local[:1]) // step.months * step.months
        return Grid(step, int(month_start(first)[0]), nearest=False, timezone=timezone)
    day = MONTH_END if _on_month_ends(local) else int(_day_of_month(local)[0])
    return Grid(step, int(local[0]), month_day=day, timezone=timezone)


def _day_of_month(times: Ints) -> Ints:
    return (times - month_start(month_of(times))) // DAY + 1


def _on_month_ends(times: Ints) -> bool:
    return bool((month_of(times + DAY) > month_of(times)).all())
