"""Answers about the future. A forecast is plain dictionaries of arrays, since checking each number would be slow."""

from typing import NotRequired

from typing_extensions import TypedDict

from cldssm.forecast import Component, ControlSource, TargetForecast
from cldssm_service.answers.base import Answer, Readiness, Time
from cldssm_service.answers.rows import UnusedRow


class ForecastAnswer(TypedDict):
    stream: str
    model_version: int
    status: Readiness
    component: Component
    controls: ControlSource
    pending_tasks: int
    origin: Time
    age_seconds: float | None
    time: list[Time]
    forecast: dict[str, TargetForecast]
    steps: NotRequired[list[int]]
    timezone: NotRequired[str]


class ControlsReport(Answer):
    stream: str
    accepted: int
    rejected: int
    stored: int
    errors: list[UnusedRow]
    warnings: list[str]
