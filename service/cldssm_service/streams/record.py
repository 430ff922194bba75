"""A stream's record: everything that is stored about it but its rows and its learned states."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple, Self
from uuid import uuid4

import orjson
from pydantic import TypeAdapter, ValidationError

from cldssm.errors import StateFormatError
from cldssm.rows.holds import Holds
from cldssm.settings import Settings
from cldssm.storage.archive import FORMAT_VERSION
from cldssm_service import limits
from cldssm_service.errors import NotFoundError
from cldssm_service.streams.migration import BEFORE_ALL, record_from_format_1

JobStatus = Literal["queued", "running", "done", "failed"]

SHARED_RECORDS = 64


class Span(NamedTuple):
    """The keys above `after`, up to and including `through`."""

    after: int
    through: int


@dataclass(frozen=True, slots=True)
class Job:
    """A closed task. Its rows are in the log until it is done, or until a later task passes it after it has failed."""

    number: int
    name: str | None
    rows: int
    timed: bool
    first: int
    through: int  # the boundary: the last key that belongs to it
    undo: Span  # what a rollback of the request that closed it takes back
    status: JobStatus = "queued"
    progress: float = 0.0
    published: bool = False
    discarded: bool = False
    undone: bool = False
    learned_in: int | None = None  # a version's `id`
    model_version: int | None = None
    error: str | None = None
    reason: str | None = None
    seconds: float | None = None
    attempts: int = 0
    failures: int = 0
    deaths: int = 0
    reserved_until: float = 0.0  # a running job's lease, or the pause after a failure; Unix seconds
    parked: str | None = None  # its rows, once a later task has passed it
    curves: str | None = None

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def in_log(self) -> bool:
        return self.status != "done" and self.parked is None

    @property
    def span(self) -> Span:
        return Span(self.first - 1, self.through)


@dataclass(frozen=True, slots=True)
class Version:
    """A learned state that the stream has been in. Those with the same network share a `number`."""

    id: int = 0
    number: int = 0
    task: int = 0
    state: str | None = None  # None is the empty model
    ready: bool = False
    through: int = BEFORE_ALL  # the last key that it holds
    timed: bool = False
    undo: Span | None = None  # as in the job that made it
    back: int = 0  # the `id` of the version from before that job's request
    created_at: float | None = None  # Unix seconds


@dataclass(frozen=True, slots=True)
class Faults:
    """What the routes for agents could not use."""

    count: int = 0
    recent: tuple[str, ...] = ()


class Upload(NamedTuple):
    """The latest requests that a rollback treats as one, and the rows that they brought."""

    name: str
    span: Span


@dataclass(frozen=True)
class Record:
    """`controls`, a version's `state` and the like are keys of blobs. Such a blob never changes."""

    settings: Settings
    format: int = FORMAT_VERSION
    epoch: int = 0  # changes with the state or the log's head, when a cache cannot catch up and must be rebuilt
    lineage: tuple[Version, ...] = (Version(),)  # version 0, the kept ones that led to the present, and the present
    undone: tuple[Version, ...] = ()  # those that followed it, until another task is learned
    last_id: int = 0
    last_number: int = 0
    open_name: str | None = None
    tasks_closed: int = 0
    jobs: tuple[Job, ...] = ()
    holds: Holds = ()
    upload: Upload | None = None
    controls: str | None = None
    other_rows: int = 0  # accepted, but neither in the present version nor in the log: withdrawn or parked
    removals: int = 0  # counts the times that rows were taken back
    last_removals: tuple[Span, ...] = ()
    faults: Faults = Faults()
    file_options: dict[str, Any] | None = None

    @property
    def present(self) -> Version:
        return self.lineage[-1]

    @property
    def model_version(self) -> int:
        return self.present.number

    @property
    def pending(self) -> list[Job]:
        return [job for job in self.jobs if job.pending]

    @cached_property
    def held(self) -> list[Job]:
        """The jobs whose rows are still stored."""
        return [job for job in self.jobs if job.status != "done"]

    @property
    def in_log(self) -> list[Job]:
        return [job for job in self.held if job.in_log]

    @cached_property
    def closed_through(self) -> int:
        return max([self.present.through, *(job.through for job in self.in_log)])

    @property
    def blobs(self) -> set[str]:
        keys = [self.controls, *(version.state for version in self.lineage + self.undone)]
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

    def outline(self, stream_id: str) -> bytes:
        """What `GET /streams` needs of it."""
        outline = {
            "id": stream_id,
            "status": "ready" if self.present.ready else "warming_up",
            "targets": self.settings.targets,
            "controls": self.settings.controls,
            "timezone": self.settings.timezone,
            "tasks_closed": self.tasks_closed,
            "pending_tasks": len(self.pending),
            "failed_tasks": sum(job.status == "failed" for job in self.jobs),
            "model_version": self.model_version,
        }
        return orjson.dumps(outline)


_RECORD = TypeAdapter(Record)


@lru_cache(SHARED_RECORDS)  # the young streams of a fleet have equal records
def decode_record(data: bytes) -> Record:
    try:
        fields = orjson.loads(data)
        if fields["format"] > FORMAT_VERSION:
            raise StateFormatError(
                f"the stream was stored by a newer release (format {fields['format']}); upgrade cldssm"
            )
        record = _RECORD.validate_python(record_from_format_1(fields) if fields["format"] == 1 else fields)
    except ValidationError as error:
        raise StateFormatError(f"the stream's record is damaged: {error.errors()[0]['msg']}") from error
    except (orjson.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise StateFormatError(f"the stream's record is damaged: {error!r:.200}") from error
    if not record.lineage:
        raise StateFormatError("the stream's record is damaged: it has no version")
    return record


def new_key() -> str:
    return uuid4().hex
