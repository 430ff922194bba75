"""Tables that would parse, and yet give a wrong series: totals, several series in one column, irregular times."""

import re

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm.time.durations import SECOND
from cldssm_service.tables.grid import distinct, is_text

SHARED_TIMES = 0.6  # with fewer times than this for each row, the repeats are more than corrections
_MOST_FAULTY = 0.2
_FEW_ROWS = 5
_CODE = re.compile(r"-?9{3,}|-99|-[1-9]0{2,}|-32768|32767|65535")
_SERIES_NAME = re.compile(
    r"(.*[ _])?(series|sensor|entity|device|host|metric|meter|station|item|store)([ _]?id|_?name)?"
)
_ENOUGH_ROWS = 20  # to judge how regular the times are
_ON_A_GRID, _ONE_STEP_APART = 0.7, 0.9  # the shares of the gaps that make times regular, either way
_SIDE_BY_SIDE = 1.25  # series for each time, on average
_JITTER = 0.25  # of a step


def too_many(faulty: int, rows: int) -> bool:
    """So many faults mean that the file is misunderstood, not that its rows are bad."""
    return faulty > max(_FEW_ROWS, _MOST_FAULTY * rows)


def missing_code(values: Floats) -> int | None:
    """A number like -999 that recurs far from all the others, as loggers write for a missing value."""
    values = values[np.isfinite(values)]
    for code in (values.min(), values.max()) if len(values) else ():
        others = values[values != code]
        if _CODE.fullmatch(f"{code:.10g}") and 0 < len(others) < len(values) - 1 and (others / code < 0.5).all():
            return int(code)
    return None


def totals_row(times: Ints, values: Floats) -> int | None:
    """The position of a first or last row that sums up the others under one of their times."""
    if len(times) < 4:
        return None
    for row, others in ((len(times) - 1, slice(-1)), (0, slice(1, None))):
        if times[row] not in times[others]:
            continue
        finite = np.where(np.isfinite(values), values, 0)
        sums = finite[others].sum(axis=0)
        summed = np.isclose(finite[row], sums, rtol=0.01, atol=0) & (np.abs(sums) > np.abs(finite[others]).max(axis=0))
        wraps = row > 0 and times[row] == times[0] and len(times) > _ENOUGH_ROWS and np.all(np.diff(times[others]) > 0)
        if summed.any() or wraps:
            return row
    return None


def check_labels(times: Ints, labels: pd.DataFrame) -> None:
    """Refuse rows that one of the `labels` columns divides into series that run side by side."""
    moments = len(distinct(times))
    for name in labels.columns:
        column = labels[name]
        column = column.replace("", None) if is_text(column) else column
        groups = pd.Series(times, column.index).groupby(column, sort=False)
        if not 1 < groups.ngroups <= len(times) // 2:
            continue
        share_times = groups.nunique().sum() >= _SIDE_BY_SIDE * moments
        if share_times or _SERIES_NAME.fullmatch(name.lower()) or _stacked(times, pd.factorize(column)[0]):
            examples = ", ".join(repr(str(label)[:40]) for label in column.dropna().unique()[:3])
            raise InvalidInputError(
                f"column {name!r} divides the rows into {groups.ngroups} series ({examples}), which must not be mixed; "
                f"make one stream of each with --series {name!r}"
            )


def _stacked(times: Ints, codes: Ints) -> bool:
    """Each label's rows stand together, and time starts over with the next label."""
    changes = np.flatnonzero(np.diff(codes))
    direction = np.sign(np.median(np.diff(times)))
    return len(changes) == codes.max() and bool(np.any(direction * (times[changes + 1] - times[changes]) < 0))


def check_regular(times: Ints, values: Floats, where: str) -> None:
    """Refuse times from which no step can be told."""
    gaps = np.diff(distinct(times)).astype(np.int64)
    if len(times) >= _ENOUGH_ROWS and len(gaps) < SHARED_TIMES * len(times):
        rows = len(pd.DataFrame(values).assign(time=times).drop_duplicates())
        if len(gaps) + 1 < SHARED_TIMES * rows:
            raise InvalidInputError(
                f"{rows:,} different rows{where} share {len(gaps) + 1:,} times; if the hour stands in a column of its "
                "own, add it with another --time; if a column names the series, give it as --series; "
                "or give --step to keep the last values for each time"
            )
    if len(gaps) >= _ENOUGH_ROWS:
        typical = int(np.quantile(gaps, 0.5, method="lower"))
        on_a_grid = np.mean(gaps % typical == 0) >= _ON_A_GRID
        jittered = np.mean(np.abs(gaps / typical - 1) < _JITTER) >= _ONE_STEP_APART
        if not (on_a_grid or jittered):
            low, high = np.quantile(gaps, [0.02, 0.98]) / SECOND
            raise InvalidInputError(
                f"the times{where} are irregular, mostly {low:,.1f} to {high:,.1f} seconds apart; "
                "give a step to average them over, like --step PT1M"
            )
