"""What the list of streams shows of a live state. It is stored a little later than the rows, for many at once."""

from statistics import fmean
from typing import Any, NamedTuple

import orjson

from cldssm_service.store.base import Change, Commit
from cldssm_service.streams.stored import Stored

SIGNS = "signs"  # the key of their blob
FEWEST_FORECASTS = 3  # with fewer, a skill is luck


class Signs(NamedTuple):
    origin: int | None = None
    timed: bool = False
    step: int | None = None  # in microseconds
    skill: float | None = None
    open_incidents: int = 0

    @classmethod
    def decode(cls, blob: bytes) -> "Signs":
        return cls(*orjson.loads(blob))

    def commit(self, stored: Stored) -> Commit:
        """It loses to any other write, so older signs never replace newer ones."""
        change = Change(put={SIGNS: orjson.dumps(tuple(self))}, outline=stored.record.outline(stored.stamp.id))
        return Commit(stored.name, stored.stamp, change)


def skill_of(performance: dict[str, list[dict[str, Any]]]) -> float | None:
    """The mean over all targets and bands of leads that have been scored."""
    scored = [band for bands in performance.values() for band in bands if band["forecasts"] >= FEWEST_FORECASTS]
    skills = [band["skill"] for band in scored if band["skill"] is not None]
    return round(fmean(skills), 4) if skills else None
