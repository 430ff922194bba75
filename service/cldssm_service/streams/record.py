"""A stream's record: everything that is stored about it but its rows and its learned state."""

from dataclasses import dataclass, replace
from typing import Literal, Self
from uuid import uuid4

import orjson
from pydantic import TypeAdapter, ValidationError

from cldssm.errors import StateFormatError
from cldssm.settings import Settings
from cldssm_service import limits
from cldssm_service.errors import NotFoundError

FORMAT = 1

JobStatus = Literal["queued", "running", "done", "failed"]


@dataclass(frozen=True, slots=True)
class Job:
    """A closed task. Its rows are in the log until it ends, and in the blob `parked` if it has failed."""

    number: int
    name: str | None
    rows: int
    timed: bool
    first: int
    through: int  # the boundary: the last key that belongs to it
    status: JobStatus = "queued"
    progress: float = 0.0
    published: bool = False
    discarded: bool = False
    model_version: int | None = None
    error: str | None = None
    reason: str | None = None
    seconds: float | None = None
    attempts: int = 0
    failures: int = 0
    deaths: int = 0
    reserved_until: float = 0.0  # a running job's lease, or the pause after a failure; Unix seconds
    parked: str | None = None
    curves: str | None = None

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def in_log(self) -> bool:
        return self.pending and self.parked is None


@dataclass(frozen=True, slots=True)
class Version:
    version: int
    task: int
    state: str


@dataclass(frozen=True, slots=True)
class Faults:
    """What the InfluxDB route could not use."""

    count: int = 0
    recent: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Record:
    """`state`, `controls`, and the like in a job or a version, are keys of blobs. A blob never changes."""

    settings: Settings
    format: int = FORMAT
    epoch: int = 0  # changes with the state or the log's head, when a cache cannot catch up and must be rebuilt
    state: str | None = None
    ready: bool = False
    model_version: int = 0
    versions: tuple[Version, ...] = ()
    open_name: str | None = None
    tasks_closed: int = 0
    jobs: tuple[Job, ...] = ()
    controls: str | None = None
    removed_rows: int = 0  # accepted once, but neither learned nor in the log
    faults: Faults = Faults()

    @property
    def pending(self) -> list[Job]:
        return [job for job in self.jobs if job.pending]

    @property
    def held(self) -> list[Job]:
        """The jobs whose rows are still stored."""
        return [job for job in self.jobs if job.status != "done"]

    @property
    def blobs(self) -> set[str]:
        keys = [self.state, self.controls, *(version.state for version in self.versions)]
        keys += [key for job in self.jobs for key in (job.parked, job.curves)]
        return {key for key in keys if key is not None}

    def job(self, number: int) -> Job:
        for job in self.jobs:
            if job.number == number:
                return job
        raise NotFoundError(f"there is no task {number} among this stream's recent ones; GET /tasks lists them")

    def with_job(self, job: Job) -> Self:
        """Add or replace a job, and forget the oldest finished ones."""
        jobs = {other.number: other for other in (*self.jobs, job)}
        done = [number for number, other in jobs.items() if other.status == "done" and number != job.number]
        for number in done[: -limits.KEPT_JOBS]:
            del jobs[number]
        return replace(self, jobs=tuple(jobs.values()), tasks_closed=max(self.tasks_closed, job.number))

    def encode(self) -> bytes:
        return _RECORD.dump_json(self)

    def outline(self) -> bytes:
        """What `GET /streams` says about it."""
        outline = {
            "status": "ready" if self.ready else "warming_up",
            "targets": self.settings.targets,
            "controls": self.settings.controls,
            "tasks_closed": self.tasks_closed,
            "pending_tasks": len(self.pending),
            "failed_tasks": sum(job.status == "failed" for job in self.jobs),
            "model_version": self.model_version,
        }
        return orjson.dumps(outline)


@dataclass(frozen=True)
class _Header:
    format: int


_RECORD = TypeAdapter(Record)
_HEADER = TypeAdapter(_Header)


def decode_record(data: bytes) -> Record:
    try:
        if (found := _HEADER.validate_json(data).format) > FORMAT:
            raise StateFormatError(f"the stream was stored by a newer release (format {found}); upgrade cldssm")
        return _RECORD.validate_json(data)
    except ValidationError as error:
        raise StateFormatError(f"the stream's record is damaged: {error.errors()[0]['msg']}") from error


def new_key() -> str:
    return uuid4().hex
