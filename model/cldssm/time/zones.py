"""Instants on a zone's local clock, and back."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from cldssm.arrays import Ints
from cldssm.time.durations import DAY
from cldssm.time.stamps import MICROSECOND

_FEW_DAYS = 64  # up to here, looking at each day is quicker than a call to pandas
_USUAL_DAYS = range(100_000)  # since 1970


def to_local(times: Ints, timezone: str) -> Ints:
    if (offset := _steady_offset(times, timezone)) is not None:
        return times + offset if offset else times
    return _micros(pd.DatetimeIndex(times.view("M8[us]"), tz="UTC").tz_convert(timezone).tz_localize(None))


def from_local(times: Ints, timezone: str) -> Ints:
    """A repeated time is its first pass, and a skipped one is the end of the gap."""
    if (offset := _steady_offset(times, timezone)) is not None:
        return times - offset if offset else times
    index = pd.DatetimeIndex(times.view("M8[us]"))
    return _micros(index.tz_localize(timezone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward"))


def _steady_offset(times: Ints, timezone: str) -> int | None:
    """The clock's offset, if it is the same from a day before these times to a day after, as for most live rows."""
    if timezone == "UTC" or not len(times):
        return 0
    first, last = (times.item(0),) * 2 if len(times) == 1 else (int(times.min()), int(times.max()))
    days = range(first // DAY - 1, last // DAY + 3)
    if len(days) > _FEW_DAYS or days.start not in _USUAL_DAYS:
        return None
    offsets = {_offset_on(day, timezone) for day in days}
    return offsets.pop() if len(offsets) == 1 else None


@lru_cache(maxsize=4096)
def _offset_on(day: int, timezone: str) -> int:
    offset = datetime.fromtimestamp(day * 86_400, ZoneInfo(timezone)).utcoffset()
    assert offset is not None
    return offset // MICROSECOND


def _micros(index: pd.DatetimeIndex) -> Ints:
    return index.to_numpy("M8[us]").view(np.int64)
