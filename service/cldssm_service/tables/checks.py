"""Tables that would parse, and yet give a wrong series: several series in one, totals, irregular times."""

import re

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm.rows.intake.labels import SHARED_TIMES, describe_mixing, runs_side_by_side
from cldssm.rows.intake.wording import listed
from cldssm.time.durations import SECOND
from cldssm.time.parsing import Column
from cldssm.time.spellings import looks_like_date
from cldssm.time.stamps import distinct
from cldssm_service.tables.kinds import MANY_COLUMNS

SERIES_NAME = re.compile(
    r"(.*[ _])?(series|sensor|entity|device|host|metric|meter|station|item|store)([ _]?(id|name|number|no\.?|nr\.?))?"
)
_CLOCK_IN_NAME = re.compile(r"(?<!\d)[012]?\d[:h][0-5][05]|^\d\d? ?[ap]m$", re.IGNORECASE)
_NUMBERED_PART = re.compile(r"(h|he|hh|hr|hour|q|qh|period|interval|value|kwh)?[ _]?\d{1,3}h?", re.IGNORECASE)
_PARTS_OF_DAY = (24, 25, 48, 50, 96, 100, 144, 288)  # some with the extra hour of the day that the clocks go back
_ENOUGH_ROWS = 20  # to judge how regular the times are
_ON_A_GRID, _ONE_STEP_APART = 0.7, 0.9  # the shares of the gaps that make times regular, either way
_JITTER = 0.25  # of a step


def micros_of(frame: pd.DataFrame) -> Ints:
    return np.asarray(frame["time"].astype(np.int64))


def check_is_one_series(frame: pd.DataFrame, suspects: pd.DataFrame, numeric: list[str]) -> None:
    """Refuse rows that one of the suspect columns divides into series."""
    times = micros_of(frame) if "time" in frame else np.arange(len(frame))
    for name in suspects.columns:
        labels = suspects[name].loc[frame.index]
        if runs_side_by_side(times, labels, name in numeric) or (name not in numeric and _takes_turns(times, labels)):
            raise InvalidInputError(f"{describe_mixing(labels)}; make one stream of each with --series {name!r}")


def _takes_turns(times: Ints, labels: Column) -> bool:
    """Series that share no times show in the column's name, or in time starting over with each label."""
    codes, names = pd.factorize(labels.replace("", None))
    if not 1 < len(names) <= len(times) // 2:
        return False
    changes = np.flatnonzero(np.diff(codes))
    direction = np.sign(np.median(np.diff(times)))
    stacked = len(changes) == codes.max() and np.any(direction * (times[changes + 1] - times[changes]) < 0)
    return bool(stacked or SERIES_NAME.fullmatch(str(labels.name).lower()))


def check_rows_are_times(targets: list[str], step: str | None) -> None:
    """Refuse a table whose times run along its columns, each of which would pass for a target."""
    numbered = [name for name in targets if _NUMBERED_PART.fullmatch(name)]
    for part, names in (
        ("date", [name for name in targets if looks_like_date(name) and not (step and name.isdigit())]),
        ("month", [name for name in targets if step == "P1Y" and looks_like_date(f"{name} 2000")]),
        ("time of the day", [name for name in targets if _CLOCK_IN_NAME.search(name)]),
        ("time of the day", numbered if step == "P1D" and len(numbered) in _PARTS_OF_DAY else []),
    ):
        if len(names) >= MANY_COLUMNS:
            raise InvalidInputError(
                f"the table has a column for each {part} ({listed(names, 3)}), but it needs a row for each time; "
                "reshape it, as pandas.melt or Excel's Unpivot Columns does, or choose columns with --target"
            )


def check_blocks(frame: pd.DataFrame, titles: list[int]) -> None:
    """Blocks under titles may continue one series. One that gives other values for earlier times is another series."""
    blocks = pd.Series(np.searchsorted(titles, frame.index), frame.index)
    again = (blocks > blocks.groupby(frame["time"]).transform("min")) & ~frame.duplicated()
    if (repeating := again & (again.groupby(blocks).transform("mean") > 0.5)).any():
        line = frame.index[repeating][0]
        raise InvalidInputError(
            f"the block from line {line} repeats the times of the one from line "
            f"{frame['time'].eq(frame['time'][line]).idxmax()} with other values, so the file holds several series; "
            "save each in a file of its own, or name them in a column and give that as --series"
        )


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
        typical = int(np.sort(gaps)[(len(gaps) - 1) // 2])
        on_a_grid = np.mean(gaps % typical == 0) >= _ON_A_GRID
        jittered = np.mean(np.abs(gaps / typical - 1) < _JITTER) >= _ONE_STEP_APART
        if not (on_a_grid or jittered):
            low, high = np.quantile(gaps, [0.02, 0.98]) / SECOND
            raise InvalidInputError(
                f"the times{where} are irregular, mostly {low:,.1f} to {high:,.1f} seconds apart; "
                "give a step to average them over, like --step PT1M"
            )
