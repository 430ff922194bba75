"""Answers about rows."""

from typing import Any

from pydantic import Field

from cldssm_service.answers.base import Answer, Time
from cldssm_service.answers.jobs import Job
from cldssm_service.limits import MAX_REPORTED_ROWS


class UnusedRow(Answer):
    row: int | None
    column: str | None
    cause: str


class Anomaly(Answer):
    time: Time
    target: str
    value: float
    expected: float
    score: float


class Trace(Answer):
    time: list[Time]
    values: dict[str, list[float | None]]


class IngestReport(Answer):
    """What became of the rows."""

    stream: str
    accepted: int = 0
    updated: int = 0
    duplicate: int = 0
    late: int = 0
    rejected: int = 0
    errors: list[UnusedRow] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    anomalies: list[Anomaly] = Field(default_factory=list)
    task: str | None = None
    closed: Job | None = None
    created: dict[str, Any] | None = Field(None, description="The settings of a stream that the rows created.")
    notes: dict[str, Any] | None = Field(None, description="What the table reader chose.")
    first_time: Time | None = Field(None, description="Of the rows read. Only for a table or in a dry run.")
    last_time: Time | None = None
    sample: Trace | None = Field(None, description="The first and the last few of them.")

    def add(self, later: "IngestReport") -> None:
        """Take in the report of the next batch."""
        for count in ("accepted", "updated", "duplicate", "late", "rejected"):
            setattr(self, count, getattr(self, count) + getattr(later, count))
        self.errors = (self.errors + later.errors)[:MAX_REPORTED_ROWS]
        self.warnings = list(dict.fromkeys(self.warnings + later.warnings))
        self.anomalies = (self.anomalies + later.anomalies)[-MAX_REPORTED_ROWS:]
        self.task, self.closed, self.created = later.task, later.closed or self.closed, self.created or later.created


class Withdrawal(Answer):
    stream: str
    withdrawn: int
