"""Which columns are targets, which are controls, and which are left out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm.rows.intake.wording import listed
from cldssm.settings import TIME_NAMES
from cldssm_service.tables.checks import SERIES_NAME
from cldssm_service.tables.numbers import MISSING_CODE, NumberReader
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import RawTable

_ENOUGH_ROWS = 10  # of a series, to call a column constant by its values alone


class KnownStream(Protocol):
    """The settings of a stream that a file goes to."""

    @property
    def targets(self) -> Sequence[str]: ...
    @property
    def controls(self) -> Sequence[str]: ...
    @property
    def step(self) -> str | None: ...
    @property
    def timezone(self) -> str: ...


class Roles(NamedTuple):
    targets: list[str]
    controls: list[str]
    counters: list[str]


def choose_roles(
    raw: RawTable, numbers: NumberReader, series: str | None, options: TableOptions, known: KnownStream | None
) -> Roles:
    """A column's role is the one that the user gives it, else the one that it has in the stream, else a guess."""
    targets, controls = raw.find(options.targets, "--target"), raw.find(options.controls, "--control")
    counters = raw.find(options.counters, "--counter")
    named = targets + controls + counters
    for name in named:
        taken = name not in numbers.columns or name.lower() in TIME_NAMES
        if taken or (name in controls and name in targets + counters):
            raise InvalidInputError(f"column {name!r} has two roles; it is the time, the series, a target or a control")
    free = [name for name in numbers.numeric if name not in named and name.lower() not in TIME_NAMES]
    if known:
        controls += [name for name in known.controls if name in numbers.columns and name not in named]
        targets = targets or _known_targets(raw, known, [name for name in free if name not in controls], controls)
    elif not targets:
        free = [name for name in free if name not in raw.unnamed] or ([] if counters else free)
        targets = _without_constants(raw, numbers, free, series, needed=not counters)
    targets += [name for name in counters if name not in targets]
    if not (targets or (known and controls)):
        raise InvalidInputError(
            f"no column of numbers is left to forecast; the columns are {listed(raw.cells.columns)}"
        )
    return Roles(targets, controls, counters)


def _known_targets(raw: RawTable, known: KnownStream, numeric: list[str], controls: list[str]) -> list[str]:
    targets = [name for name in known.targets if name in raw.cells and name not in controls]
    strays = [name for name in numeric if name not in targets and name not in raw.unnamed]
    if not targets and (strays or not controls):
        raise InvalidInputError(
            f"the stream forecasts {listed(known.targets)}, but the file has {listed(strays or raw.cells.columns)}; "
            "correct the file's header, or choose another stream"
        )
    if strays:
        raw.warnings.append(f"{listed(strays)}: left out, since the stream has no such column")
    return targets


def _without_constants(
    raw: RawTable, numbers: NumberReader, names: list[str], series: str | None, needed: bool
) -> list[str]:
    """A meter's number, a latitude or -999 throughout is nothing to forecast. Zeros stay, as rain may yet fall."""
    groups = pd.factorize(raw.cells[series])[0] if series else np.zeros(len(raw.cells), np.intp)
    firsts = np.unique(groups, return_index=True)[1]
    constants = [name for name in names if _is_constant(name, numbers.of(name).values, firsts[groups], len(firsts))]
    if not constants or (needed and constants == names):
        return names
    raw.warnings.append(f"{listed(constants)}: left out, since the value never changes; --target keeps such a column")
    return [name for name in names if name not in constants]


def _is_constant(name: str, values: Floats, firsts: Ints, series: int) -> bool:
    """`firsts` has, for each row, the first row of its series."""
    given = values[~np.isnan(values)]
    if not len(given):
        return True
    if not given.any() or not (np.array_equal(values, values[firsts]) or np.all(given == given[0])):
        return False
    telling = MISSING_CODE.fullmatch(f"{given[0]:.10g}") or SERIES_NAME.fullmatch(name.lower())
    return len(given) >= (2 if telling else _ENOUGH_ROWS) * series
