"""Rows as the library passes them around."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Flags, Floats, Ints


class RowError(NamedTuple):
    """Why a row was not used. `row` is its position in the input, from 0."""

    row: int
    column: str | None
    cause: str


@dataclass(frozen=True)
class Batch:
    """Parsed input, in the order given and without its rejected rows."""

    times: Ints | None  # microseconds since 1970, UTC
    values: Floats  # (row, column) float64, in the order of `Settings.columns`; NaN is missing
    positions: Ints  # each row's position in the input
    errors: list[RowError] = field(default_factory=list)  # one for each rejected row
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True, slots=True)
class Rows:
    """Admitted rows, in the order of their distinct keys."""

    keys: Ints  # times as in `Batch` if `timed`, else step numbers from 0
    values: Floats  # as in `Batch`
    timed: bool

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, which: slice | Ints | Flags) -> "Rows":
        return Rows(self.keys[which], self.values[which], self.timed)

    def through(self, key: int) -> int:
        """How many rows lie at or before `key`."""
        return int(self.keys.searchsorted(key, "right"))

    def with_target(self, targets: int) -> Flags:
        """Which rows hold a value in one of the first `targets` columns."""
        return np.asarray(~np.isnan(self.values[:, :targets]).all(axis=1))

    def last_with_target(self, targets: int) -> int | None:
        """The key of the last such row."""
        if len(self.keys) and not math.isnan(self.values.item(-1, 0)):
            return self.keys.item(-1)
        keys = self.keys[self.with_target(targets)]
        return int(keys[-1]) if len(keys) else None


def concatenate(parts: Sequence[Rows]) -> Rows:
    """Join one or more entries of a log. Where a key repeats, the latest entry wins."""
    keys = np.concatenate([part.keys for part in parts])
    values = np.concatenate([part.values for part in parts])
    joined = Rows(keys, values, any(part.timed for part in parts if len(part)))
    if (keys[1:] > keys[:-1]).all():
        return joined
    _, from_end = np.unique(keys[::-1], return_index=True)
    return joined[len(keys) - 1 - from_end]


def overlaid(under: Rows, over: Rows) -> Rows:
    """The rows of both. Where both have a key, the values of `over` win unless they are missing."""
    both = concatenate([over, under])
    places = both.keys.searchsorted(over.keys)
    both.values[places] = np.where(np.isnan(over.values), both.values[places], over.values)
    return both
