"""Hours, days, weeks and months as they begin on a local clock."""

from cldssm.arrays import Ints
from cldssm.time.durations import DAY, Duration
from cldssm.time.grid import Grid
from cldssm.time.zones import from_local, to_local

FIRST_MONDAY = 4 * DAY  # of 1970


def later_period_start(times: Ints, period: Duration, timezone: str, later: int = 1) -> Ints:
    """When the period begins that lies `later` periods after the one that holds each time."""
    periods = Grid(period, 0 if period.months else FIRST_MONDAY, nearest=False)
    return from_local(periods.keys_of(periods.steps_of(to_local(times, timezone)) + later), timezone)
