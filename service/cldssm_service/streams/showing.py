"""Keys and reports of the library, as the answers show them."""

from typing import Literal

import numpy as np

from cldssm.arrays import Ints
from cldssm.reports import Anomaly
from cldssm.time.durations import SECOND
from cldssm_service import answers, limits
from cldssm_service.answers import Time


def show_times(keys: Ints | list[int], timed: bool) -> list[Time]:
    numbers = np.asarray(keys, np.int64)
    if not timed:
        return list(numbers.tolist())
    unit: Literal["us", "s"] = "us" if (numbers % SECOND).any() else "s"
    return list(np.datetime_as_string(numbers.view("datetime64[us]"), unit, "UTC").tolist())


def show_time(key: int | None, timed: bool) -> Time | None:
    return None if key is None else show_times([key], timed)[0]


def show_anomalies(anomalies: list[Anomaly], timed: bool) -> list[answers.Anomaly]:
    """The newest, as many as one answer holds."""
    shown = anomalies[-limits.MAX_REPORTED_ROWS :]
    times = show_times([anomaly.key for anomaly in shown], timed) if shown else []
    return [
        answers.Anomaly(time=time, target=one.target, value=one.value, expected=one.expected, score=one.score)
        for time, one in zip(times, shown, strict=True)
    ]
