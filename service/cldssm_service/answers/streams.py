"""Answers about streams as a whole."""

from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from cldssm_service.answers.base import Answer, Readiness, Time
from cldssm_service.answers.rows import Anomaly, Trace

Concern = Literal["failed", "alarming", "stale", "poor"]  # the most pressing first


class OpenTask(TypedDict):
    name: str | None
    rows: int


class KeptVersion(TypedDict):
    version: int
    task: int
    created_at: str | None
    last_time: Time | None
    undone: bool


class Undoable(TypedDict):
    """What a rollback without a body would take back."""

    version: int
    tasks: int
    after: Time | None
    last_time: Time | None


class Faults(TypedDict):
    count: int
    recent: list[str]


class StreamSummary(Answer):
    name: str
    status: Readiness
    state: Concern | Readiness = Field("ready", description="The most pressing concern, or else the status.")
    concerns: list[Concern] = Field([])
    timezone: str = "UTC"
    targets: list[str]
    controls: list[str]
    tasks_closed: int
    pending_tasks: int
    failed_tasks: int
    model_version: int
    last_time: Time | None = None
    skill: float | None = Field(None, description="The mean over its targets and bands of leads.")
    open_incidents: int = 0


class StreamInfo(StreamSummary):
    """A stream's state. All its settings stand beside these fields."""

    step: str | None
    horizon: int
    rows: int = Field(description="The rows accepted, less those that a rollback or a discard took back.")
    raw_rows: int = Field(description="The rows that are still stored.")
    state_bytes: int = Field(description="The size of the current learned state.")
    first_time: Time | None
    open_task: OpenTask
    versions: list[KeptVersion] = Field(description="What a rollback can restore, beside version 0.")
    rollback: Undoable | None = None
    faults: Faults
    file_options: dict[str, Any] | None = Field(None, description="The options that the last table was read with.")
    performance: dict[str, Any] = Field(description="Error, skill, coverage and weights, by target and horizon band.")


class StreamList(Answer):
    streams: list[StreamSummary]
    next: str | None = Field(None, description="The `after` that gives the next page, if there is one.")
    total: int = Field(0, description="The streams that `match` finds.")
    counts: dict[Concern, int] = Field({}, description="How many of them have each concern.")


class History(Answer):
    stream: str
    fit: Trace
    rows: Trace
    anomalies: list[Anomaly]
    boundaries: list[Time]
