"""The rows that are not learned yet, the boundaries between their tasks, and what is known of earlier rows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cldssm.arrays import Flags
from cldssm.errors import ShedError
from cldssm.rows.batch import Rows, concatenate
from cldssm.settings import Settings

REMEMBERED_ROWS = 8192
SPARE_SHARE, FEWEST_SPARE_ROWS = 16, 32  # little, since a fleet holds thousands of logs
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_NO_CHECKSUMS = np.zeros(REMEMBERED_ROWS, np.uint32)  # shared by all new streams, and never written to


@dataclass(frozen=True)
class Past:
    """What is kept of the rows that are gone. Checksums tell a retry of the latest ones from a late row."""

    checksums: NDArray[np.uint32]
    rows: int = 0
    timed: bool = False
    first_key: int | None = None
    last_key: int | None = None
    borrowed_origin: int | None = None  # of the stream that this one started `like`; it serves until a row comes

    @classmethod
    def empty(cls) -> "Past":
        return cls(_NO_CHECKSUMS)

    def shed(self) -> "Past":
        return replace(self, checksums=_NO_CHECKSUMS[:0])

    def including(self, task: Rows) -> "Past":
        checksums = np.concatenate([self.checksums, _checksums(task[-REMEMBERED_ROWS:])])[-REMEMBERED_ROWS:]
        first = int(task.keys[0]) if self.first_key is None else self.first_key
        return Past(checksums, self.rows + len(task), task.timed, first, int(task.keys[-1]), self.borrowed_origin)


class RowLog:
    """Rows in key order, in a buffer with room to spare, so that appending seldom copies."""

    rows: Rows
    _buffer: Rows

    def __init__(self, settings: Settings, past: Past) -> None:
        self.past, self.targets, self._columns = past, len(settings.targets), settings.columns
        self._last_with_target: int | None = None
        self.boundaries: list[int] = []  # the last key of each sealed task
        self._hold(Rows(np.empty(0, np.int64), np.empty((0, len(self._columns))), past.timed))

    @property
    def closed_through(self) -> int | None:
        return self.boundaries[-1] if self.boundaries else self.past.last_key

    @property
    def last_key(self) -> int | None:
        return self.rows.keys.item(-1) if len(self.rows.keys) else self.past.last_key

    @property
    def origin(self) -> int | None:
        """The key of the last row that holds a target's value, or that is closed."""
        last, closed = self._last_with_target, self.closed_through
        return last if closed is None or (last is not None and last > closed) else closed

    @property
    def open_rows(self) -> Rows:
        return self.rows[self.rows.through(self.boundaries[-1]) :] if self.boundaries else self.rows

    @property
    def sealed(self) -> list[Rows]:
        ends = [self.rows.through(key) for key in self.boundaries]
        return [self.rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    @property
    def nbytes(self) -> int:
        return self._buffer.keys.nbytes + self._buffer.values.nbytes + self.past.checksums.nbytes * bool(self.past.rows)

    def add(self, new: Rows) -> None:
        """Insert or replace rows. Views that were handed out earlier keep their values."""
        count = len(self.rows.keys)
        if count and new.keys.item(0) <= self.rows.keys.item(-1):
            self._hold(concatenate([self.rows, new]))
            return
        end = count + len(new)
        if end > len(self._buffer):
            size = max(end, count + count // SPARE_SHARE + FEWEST_SPARE_ROWS)
            self._buffer = Rows(np.empty(size, np.int64), np.empty((size, new.values.shape[1])), new.timed)
            self._buffer.keys[:count], self._buffer.values[:count] = self.rows.keys, self.rows.values
        self._buffer.keys[count:end], self._buffer.values[count:end] = new.keys, new.values
        self.rows = self._buffer[:end]
        if (last := new.last_with_target(self.targets)) is not None:
            self._last_with_target = last

    def release_oldest(self) -> None:
        """Let go of the oldest sealed task's rows."""
        end = self.rows.through(self.boundaries.pop(0))
        self.past = self.past.including(self.rows[:end])
        self._hold(self.rows[np.arange(end, len(self.rows))])

    def reconfigured(self, settings: Settings) -> "RowLog":
        """A copy whose rows have the columns of these settings. New columns are missing."""
        padded = np.column_stack([self.rows.values, np.full(len(self.rows), np.nan)])
        places = [self._columns.index(name) if name in self._columns else -1 for name in settings.columns]
        values, log = np.ascontiguousarray(padded[:, places]), RowLog(settings, self.past)
        log._hold(Rows(self.rows.keys.copy(), values, self.rows.timed))
        log.boundaries = [*self.boundaries]
        return log

    def received(self, closed: Rows) -> Flags:
        """Which of these rows, whose keys lie in closed tasks, are known to have arrived with the same values."""
        if not len(self.past.checksums):
            raise ShedError
        sealed = self.rows[: len(self.rows) - len(self.open_rows)]
        known = np.concatenate([self.past.checksums, _checksums(sealed[np.isin(sealed.keys, closed.keys)])])
        return np.isin(_checksums(closed), known)

    def _hold(self, rows: Rows) -> None:
        self._buffer = self.rows = rows if len(rows) else replace(rows, timed=self.past.timed)
        self._last_with_target = rows.last_with_target(self.targets)


def _checksums(rows: Rows) -> NDArray[np.uint32]:
    state = rows.keys.view(np.uint64) * _MIXER
    for column in np.where(np.isnan(rows.values), np.inf, rows.values + 0.0).view(np.uint64).T:
        state = (state ^ (state >> np.uint64(29)) ^ column ^ (column >> np.uint64(32))) * _MIXER
    return (state >> np.uint64(32)).astype(np.uint32)
