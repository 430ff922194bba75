"""A stream with its forecaster, which follows the store."""

import asyncio
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from cldssm import Forecaster
from cldssm.forecast import Forecast
from cldssm.reports import Anomaly, Incident, Scores
from cldssm.rows.batch import Rows, concatenate
from cldssm.rows.stepping import LONGEST_FILLED_GAP
from cldssm_service.errors import TooLargeError, UnavailableError
from cldssm_service.limits import MAX_BODY_VALUES
from cldssm_service.offload import offload
from cldssm_service.store.base import KeptAnswer, Reading, Store
from cldssm_service.streams.entries import decode_rows
from cldssm_service.streams.incidents import publish
from cldssm_service.streams.record import Record, decode_record
from cldssm_service.streams.signs import Signs, skill_of
from cldssm_service.streams.stored import CHECKPOINT, StaleError, Stored, decoded

FIXED_BYTES = 48_000  # about what the objects around a cached stream's arrays take
CHECKPOINT_ROWS = 512  # a load that has to replay more saves the next one the trouble
STOCK_ROWS = 32  # between two looks at what is too slow to work out for every row
REPLAY_SHARE = 8  # a stream that went back keeps its earlier states until its log has grown by one part in this many

_CHECKPOINT_HEADER = struct.Struct("<qq")  # the record's epoch, and the rows covered


def restored(record: Record, state: bytes | None) -> Forecaster:
    """The forecaster of a learned state, which may come from before a change of settings."""
    if state is None:
        return Forecaster.blank(record.settings)
    forecaster = Forecaster.restore(state)
    return forecaster if forecaster.settings == record.settings else forecaster.reconfigured(record.settings)


def replay(record: Record, state: bytes | None, log: Rows | None, checkpoint: bytes | None = None) -> Forecaster:
    """The forecaster that these stored parts stand for."""
    forecaster = restored(record, state)
    if log and checkpoint:
        forecaster.resume(log, checkpoint)
    elif log:
        forecaster.apply(log)
    for job in record.in_log:
        forecaster.seal(job.through)
    return forecaster


def stored_rows(forecaster: Forecaster) -> Rows:
    return concatenate([*forecaster.sealed, forecaster.open_rows])


