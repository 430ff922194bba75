"""What a Forecaster tells its caller."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cldssm.arrays import Floats, Ints
from cldssm.rows.batch import RowError, Rows


class Anomaly(NamedTuple):
    """A value far from its forecast. `score` is the miss in standard deviations of the usual one."""

    key: int
    target: str
    value: float
    expected: float
    score: float


@dataclass(frozen=True)
class Scores:
    """Every applied row's anomaly score (row, target), which is NaN for a missing value."""

    keys: Ints
    scores: Floats
    anomalies: list[Anomaly]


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


@dataclass(frozen=True)
class TaskReport:
    """`reason` says why a network was not published."""

    rows: int
    published: bool
    reason: str | None = None
    curves: dict[str, list[float]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Summary:
    step: str | None
    timed: bool
    rows: int
    raw_rows: int
    first_key: int | None
    last_key: int | None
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
