"""What a Forecaster tells its caller."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.rows.batch import RowError, Rows


class Anomaly(NamedTuple):
    """A value far from its forecast. `score` is the miss in standard deviations of the usual one."""

    key: int
    target: str
    value: float
    expected: float
    score: float


class Incident(NamedTuple):
    """One event that a person should look at. `key` is the step that raised it, and `last_key` its latest."""

    key: int
    last_key: int
    target: str
    value: float
    expected: float
    score: float
    open: bool


@dataclass(frozen=True)
class Scores:
    """Every applied row's anomaly score (row, target), which is NaN for a missing value."""

    keys: Ints
    scores: Floats
    anomalies: list[Anomaly]
    incidents: list[Incident] = field(default_factory=list)  # those that the rows raised or extended

    @classmethod
    def joined(cls, parts: list["Scores"]) -> "Scores":
        keys, scores = np.concatenate([part.keys for part in parts]), np.concatenate([part.scores for part in parts])
        latest = {(incident.key, incident.target): incident for part in parts for incident in part.incidents}
        return cls(keys, scores, [anomaly for part in parts for anomaly in part.anomalies], [*latest.values()])


@dataclass(frozen=True)
class TaskReport:
    """`reason` says why a network was not published, and `last_key` where the task ended."""

    rows: int
    published: bool
    reason: str | None = None
    curves: dict[str, list[float]] = field(default_factory=dict, repr=False)
    last_key: int | None = None


class Followed(NamedTuple):
    """The scores of some rows, and the tasks that were learned on the way through them."""

    scores: Scores
    tasks: list[TaskReport]


@dataclass(frozen=True)
class Receipt:
    """What became of the rows of one `observe` call."""

    accepted: int
    updated: int
    duplicate: int
    late: int
    rejected: int
    errors: list[RowError]
    warnings: list[str]
    anomalies: list[Anomaly]
    scores: Floats = field(repr=False)
    incidents: list[Incident] = field(default_factory=list)  # those that the rows raised or extended
    tasks: list[TaskReport] = field(default_factory=list)  # those that the call learned


@dataclass(frozen=True)
class Summary:
    step: str | None
    timed: bool
    rows: int
    raw_rows: int
    first_key: int | None
    last_key: int | None  # the origin
    tasks_learned: int
    state_bytes: int


@dataclass(frozen=True)
class History:
    """The recent past, for a chart. Closed rows are gone, so the model's one-step fit stands in for them."""

    fit_keys: Ints
    fit: Floats  # (point, target)
    rows: Rows
    anomalies: list[Anomaly]
    boundaries: list[int]
