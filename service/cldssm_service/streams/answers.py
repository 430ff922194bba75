"""What the operations answer, in the shapes that docs/api.md gives."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, GetPydanticSchema

from cldssm.arrays import Floats, Ints
from cldssm.reports import Anomaly
from cldssm.settings import Settings
from cldssm.time.durations import SECOND
from cldssm_service.streams.record import Faults, JobStatus

Time = str | int  # ISO 8601 in UTC, or a step number
# A contiguous array, which orjson writes without a Python object for each number.
Numbers = Annotated[Floats, GetPydanticSchema(lambda _, schema_of: schema_of(list[float]))]
Readiness = Literal["warming_up", "ready"]


def show_times(keys: Ints | list[int], timed: bool) -> list[Time]:
    numbers = np.asarray(keys, np.int64)
    if not timed:
        return list(numbers.tolist())
    unit: Literal["us", "s"] = "us" if (numbers % SECOND).any() else "s"
    return list(np.datetime_as_string(numbers.view("datetime64[us]"), unit, "UTC").tolist())


def show_time(key: int | None, timed: bool) -> Time | None:
    return None if key is None else show_times([key], timed)[0]


@dataclass
class JobAnswer:
    number: int
    name: str | None
    rows: int
    status: JobStatus
    progress: float
    published: bool
    model_version: int | None
    error: str | None
    reason: str | None
    discarded: bool
    attempts: int
    seconds: float | None
    first_time: Time | None
    last_time: Time | None
    curves: dict[str, Any] | None = None


@dataclass
class Deferred:
    """The task is too short to learn from, so its rows are carried into the next."""

    name: str | None
    rows: int
    rows_needed: int
    status: Literal["deferred"] = "deferred"


@dataclass
class JobList:
    stream: str
    tasks: list[JobAnswer]


@dataclass
class RowFault:
    row: int
    column: str | None
    cause: str


@dataclass
class AnomalyAnswer:
    time: Time
    target: str
    value: float
    expected: float
    score: float


def show_anomalies(anomalies: list[Anomaly], timed: bool) -> list[AnomalyAnswer]:
    times = show_times([anomaly.key for anomaly in anomalies], timed) if anomalies else []
    return [
        AnomalyAnswer(time, one.target, float(one.value), float(one.expected), float(one.score))
        for time, one in zip(times, anomalies, strict=True)
    ]


@dataclass
class IngestAnswer:
    stream: str
    accepted: int
    updated: int
    duplicate: int
    late: int
    rejected: int
    errors: list[RowFault]
    warnings: list[str]
    task: str | None
    closed: JobAnswer | Deferred | None = None
    created: Settings | None = None
    anomalies: list[AnomalyAnswer] = field(default_factory=list)
    notes: dict[str, Any] | None = None


@dataclass
class ControlsAnswer:
    stream: str
    accepted: int
    rejected: int
    stored: int
    errors: list[RowFault]
    warnings: list[str]


@dataclass
class Withdrawal:
    stream: str
    withdrawn: int


@dataclass
class TargetForecast:
    mean: Numbers
    quantiles: dict[str, Numbers]


@dataclass
class ForecastAnswer:
    stream: str
    model_version: int
    status: Readiness
    component: str
    controls: Literal["given", "partial", "estimated", "none"]
    pending_tasks: int
    origin: Time | None
    age_seconds: float | None
    time: list[Time]
    forecast: dict[str, TargetForecast]


@dataclass
class OpenTask:
    name: str | None
    rows: int


@dataclass
class VersionAnswer:
    version: int
    task: int


class StreamAnswer(Settings):
    """A stream's settings and its state."""

    name: str
    status: Readiness
    rows: int = Field(description="Every row ever accepted.")
    raw_rows: int = Field(description="The rows that are still stored.")
    tasks_closed: int
    pending_tasks: int
    failed_tasks: int
    model_version: int
    state_bytes: int = Field(description="The size of the current learned state.")
    first_time: Time | None
    last_time: Time | None
    open_task: OpenTask
    versions: list[VersionAnswer] = Field(description="What a rollback can restore.")
    faults: Faults
    performance: dict[str, Any] = Field(description="Error, skill, coverage and weights, by target and horizon band.")


@dataclass
class StreamOutline:
    name: str
    status: Readiness
    targets: list[str]
    controls: list[str]
    tasks_closed: int
    pending_tasks: int
    failed_tasks: int
    model_version: int


@dataclass
class StreamList:
    streams: list[StreamOutline]


@dataclass
class Trace:
    time: list[Time]
    values: dict[str, list[float | None]]


@dataclass
class HistoryAnswer:
    stream: str
    fit: Trace
    rows: Trace
    anomalies: list[AnomalyAnswer]
    boundaries: list[Time]
