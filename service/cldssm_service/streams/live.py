"""A stream with its forecaster, which follows the store."""

import asyncio
from typing import Self

from cldssm import Forecaster
from cldssm.forecast import Forecast
from cldssm.reports import Anomaly
from cldssm.rows.batch import Rows
from cldssm_service.errors import TooLargeError
from cldssm_service.limits import MAX_BODY_VALUES
from cldssm_service.offload import offload
from cldssm_service.store.base import Receipt, Store
from cldssm_service.streams.entries import decode_log, decode_rows
from cldssm_service.streams.record import Record, decode_record
from cldssm_service.streams.stored import Stored

# About what a cached stream takes. It holds its state twice, and up to four times after a correction.
FIXED_BYTES = 64_000
COPIES_OF_STATE = 3
BYTES_PER_VALUE = 16


def replay(record: Record, state: bytes | None, log: Rows | None) -> Forecaster:
    """The forecaster that these stored parts stand for."""
    forecaster = Forecaster(record.settings) if state is None else Forecaster.restore(state)
    _follow(forecaster, log, record, after_task=0)
    return forecaster


def _follow(forecaster: Forecaster, rows: Rows | None, record: Record, after_task: int) -> list[Anomaly]:
    anomalies = forecaster.apply(rows).anomalies if rows else []
    if record.tasks_closed > after_task:
        for job in record.jobs:
            if job.number > after_task and job.in_log:
                forecaster.seal(job.through)
    return anomalies


class Live:
    """The forecaster changes only after the store has, so a refused or failed write leaves nothing to undo."""

    last_key: int | None
    timed: bool

    def __init__(self, stored: Stored, forecaster: Forecaster, logged: int = 0) -> None:
        self.stored, self.forecaster = stored, forecaster
        self.logged = logged  # rows that this process has seen in the log, those replaced since included
        self.last_forecast: tuple[object, Forecast] | None = None  # by what was asked
        self.sound = True
        self._planned: tuple[str, Rows] | None = None
        self._take_stock()

    @classmethod
    async def load(cls, store: Store, name: str) -> Self:
        stored, log = await Stored.read_with_log(store, name)
        state = None if stored.record.state is None else await stored.blob(stored.record.state)
        return await asyncio.to_thread(lambda: cls(stored, replay(stored.record, state, log), len(log or ())))

    @property
    def record(self) -> Record:
        return self.stored.record

    @property
    def weight(self) -> int:
        """About how many bytes of memory it takes."""
        rows = self.logged + (len(self._planned[1]) if self._planned else 0)
        values = rows * (1 + len(self.record.settings.columns))
        return FIXED_BYTES + COPIES_OF_STATE * self._state_bytes + BYTES_PER_VALUE * values

    def values_in(self, rows: int) -> int:
        """How many numbers a request's rows come to, however few of them it spells out."""
        columns = len(self.record.settings.columns)
        if rows * columns > MAX_BODY_VALUES:
            raise TooLargeError(
                f"{rows:,} rows of {columns} columns are over the limit of {MAX_BODY_VALUES:,} values; send fewer rows"
            )
        return rows * columns

    async def catch_up(self) -> bool:
        """Take in what others have written. False if only loading it anew can."""
        store, name, stamp = self.stored.store, self.stored.name, self.stored.stamp
        reading = await store.read(name, stamp)
        if reading is None or reading.stamp.id != stamp.id or not self.sound:
            return False
        if reading.stamp == stamp:
            return True
        record = self.record if reading.record is None else decode_record(reading.record)
        if record.epoch != self.record.epoch or reading.stamp < stamp:
            return False
        rows = await offload(sum(map(len, reading.entries)), lambda: decode_log(reading.entries))
        await self._advance(Stored(store, name, reading.stamp, record), rows)
        return True

    async def append(self, record: Record, rows: Rows | None = None, receipt: Receipt | None = None) -> list[Anomaly]:
        """Commit rows, boundaries or both, then follow."""
        return await self._advance(await self.stored.append(record, rows, receipt), rows)

    async def planned_controls(self) -> Rows | None:
        key = self.record.controls
        if key is None:
            return None
        if self._planned is None or self._planned[0] != key:
            self._planned = key, decode_rows(await self.stored.blob(key))
        return self._planned[1]

    async def _advance(self, stored: Stored, rows: Rows | None) -> list[Anomaly]:
        closed = self.record.tasks_closed
        # A boundary or a corrected row may make the forecaster go through its rows again.
        last = self.last_key
        replays = stored.record.tasks_closed > closed or bool(rows and last is not None and rows.keys[0] <= last)
        self.logged += len(rows or ())
        work = (self.logged if replays else len(rows or ())) * len(self.record.settings.columns)
        self.sound, self.last_forecast = False, None
        anomalies = await offload(work, lambda: _follow(self.forecaster, rows, stored.record, closed))
        self.sound, self.stored = True, stored
        if self.logged >= 2 * self._logged_at_stock:  # the state's size follows the step, which early rows may change
            self._take_stock()
        elif rows and last is not None:
            self.last_key = max(last, int(rows.keys[-1]))
        return anomalies

    def _take_stock(self) -> None:
        """Too slow to do for every row."""
        summary, self._logged_at_stock = self.forecaster.summary(), self.logged
        self.last_key, self.timed, self._state_bytes = summary.last_key, summary.timed, summary.state_bytes
