"""What the operations answer, in the shapes that docs/api.md gives."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import GetPydanticSchema

from cldssm.arrays import Floats
from cldssm_service.answers import Readiness, Time
from cldssm_service.streams.showing import show_time as show_time
from cldssm_service.streams.showing import show_times as show_times

# A contiguous array, which orjson writes without a Python object for each number.
Numbers = Annotated[Floats, GetPydanticSchema(lambda _, schema_of: schema_of(list[float]))]


@dataclass
class RowFault:
    row: int
    column: str | None
    cause: str


@dataclass
class ControlsAnswer:
    stream: str
    accepted: int
    rejected: int
    stored: int
    errors: list[RowFault]
    warnings: list[str]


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
