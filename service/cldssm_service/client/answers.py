"""The service's answers. Fields that a newer server adds are kept as attributes."""

from collections.abc import Iterator, Sized
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

_LISTED = 1000  # errors and anomalies, as in one answer of the service
_LONGEST_SHOWN = 300


class _Shortened:
    def __init__(self, entries: Sized) -> None:
        self._count = len(entries)

    def __repr__(self) -> str:
        return f"<{self._count} entries>"


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow")

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """A printed answer fits on a screen, although it may hold a thousand anomalies or a training curve."""
        for name, value in super().__repr_args__():
            yield (
                name,
                _Shortened(value) if isinstance(value, list | dict) and len(repr(value)) > _LONGEST_SHOWN else value,
            )


class Job(Answer):
    number: int | None = None
    name: str | None = None
    rows: int = 0
    status: Literal["queued", "running", "done", "failed", "deferred"]
    progress: float = 0.0
    published: bool | None = None
    model_version: int | None = None
    error: str | None = None
    reason: str | None = None
    rows_needed: int | None = None

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "running")


class StreamSummary(Answer):
    name: str
    status: str
    targets: list[str]
    controls: list[str]
    tasks_closed: int
    pending_tasks: int
    failed_tasks: int
    model_version: int


class StreamInfo(StreamSummary):
    step: str | None
    timezone: str
    horizon: int
    rows: int
    raw_rows: int
    state_bytes: int
    first_time: str | int | None
    last_time: str | int | None
    open_task: dict[str, Any]
    versions: list[dict[str, Any]]
    performance: dict[str, Any]


class UnusedRow(Answer):
    row: int | None
    column: str | None
    cause: str


class Anomaly(Answer):
    time: str | int
    target: str
    value: float
    expected: float
    score: float


class IngestReport(Answer):
    """What became of the rows, over all the batches that they were sent in."""

    stream: str
    accepted: int = 0
    updated: int = 0
    duplicate: int = 0
    late: int = 0
    rejected: int = 0
    errors: list[UnusedRow] = []
    warnings: list[str] = []
    anomalies: list[Anomaly] = []
    task: str | None = None
    closed: Job | None = None
    created: dict[str, Any] | None = None

    def add(self, later: "IngestReport") -> None:
        for count in ("accepted", "updated", "duplicate", "late", "rejected"):
            setattr(self, count, getattr(self, count) + getattr(later, count))
        self.errors = (self.errors + later.errors)[:_LISTED]
        self.warnings = list(dict.fromkeys(self.warnings + later.warnings))
        self.anomalies = (self.anomalies + later.anomalies)[-_LISTED:]
        self.task, self.closed, self.created = later.task, later.closed or self.closed, self.created or later.created
