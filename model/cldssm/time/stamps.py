"""Times as they were written, before a time zone places them."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Ints

NO_TIME = np.iinfo(np.int64).min  # numpy's NaT
EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
FIRST_YEAR, LAST_YEAR = 1000, 2999


class Stamps(NamedTuple):
    micros: Ints  # since 1970; NO_TIME where a cell is no time
    local: Flags  # these had no offset, and hold what the local clock showed; the others are in UTC
    spelling: str


def distinct(times: Ints) -> Ints:
    """As `np.unique`, which hashes, and is many times slower on times that are nearly in order."""
    times = np.sort(times)
    return np.compress(np.diff(times, prepend=times[:1] - 1) != 0, times)
