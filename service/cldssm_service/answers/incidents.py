"""Answers about incidents."""

from pydantic import Field

from cldssm_service.answers.base import Answer, Time


class Incident(Answer):
    """One event that a person should look at, however many rows it spans."""

    stream: str
    target: str
    time: Time = Field(description="The row that raised it.")
    last_time: Time
    value: float
    expected: float | None
    score: float | None


class IncidentList(Answer):
    incidents: list[Incident]
    next: str = Field(description="The `after` that gives the incidents raised later.")
