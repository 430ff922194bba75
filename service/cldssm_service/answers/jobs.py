"""Answers about closed tasks."""

from typing import Any, Literal

from pydantic import Field

from cldssm_service.answers.base import Answer, Time


class Job(Answer):
    """A closed task. One that is `deferred` was too short to close, and its rows are carried into the next."""

    number: int | None = None
    name: str | None = None
    rows: int = 0
    status: Literal["queued", "running", "done", "failed", "deferred"]
    progress: float = 0.0
    published: bool = False
    model_version: int | None = None
    error: str | None = None
    reason: str | None = None
    discarded: bool = False
    undone: bool = Field(False, description="A rollback took the task back, so the model does not hold it.")
    attempts: int = 0
    seconds: float | None = None
    first_time: Time | None = None
    last_time: Time | None = None
    rows_needed: int | None = None
    curves: dict[str, Any] | None = None

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "running")


class JobList(Answer):
    stream: str
    tasks: list[Job]
