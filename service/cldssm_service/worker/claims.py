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
from cldssm_service.streams.entries import decode_rows, encode_rows
from cldssm_service.streams.record import Job, Record, Version, new_key
from cldssm_service.streams.repairs import without
from cldssm_service.streams.stored import Stored

MAX_FAILURES = 3
MAX_DEATHS = 10  # a deployment kills workers too, so these count against a higher limit
PAUSE_PER_FAILURE = 0.1  # of the lease


class LostClaimError(Exception):
    """The job was discarded, finished or taken over, or its stream was deleted."""


class Outcome(NamedTuple):
    state: bytes | None  # None leaves the state as it is, and the task a gap
    ready: bool = False
    published: bool = False
    reason: str | None = None
    curves: dict[str, Any] | None = None
    seconds: float | None = None


def given_up(job: Job) -> bool:
    """Whether to park the job instead of training again."""
    return job.failures >= MAX_FAILURES or job.deaths >= MAX_DEATHS


def hopeless(job: Job) -> bool:
    """Whether to park it without so much as filtering its rows, because that fails too."""
    return given_up(job) and (job.parked is not None or job.failures > MAX_FAILURES or job.deaths >= 2 * MAX_DEATHS)


@dataclass(frozen=True)
class Claim:
    stored: Stored  # as it was when the job was claimed
    job: Job
    config: ServerConfig

    async def inputs(self) -> tuple[bytes | None, Rows]:
        """The state to start from, and the task's rows."""
        stored, log = await Stored.read_with_log(self.stored.store, self.stored.name)
        job, key = self._job_in(stored), stored.record.state
        rows = decode_rows(await stored.blob(job.parked)) if job.parked else _rows_of(job, log)
        return (await stored.blob(key) if key else None), rows

    async def renew(self, progress: float) -> None:
        await self._change_job(progress=round(progress, 3), reserved_until=time.time() + self.config.lease_seconds)

    async def give_back(self) -> None:
        await self._change_job(status="queued", progress=0.0, reserved_until=0.0)

    async def fail(self, error: str) -> None:
        failures = self.job.failures + 1
        until = time.time() + failures * PAUSE_PER_FAILURE * self.config.lease_seconds
        await self._change_job(status="queued", progress=0.0, reserved_until=until, failures=failures, error=error)

    async def finish(self, outcome: Outcome) -> bool:
        """In one commit: the new state, the job's end, and the removal of its rows. False if it must be redone."""
        stored, log = await Stored.read_with_log(self.stored.store, self.stored.name)
        job, old = self._job_in(stored), self.stored.record
        if (stored.record.state, stored.record.settings) != (old.state, old.settings):
            await self.give_back()
            return False
        record, blobs = _with_state(stored.record, job, outcome, self.config.kept_versions)
        if not given_up(job):
            ended = _learned(job, outcome, record.model_version, blobs)
        else:
            ended = replace(job, status="failed", progress=0.0, reserved_until=0.0, parked=job.parked or new_key())
            if job.in_log and ended.parked:
                blobs[ended.parked] = encode_rows(_rows_of(job, log))
        rest = without(log, job.first, job.through) if job.in_log else log
        await stored.rewrite(record.with_job(ended), rest, blobs, keep_tail=True)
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
    job = replace(job, status="running", attempts=job.attempts + 1, reserved_until=now + config.lease_seconds)
    await stored.update(stored.record.with_job(job))
    return Claim(stored, job, config)


def _rows_of(job: Job, log: Rows | None) -> Rows:
    assert log is not None
    return log[(log.keys >= job.first) & (log.keys <= job.through)]


def _with_state(record: Record, job: Job, outcome: Outcome, kept_versions: int) -> tuple[Record, dict[str, bytes]]:
    if outcome.state is None:
        return replace(record, removed_rows=record.removed_rows + (job.rows if job.in_log else 0)), {}
    key = new_key()
    record = replace(record, state=key, ready=outcome.ready)
    if outcome.published:
        number = 1 + max((version.version for version in record.versions), default=0)
        versions = (*record.versions, Version(number, job.number, key))[-kept_versions:]
        record = replace(record, model_version=number, versions=versions)
    return record, {key: outcome.state}


def _learned(job: Job, outcome: Outcome, model_version: int, blobs: dict[str, bytes]) -> Job:
    """The finished job. Its curves join `blobs`."""
    blobs[curves := new_key()] = orjson.dumps(outcome.curves, option=orjson.OPT_SERIALIZE_NUMPY)
    ended = replace(job, status="done", progress=1.0, reserved_until=0.0, error=None, parked=None, curves=curves)
    return replace(
        ended, published=outcome.published, model_version=model_version, reason=outcome.reason, seconds=outcome.seconds
    )
