"""A job's way through the record: claimed, renewed, then finished or given back.

The lease only saves work. That a task is learned exactly once rests on the commit, which requires that the job is still
pending and that the state it was trained from is still the stream's.
"""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import orjson

from cldssm.rows.batch import Rows
from cldssm_service.config import ServerConfig
from cldssm_service.store.base import Store
from cldssm_service.streams import lineage
from cldssm_service.streams.entries import decode_rows, encode_rows, within
from cldssm_service.streams.record import Job, Record, new_key
from cldssm_service.streams.stored import Stored

MAX_FAILURES = 3
MAX_DEATHS = 10  # a deployment kills workers too, so these count against a higher limit
PAUSE_PER_FAILURE = 0.1  # of the lease


class LostClaimError(Exception):
    """The job was discarded, finished or taken over, or its stream was deleted."""


class Learned(NamedTuple):
    state: bytes
    published: bool = False
    reason: str | None = None
    curves: dict[str, Any] | None = None
    seconds: float | None = None
    earlier_state: bytes | None = None  # from just before the job's request, if that lies within the task


@dataclass(frozen=True)
class Claim:
    stored: Stored  # as it was when the job was claimed
    job: Job
    config: ServerConfig

    async def inputs(self) -> tuple[bytes | None, Rows]:
        """The state to start from, and the task's rows."""
        stored, log = await Stored.read_with_log(self.stored.store, self.stored.name)
        job, key = self._job_in(stored), stored.record.present.state
        rows = decode_rows(await stored.blob(job.parked)) if job.parked else _rows_of(job, log)
        return (await stored.blob(key) if key else None), rows

    async def renew(self, progress: float) -> None:
        await self._change_job(progress=round(progress, 3), reserved_until=time.time() + self.config.lease_seconds)

    async def give_back(self) -> None:
        await self._change_job(status="queued", progress=0.0, reserved_until=0.0)

    async def fail(self, error: str) -> None:
        """A job that has failed for good keeps its rows in the log, where they still drive the forecast."""
        failures = self.job.failures + 1
        status = "queued" if failures < MAX_FAILURES else "failed"
        until = time.time() + failures * PAUSE_PER_FAILURE * self.config.lease_seconds if status == "queued" else 0.0
        await self._change_job(status=status, progress=0.0, reserved_until=until, failures=failures, error=error)

    async def finish(self, learned: Learned) -> bool:
        """In one commit: the new state, the job's end, and the removal of its rows. False if it must be redone."""
        stored, log = await Stored.read_with_log(self.stored.store, self.stored.name)
        job, old = self._job_in(stored), self.stored.record
        if (stored.record.present.id, stored.record.settings) != (old.present.id, old.settings):
            await self.give_back()
            return False
        record, blobs = _with_learned(stored.record, job, learned)
        for passed in record.in_log:
            if passed.through < job.through:  # it has failed, and is now a gap
                blobs[key := new_key()] = encode_rows(_rows_of(passed, log))
                record = replace(
                    record.with_job(replace(passed, parked=key)), other_rows=record.other_rows + passed.rows
                )
        record = lineage.thinned(record, self.config.kept_versions)
        await stored.rewrite(
            record,
            log and log[log.through(record.present.through) :],
            {key: blob for key, blob in blobs.items() if key in record.blobs},
            keep_tail=True,
        )
        return True

    async def _change_job(self, **changes: Any) -> None:
        stored = await Stored.read(self.stored.store, self.stored.name)
        await stored.update(stored.record.with_job(replace(self._job_in(stored), **changes)))

    def _job_in(self, stored: Stored) -> Job:
        job = stored.record.job(self.job.number)
        if stored.stamp.id != self.stored.stamp.id or job.status != "running" or job.attempts != self.job.attempts:
            raise LostClaimError
        return job


async def claim_next(store: Store, name: str, config: ServerConfig) -> Claim | None:
    """A stream's tasks are learned in order, one at a time."""
    stored = await Stored.read(store, name)
    pending, now = stored.record.pending, time.time()
    if not pending or any(job.reserved_until > now for job in pending):
        return None
    job = pending[0]
    if job.status == "running":
        job = replace(job, deaths=job.deaths + 1, error="the worker died; see that it has enough memory")
    if job.deaths >= MAX_DEATHS:
        await stored.update(stored.record.with_job(replace(job, status="failed", progress=0.0, reserved_until=0.0)))
        return None
    job = replace(job, status="running", attempts=job.attempts + 1, reserved_until=now + config.lease_seconds)
    await stored.update(stored.record.with_job(job))
    return Claim(stored, job, config)


def _rows_of(job: Job, log: Rows | None) -> Rows:
    assert log is not None
    return within(log, job.span)


def _with_learned(record: Record, job: Job, learned: Learned) -> tuple[Record, dict[str, bytes]]:
    state, curves = new_key(), new_key()
    blobs = {state: learned.state, curves: orjson.dumps(learned.curves, option=orjson.OPT_SERIALIZE_NUMPY)}
    if learned.earlier_state is not None:
        blobs[earlier := new_key()] = learned.earlier_state
        record = lineage.with_earlier_rows(record, job, earlier)
    record = lineage.with_learned(record, job, state, learned.published)
    ended = replace(job, status="done", progress=1.0, reserved_until=0.0, error=None, parked=None, curves=curves)
    ended = replace(ended, published=learned.published, reason=learned.reason, seconds=learned.seconds)
    return record.with_job(replace(ended, model_version=record.model_version, learned_in=record.present.id)), blobs