class Live:
    """The forecaster changes only after the store has, so a refused or failed write leaves nothing to undo."""

    weight: int  # about how many bytes of memory it takes

    def __init__(self, stored: Stored, forecaster: Forecaster, logged: int = 0) -> None:
        self.stored, self.forecaster = stored, forecaster
        self.logged = logged  # rows that this process has seen in the log, those replaced since included
        self.last_forecast: tuple[object, Forecast] | None = None  # by what was asked
        self.sound = True
        self._planned: tuple[str, Rows] | None = None
        self._shed_at: int | None = 0  # the count of logged rows at which to shed; None if there is nothing to
        self._take_stock()

    @classmethod
    async def load(cls, store: Store, name: str) -> Self:
        stored, log = await Stored.read_with_log(store, name)
        record, rows = stored.record, len(log or ())
        state = None if record.present.state is None else await stored.blob(record.present.state)
        covered, checkpoint = await _checkpoint_of(stored) if rows > CHECKPOINT_ROWS else (0, None)
        live = await asyncio.to_thread(lambda: cls(stored, replay(record, state, log, checkpoint), rows))
        await live.publish(live.forecaster.incidents(), replayed=True)
        if rows - covered > CHECKPOINT_ROWS:
            with suppress(StaleError, UnavailableError):
                await live.compact()
        return live

    @property
    def record(self) -> Record:
        return self.stored.record

    @property
    def origin(self) -> int | None:
        return self.forecaster.origin

    @property
    def timed(self) -> bool:
        return self.forecaster.timed

    @property
    def _step(self) -> int | None:
        step = self.forecaster.grid.step
        return step.length if step else None

    @property
    def signs(self) -> Signs:
        return Signs(self.origin, self.timed, self._step, self._skill, self._open_incidents)

    def values_in(self, rows: int) -> int:
        """How many numbers a request's rows come to, however few of them it spells out."""
        columns = len(self.record.settings.columns)
        if rows * columns > MAX_BODY_VALUES:
            raise TooLargeError(
                f"{rows:,} rows of {columns} columns are over the limit of {MAX_BODY_VALUES:,} values; send fewer rows"
            )
        return rows * columns

    def work_for(self, rows: Rows) -> int:
        """About how many values the model goes through for these rows. It also steps through the gaps between them."""
        count, origin, step = len(rows), self.origin, self._step
        if origin is None or rows.keys.item(0) <= origin:  # the model may go through its rows again
            count, origin = count + self.logged, None
        steps = count * (LONGEST_FILLED_GAP + 1)
        if origin is not None and step:
            steps = min(steps, count + (rows.keys.item(-1) - origin) // step)
        return (steps if rows.timed else count) * int(rows.values.shape[1])

    async def catch_up(self, reading: Reading | None) -> bool:
        """Take in what others have written since its stamp. False if only loading it anew can."""
        stored = self.stored
        if reading is None or reading.stamp.id != stored.stamp.id or not self.sound:
            return False
        if reading.stamp == stored.stamp:
            return True
        record = self.record if reading.record is None else decode_record(reading.record)
        if record.epoch != self.record.epoch or reading.stamp < stored.stamp:
            return False
        rows = await decoded(reading.entries)
        await self._prepare(record, rows)
        await self._follow(Stored(stored.store, stored.name, reading.stamp, record), rows)
        return True

    async def append(
        self, record: Record, rows: Rows | None = None, receipt: KeptAnswer | None = None
    ) -> list[Anomaly]:
        """Commit rows, boundaries or both, then follow."""
        await self._prepare(record, rows)
        return await self._follow(await self.stored.append(record, rows, receipt), rows)

    def shed(self) -> None:
        """Between operations a stream holds one state. The store has the learned one."""
        if self._shed_at is not None and self.logged >= self._shed_at and self.sound:
            self.forecaster.shed()
            self._shed_at = None
            self._weigh()

    def must_regain(self, rows: Rows | None, boundaries: Sequence[int] = ()) -> bool:
        return self.forecaster.is_shed and self.forecaster.goes_back(rows, boundaries)

    async def regain(self) -> None:
        if self.forecaster.is_shed and (key := self.record.present.state):
            self.forecaster.regain(await asyncio.to_thread(restored, self.record, await self.stored.blob(key)))
            self._shed_at = 0
            self._weigh()

    async def _prepare(self, record: Record, rows: Rows | None) -> None:
        """Fetch what following will need, while a failure still changes nothing."""
        if self.must_regain(rows, self._boundaries_in(record)):
            await self.regain()

    def _boundaries_in(self, record: Record) -> list[int]:
        """Those that the forecaster lacks."""
        if record.tasks_closed <= self.record.tasks_closed:
            return []
        return [job.through for job in record.in_log if job.number > self.record.tasks_closed]

    async def _follow(self, stored: Stored, rows: Rows | None) -> list[Anomaly]:
        """Bring the forecaster to `stored`, which has these rows more."""
        boundaries = self._boundaries_in(stored.record)
        work = self.work_for(rows) if rows else 0
        if boundaries:  # the first may settle the grid, and so bring a replay
            work += self.logged * (LONGEST_FILLED_GAP + 1)
        scores = await offload(work, lambda: self.advance(stored, rows or self.forecaster.open_rows[:0], boundaries))
        await self.publish(scores.incidents)
        return scores.anomalies

    def advance(self, stored: Stored, rows: Rows, boundaries: Sequence[int] = ()) -> Scores:
        """The model's part of following."""
        self.sound, self.last_forecast = False, None
        if not self.forecaster.is_shed and self.forecaster.goes_back(rows):  # late rows tend to come in runs
            self._shed_at = self.logged + len(rows) + max(STOCK_ROWS, self.logged // REPLAY_SHARE)
        scores = self.forecaster.apply(rows)
        for through in boundaries:
            self.forecaster.seal(through)
        self.logged += len(rows)
        if boundaries or self.logged >= self._next_stock:
            self._take_stock()
        elif self._open_incidents or scores.incidents:
            self._count_open_incidents()
        self.sound, self.stored = True, stored
        return scores

    async def publish(self, incidents: list[Incident], replayed: bool = False) -> None:
        """The rows are safe by now, so a store that fails only puts this off until the next load."""
        if incidents:
            try:
                await publish(self.stored, incidents, self.timed, replayed)
            except UnavailableError:
                self.sound = False

    async def compact(self) -> None:
        """Make the log one entry, and store the live state beside it."""
        log = stored_rows(self.forecaster)
        header = _CHECKPOINT_HEADER.pack(self.record.epoch + 1, len(log))
        checkpoint = header + await asyncio.to_thread(self.forecaster.checkpoint)
        self.stored = await self.stored.rewrite(self.record, log, {CHECKPOINT: checkpoint}, keep_tail=True)
        self.logged = len(log)
        self._take_stock()

    async def planned_controls(self) -> Rows | None:
        key = self.record.controls
        if key is None:
            return None
        if self._planned is None or self._planned[0] != key:
            self._planned = key, decode_rows(await self.stored.blob(key))
            self._take_stock()
        return self._planned[1]

    def _take_stock(self) -> None:
        self._skill = skill_of(self.forecaster.performance())
        self._next_stock = self.logged + min(self.logged, STOCK_ROWS)
        self._weigh()
        self._count_open_incidents()

    def _weigh(self) -> None:
        planned = self._planned[1].values.nbytes if self._planned else 0
        self.weight = FIXED_BYTES + self.forecaster.memory_bytes() + 2 * planned

    def _count_open_incidents(self) -> None:
        self._open_incidents = sum(incident.open for incident in self.forecaster.incidents())


async def _checkpoint_of(stored: Stored) -> tuple[int, bytes | None]:
    """How many rows the stream's checkpoint covers, and the checkpoint."""
    if blob := await stored.store.blob(stored.name, stored.stamp.id, CHECKPOINT):
        epoch, rows = _CHECKPOINT_HEADER.unpack_from(blob)
        if epoch == stored.record.epoch:
            return rows, blob[_CHECKPOINT_HEADER.size :]
    return 0, None
