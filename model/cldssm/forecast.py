"""A forecast, as arrays, in the shape of the service's answer, and as a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
import pandas as pd
from pydantic import GetPydanticSchema
from typing_extensions import TypedDict  # pydantic reads the standard one only from Python 3.12

from cldssm.arrays import Floats, Ints

Component = Literal["blend", "dssm"]
ControlSource = Literal["given", "partial", "estimated", "none"]


# Contiguous arrays, which orjson writes without a Python object for each number. NaN is written as null.
Numbers = Annotated[Floats, GetPydanticSchema(lambda _, schema_of: schema_of(list[float | None]))]
Samples = Annotated[Floats, GetPydanticSchema(lambda _, schema_of: schema_of(list[list[float | None]]))]


class TargetForecast(TypedDict):
    mean: Numbers
    quantiles: dict[str, Numbers]
    probability: NotRequired[Numbers]
    reached: NotRequired[Numbers]
    effects: NotRequired[dict[str, Numbers]]
    samples: NotRequired[Samples]


@dataclass(frozen=True)
class Forecast:
    """An entry is a step or, with an aggregate, a period. What was not asked for is None.

    `keys` and `origin` are microseconds since 1970 (UTC) if `timed`, and step numbers otherwise.
    """

    targets: list[str]
    keys: Ints
    timed: bool
    origin: int
    mean: Floats  # (entry, target)
    levels: list[float]
    quantiles: Floats  # (entry, target, level)
    component: Component
    controls: ControlSource
    status: Literal["warming_up", "ready"]
    timezone: str | None = None  # with times="local"
    steps: Ints | None = None  # (entry): how many steps each aggregate is over
    samples: Floats | None = None  # (path, entry, target)
    probability: Floats | None = None  # (entry, target)
    reached: Floats | None = None  # (entry, target)
    effects: dict[str, Floats] | None = None  # each (entry, target)

    def by_target(self) -> dict[str, TargetForecast]:
        """The numbers in the shape of the service's answer, as contiguous arrays."""
        return {name: self._of_target(target) for target, name in enumerate(self.targets)}

    def to_pandas(self) -> pd.DataFrame:
        """One row for each target and entry, with the mean, a column for each quantile, and what else was asked."""
        times: pd.Index[Any] = pd.Index(self.keys)
        if self.timed:
            times = pd.to_datetime(self.keys, unit="us", utc=True).tz_convert(self.timezone or "UTC")
        return long_frame(times, self.steps, self.by_target())

    def _of_target(self, target: int) -> TargetForecast:
        own = TargetForecast(
            mean=self.mean[:, target].copy(),
            quantiles=dict(zip(map(str, self.levels), self.quantiles[:, target].T.copy(), strict=True)),
        )
        if self.probability is not None and self.reached is not None:
            own["probability"], own["reached"] = self.probability[:, target].copy(), self.reached[:, target].copy()
        if self.effects is not None:
            own["effects"] = {name: effect[:, target].copy() for name, effect in self.effects.items()}
        if self.samples is not None:
            own["samples"] = np.ascontiguousarray(self.samples[:, :, target])
        return own


def long_frame(times: "pd.Index[Any]", steps: Ints | None, targets: Mapping[str, TargetForecast]) -> pd.DataFrame:
    """A forecast as one table. The library, the client and CSV all have these columns."""
    columns = [_columns(own) for own in targets.values()]
    numbers = np.concatenate([np.array(list(own.values()), float).T for own in columns])
    entries = np.tile(np.arange(len(times)), len(targets))
    labels = {"time": times[entries], "target": np.repeat(list(targets), len(times))}
    if steps is not None:
        labels["steps"] = np.asarray(steps)[entries]
    return pd.concat([pd.DataFrame(labels), pd.DataFrame(numbers, columns=list(columns[0]))], axis=1)


def _columns(own: TargetForecast) -> dict[str, Floats]:
    columns = {"mean": own["mean"]} | {f"q{level}": values for level, values in own["quantiles"].items()}
    if "reached" in own:
        columns |= {"probability": own["probability"], "reached": own["reached"]}
    columns |= {f"effect_{name}": effect for name, effect in own.get("effects", {}).items()}
    return columns | {f"sample_{number}": path for number, path in enumerate(own.get("samples", ()), 1)}
