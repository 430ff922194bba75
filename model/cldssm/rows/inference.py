"""Find the grid that a stream's first times lie on."""

import numpy as np

from cldssm.arrays import Ints
from cldssm.rows.batch import Rows
from cldssm.settings import Settings
from cldssm.time.calendar_periods import FIRST_MONDAY
from cldssm.time.durations import DAY, HOUR, MINUTE, MONTH, SECOND, Duration
from cldssm.time.grid import MONTH_END, Grid, follows_local_clock, month_of, month_start
from cldssm.time.zones import to_local

SAMPLE_ROWS = 256  # later rows never move the grid
PHASE_ROWS = 16
BURST_QUANTILE = 0.9  # of the spacings: a long one, if a burst has up to about ten rows
REGULAR_SHARE = 0.8  # of the spacings, that must be near whole numbers of steps
SCATTER = 2.5  # upper over lower quartile of the spacings: at most 1.9 with jitter, about 4.8 if rows come at random
SPARSE_STEPS = 4  # a grid is nearly empty if most rows lie further apart
FEWEST_SPACINGS = 7  # to call it so
STAMP_UNITS = (1000, SECOND, MINUTE)  # to which times are rounded, whatever their step
SPACING_QUANTILE = 0.3  # below the median, so that absent rows do not pass for a longer step
JITTER = 0.25  # of a step
ROUNDING = 0.05  # how far from a round step a jittering mean may lie
ROUND_STEPS = np.array(
    [unit * count for unit in STAMP_UNITS for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
    + [1000 * count for count in (25, 40, 50, 100, 200, 250, 500)]
    + [HOUR * count for count in (1, 2, 3, 4, 6, 8, 12, 24, 48, 168, 336)]
)


def infer_grid(first_task: Rows, settings: Settings) -> Grid:
    if not (first_task.timed and len(first_task)):
        return Grid()
    keys = first_task.keys[:SAMPLE_ROWS]
    if settings.step is None:
        if len(keys) == 1:
            return Grid(anchor=int(keys[0]))
        keys = _first_of_each_burst(keys)
    local = to_local(keys, settings.timezone)
    step = Duration.parse(settings.step) if settings.step else _infer_step(keys, local)
    if step.months:
        return _monthly_grid(step, local, settings.timezone)
    times = local if follows_local_clock(step) else keys
    offset = int(local[0] - times[0])
    bin_start = int(times[0] - (times[0] + offset - FIRST_MONDAY) % step.micros)
    if not _one_reading_a_step(times, step.micros):
        return Grid(step, bin_start, nearest=False, timezone=settings.timezone)
    return Grid(step, _phase(times[:PHASE_ROWS], step.micros, bin_start), timezone=settings.timezone)


def sample_size(rows: int) -> int:
    """How many of an open task's first rows decide its grid. It doubles, so that the grid is seldom inferred anew."""
    return rows if rows <= PHASE_ROWS else min(1 << (rows.bit_length() - 1), SAMPLE_ROWS)


def step_request(keys: Ints, grid: Grid) -> str | None:
    """What to ask of the user if the latest of these times leave the grid nearly empty."""
    if grid.step is None or len(keys) <= FEWEST_SPACINGS:
        return None
    apart = _quantile(np.diff(keys[-SAMPLE_ROWS:]), 0.5) / grid.step.length
    if apart <= SPARSE_STEPS:
        return None
    return (
        f"the rows suggest a step of {grid.step}, but lie about {apart:.0f} such steps apart; "
        "no task closes until you set `step`, to that or to a longer one"
    )


def _quantile(spacings: Ints, level: float) -> int:
    return int(np.sort(spacings)[int(level * (len(spacings) - 1))])


def _usual_spacing(times: Ints) -> int:
    return _quantile(np.diff(times), SPACING_QUANTILE)


def _is_regular(spacings: Ints, step: int) -> bool:
    return bool((np.abs(_off_grid(spacings, 0, step)) <= JITTER * step).mean() >= REGULAR_SHARE)


def _first_of_each_burst(keys: Ints) -> Ints:
    """Several senders, or one that repeats itself, give a burst of rows in each step."""
    spacings = np.diff(keys)
    widest = JITTER * _quantile(spacings, BURST_QUANTILE)
    if _quantile(spacings, SPACING_QUANTILE) >= min(widest, HOUR):
        return keys
    firsts = keys[np.concatenate([[True], spacings > widest])]
    between = np.diff(firsts)
    period = _quantile(between, 0.5)
    return firsts if (np.abs(between - period) <= JITTER * period).mean() >= REGULAR_SHARE else keys


def _infer_step(keys: Ints, local: Ints) -> Duration:
    usual, spacings = _usual_spacing(keys), np.diff(keys)
    single = spacings[np.abs(spacings - usual) <= JITTER * usual]
    steady = bool((single == usual).all())
    months = round(usual / MONTH)
    if months and abs(usual - months * MONTH) < 3.5 * DAY:
        day = _day_of_month(local)
        if not steady or (day == day[0]).all() or _on_month_ends(local):
            return Duration(months=months)
    if len(spacings) > FEWEST_SPACINGS and not _is_regular(spacings, usual):
        return Duration(micros=_irregular_step(np.diff(local) if usual > DAY / 2 else spacings))
    if steady:
        return Duration(micros=usual)
    mean = float(single.mean())
    closest = _closest_round(mean)
    if abs(closest - mean) < max(ROUNDING * mean, single.std()):
        return Duration(micros=closest)
    unit = next(unit for unit in (DAY, MINUTE, SECOND, 1000, 1) if mean >= 3 * unit or unit == 1)
    return Duration(micros=round(mean / unit) * unit)


def _irregular_step(spacings: Ints) -> int:
    """The round slots that the rows fill some of, if there are such. Otherwise the round step nearest their pace."""
    slot, middle = int(np.gcd.reduce(spacings)), _quantile(spacings, 0.5)
    at_random = _quantile(spacings, 0.75) > SCATTER * _quantile(spacings, 0.25)
    if slot in ROUND_STEPS and (middle <= SPARSE_STEPS * slot or (at_random and slot not in STAMP_UNITS)):
        return slot
    return _closest_round(middle)


def _closest_round(spacing: float) -> int:
    return int(ROUND_STEPS[np.abs(np.log(ROUND_STEPS / spacing)).argmin()])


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
