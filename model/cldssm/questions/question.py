"""What can be asked of a forecast. The library, the service and the command line share these names."""

from datetime import date
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema, model_validator

from cldssm import limits
from cldssm.errors import InvalidInputError
from cldssm.forecast import Component
from cldssm.time.durations import Duration

Aggregate = Literal["sum", "mean", "max", "min"]
DEFAULT_QUANTILES = (0.1, 0.5, 0.9)
MAX_SAMPLES = 100_000
_LEVEL_DIGITS = 10  # so that an interval of 80 gives 0.1, not 0.09999999999999998


def _steps_or_duration(given: Any) -> int | str:
    if isinstance(given, str) and given[:1] in ("P", "p"):
        Duration.parse(given)
        return given.upper()
    try:
        steps = float(given)
    except (TypeError, ValueError, OverflowError):
        steps = 0.0
    if isinstance(given, bool) or not (steps.is_integer() and 1 <= steps <= limits.MAX_HORIZON):
        raise ValueError(
            f"must be a whole number from 1 to {limits.MAX_HORIZON}, or an ISO 8601 duration like PT6H or P1D, "
            f"not {given!r:.40}"
        )
    return int(steps)


def _numbers(given: Any) -> Any:
    """One number, several, or text like 0.1,0.9. Each is read as it prints, so that a float32 0.1 is 0.1."""
    parts = list(given) if np.iterable(given) and not isinstance(given, str | dict) else [given]
    if len(parts) > limits.MAX_QUANTILES:
        return parts
    return [piece for part in parts for piece in str(part).split(",", limits.MAX_QUANTILES)]


def _names(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _moment(given: Any) -> Any:
    if isinstance(given, bool) or not isinstance(given, str | int | float | date | np.datetime64 | np.integer):
        raise ValueError("must be a time, a step number or 'now'")
    return given


Length = Annotated[int | str, BeforeValidator(_steps_or_duration)]
Start = Annotated[Any, BeforeValidator(_moment), WithJsonSchema({"type": ["string", "number"]})]
Targets = Annotated[list[str], Field(min_length=1, max_length=limits.MAX_TARGETS), BeforeValidator(_names)]
_SEVERAL = Field(max_length=limits.MAX_QUANTILES)
Quantiles = Annotated[list[Annotated[float, Field(gt=0, lt=1)]], _SEVERAL, BeforeValidator(_numbers)]
Percentages = Annotated[list[float], _SEVERAL, BeforeValidator(_numbers)]


class QuestionKeys(BaseModel):
    """The keys of a question that hold no rows. None leaves the choice to the stream."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    horizon: Length | None = Field(None, description="Steps, or a duration, from `start`. Default: the stream's.")
    start: Start | None = Field(None, description="The first step wanted: a time, a step number or `now`.")
    target: Targets | None = Field(None, description="Only these targets.")
    quantiles: Quantiles | None = Field(None, description="Default: 0.1, 0.5 and 0.9.")
    level: Percentages | None = Field(None, description="Central intervals, in percent.")
    component: Component | None = Field(None, description="`dssm` is the deep state-space model alone.")
    times: Literal["utc", "local"] = Field("utc", description="`local` gives times with the stream's offset.")
    samples: int | None = Field(None, ge=1, le=MAX_SAMPLES, description="Paths, joint across steps and targets.")
    aggregate: Aggregate | None = Field(None, description="Forecast this summary of the steps.")
    every: Length | None = Field(None, description="One aggregate for each calendar period, or number of steps.")
    above: float | None = Field(None, description="Give the probability of a value above this.")
    below: float | None = Field(None, description="Give the probability of a value below this.")
    explain: bool = Field(False, description="Give the effects that the mean is made of.")

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.every and not self.aggregate:
            raise ValueError("`every` needs an `aggregate`: sum, mean, max or min")
        if self.explain and self.aggregate in ("max", "min"):
            raise ValueError(f"a {self.aggregate} is no sum of effects; ask for `explain` with sum, mean or alone")
        if self.above is not None and self.below is not None and self.below > self.above:
            raise ValueError("`above` and `below` together ask about leaving a band, so `below` must be the lower")
        if bad := [percent for percent in self.level or () if not 1 <= percent <= 99.9999]:
            raise ValueError(f"a level is a percentage from 1 to 99.9999, like 80 or 95, not {bad[0]:g}")
        if self.level and (count := len(self.levels)) > limits.MAX_QUANTILES:
            raise ValueError(f"at most {limits.MAX_QUANTILES} quantiles can be asked for, not {count}")
        return self

    @property
    def levels(self) -> list[float]:
        """The sorted quantiles that were asked for, by themselves or as central intervals."""
        if self.quantiles is None and not self.level:
            return list(DEFAULT_QUANTILES)
        ends = (round(0.5 + side * percent / 200, _LEVEL_DIGITS) for percent in self.level or () for side in (-1, 0, 1))
        return sorted({*(self.quantiles or ()), *ends})

    @property
    def has_threshold(self) -> bool:
        return self.above is not None or self.below is not None


class Question(QuestionKeys):
    controls: Any = None
    context: Any = None

    @classmethod
    def of(cls, **keys: Any) -> Self:
        """As the constructor, but with the library's error."""
        try:
            return cls(**keys)
        except ValidationError as error:
            raise InvalidInputError("; ".join(map(_cause, error.errors()))) from None


def _cause(fault: Any) -> str:
    key, message = "".join(fault["loc"][:1]), fault["msg"]
    if fault["type"] == "extra_forbidden":
        return f"{key!r} is not a key of a forecast"
    if message.startswith("Input "):
        return f"{key} {message.removeprefix('Input ')}, not {fault['input']!s:.40}"
    return f"{key} {message.removeprefix('Value error, ')}".strip()
