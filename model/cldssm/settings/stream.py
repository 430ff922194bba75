"""A stream's settings, and the checks on them."""

from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from cldssm import limits
from cldssm.errors import InvalidInputError
from cldssm.settings.network import ModelSettings, TrainingSettings
from cldssm.time.durations import Duration

TIME_NAMES = ("time", "timestamp", "ts", "ds", "date", "datetime")
_REGION_NEEDED = ("GB", "UK")  # the days that all its regions share lack Easter Monday and the summer bank holiday


def _checked_duration(text: str) -> str:
    Duration.parse(text)
    return text.upper()


def _checked_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name[:60]!r} is not an IANA time zone; write it like Europe/Berlin or UTC") from None
    return name


def _checked_country(code: str) -> str:
    import holidays  # slow to import, and most streams name no country

    country, _, region = code.upper().partition("-")
    regions = holidays.list_supported_countries().get(country)
    if regions is None:
        raise ValueError(f"no public holidays are known for {code[:20]!r}; use an ISO 3166 code like DE or AU-VIC")
    if not region and country not in _REGION_NEEDED:
        return country
    codes = {name.upper(): f"{country}-{name}" for name in regions}
    if region not in codes:
        cause = f"no region {region[:20]!r} is known" if region else "the public holidays depend on the region"
        raise ValueError(f"{cause} in {country}; use one of {', '.join(codes.values()) or country}")
    return codes[region]


Name = Annotated[str, Field(min_length=1, max_length=limits.MAX_NAME_LENGTH)]
Zone = Annotated[str, AfterValidator(_checked_timezone)]
IsoDuration = Annotated[str, AfterValidator(_checked_duration)]
Bound = Annotated[float, Field(ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)] | None


class Settings(BaseModel):
    """A stream's settings. Only `targets` is required."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    targets: list[Name] = Field(min_length=1, max_length=limits.MAX_TARGETS, description="The columns to forecast.")
    controls: list[Name] = Field([], max_length=limits.MAX_CONTROLS, description="Inputs that drive the targets.")
    past_controls: list[Name] = Field([], description="Those controls whose future is never known.")
    counters: list[Name] = Field([], description="Those targets that are cumulative meter readings.")
    bounds: dict[Name, tuple[Bound, Bound]] = Field({}, description="Lowest and highest value, by target.")
    step: IsoDuration | None = Field(None, description="Time between rows. Inferred when absent.")
    timezone: Zone = Field("UTC", description="The local clock.")
    country: Annotated[str, AfterValidator(_checked_country)] | None = Field(None, description="For public holidays.")
    horizon: int = Field(200, ge=1, le=limits.MAX_HORIZON, description="How far training and calibration look.")
    method: Literal["none", "ewc", "mas", "si", "lwf", "vcl"] = Field("lwf", description="How old tasks are kept.")
    strength: float = Field(1.0, ge=0, le=1e6, description="Multiplies the method's default weight.")
    adaptation: Literal["none", "forgetting", "ou"] = Field("forgetting", description="How old tasks fade.")
    memory_windows: int = Field(0, ge=0, le=limits.MAX_MEMORY_WINDOWS, description="Raw windows to keep.")
    without: list[Name] = Field([], description="Members to leave out, by name, to see what they add.")
    seed: int = Field(0, ge=0, lt=2**32)
    auto_close: bool = Field(True, description="Whether tasks also close by themselves.")
    close_every: IsoDuration | None = Field(None, description="Close on this schedule of stream time.")
    lateness: IsoDuration | None = Field(None, description="How much of the tail an automatic close leaves open.")
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """Like the constructor, but a fault is an `InvalidInputError`."""
        try:
            return cls(**keywords)
        except ValidationError as error:
            causes = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'settings'}: {e['msg']}" for e in error.errors())
            raise InvalidInputError(causes) from None

    @property
    def columns(self) -> list[str]:
        """The order of the values in a row."""
        return self.targets + self.controls

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        for name in self.columns:
            if self.columns.count(name) > 1:
                raise ValueError(f"column {name!r} is listed twice; a column is either a target or a control")
            if name.lower() in TIME_NAMES:
                raise ValueError(f"{name!r} names a row's time, so it cannot be a target or a control")
        for key, parent in (("past_controls", "controls"), ("counters", "targets"), ("bounds", "targets")):
            if unknown := [name for name in getattr(self, key) if name not in getattr(self, parent)]:
                raise ValueError(f"{key} names {unknown[0]!r}; list it under {parent} too")
        for name, (low, high) in self.bounds.items():
            if low is not None and high is not None and low > high:
                raise ValueError(f"the bounds of {name!r} are in the wrong order; write [lowest, highest]")
        return self
