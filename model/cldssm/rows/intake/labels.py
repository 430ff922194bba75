"""Rows of several series, which must never be merged into one."""

import pandas as pd

from cldssm.arrays import Ints
from cldssm.rows.intake.wording import listed, shown
from cldssm.time.parsing import Column, as_text
from cldssm.time.stamps import distinct

SERIES_COLUMN = "unique_id"
SHARED_TIMES = 0.6  # with fewer times than this for each row, the repeats are more than corrections
_SIDE_BY_SIDE = 1.25  # series for each time, on average


def runs_side_by_side(times: Ints, labels: Column, numeric: bool) -> bool:
    """Whether the labels name series that share their times. Numbers do so only if they tell all rows apart."""
    moments = len(distinct(times))
    if len(times) < _SIDE_BY_SIDE * moments or not 1 < len(series_in(labels)) <= len(times) // 2:
        return False
    pairs = len(pd.DataFrame({"time": times, "label": as_text(labels).array}).drop_duplicates())
    if numeric:
        return pairs == len(times) and moments <= SHARED_TIMES * len(times)
    return pairs >= _SIDE_BY_SIDE * moments


def series_in(labels: Column) -> list[str]:
    return [name for name in as_text(labels).unique().tolist() if name]


def describe_mixing(labels: Column) -> str:
    names = series_in(labels)
    return f"column {shown(labels.name)} divides the rows into series that must not be mixed ({listed(names, 3)})"
