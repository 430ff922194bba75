"""The cycles that a stream's members follow: the calendar's, and those found in its data."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints
from cldssm.time.durations import YEAR_DAYS

PERIODS = 3
MOST_BINS = 2016  # a week of five-minute steps; longer cycles share bins
FOUND_BINS = 360


class Periods(NamedTuple):
    """A cycle's phase at a position is `position / length + offset`."""

    length: Floats  # in steps; 0 where the slot is empty
    offset: Floats
    found: Flags  # found cycles count steps; the others follow the local clock
    first_bin: Ints  # where each slot's bins start, and then the end of the last

    @classmethod
    def of_calendar(cls, step_days: float) -> "Periods":
        cycles = (1, 7) if step_days < 0.75 else (7, YEAR_DAYS)
        lengths = [round(days / step_days, 6) for days in cycles if 0 < step_days <= days / 2]
        free = PERIODS - len(lengths)
        bins = [min(round(length), MOST_BINS) for length in lengths] + [
            FOUND_BINS if lengths else MOST_BINS // 2
        ] * free
        # Until the data say otherwise, quick streams are expected to repeat by the hour, as scheduled jobs do.
        hour = round(1 / 24 / step_days, 6) if 0 < step_days < 1 / 90 else 0.0
        length = np.array([*lengths, hour, *[0.0] * (free - 1)])
        return cls(length, np.zeros(PERIODS), np.arange(PERIODS) >= len(lengths), np.cumsum([0, *bins]))
