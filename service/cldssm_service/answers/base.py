"""What all answers share."""

from collections.abc import Iterator, Sized
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Time = str | int  # ISO 8601 in UTC, or a step number
Readiness = Literal["warming_up", "ready"]

_LONGEST_SHOWN = 300


class _Shortened:
    def __init__(self, entries: Sized) -> None:
        self._count = len(entries)

    def __repr__(self) -> str:
        return f"<{self._count} entries>"


class Answer(BaseModel):
    """Fields that a newer server adds are kept as attributes."""

    model_config = ConfigDict(extra="allow", json_schema_serialization_defaults_required=True)

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """A printed answer fits on a screen, although it may hold a thousand anomalies or a training curve."""
        for name, value in super().__repr_args__():
            is_long = isinstance(value, list | dict) and len(repr(value)) > _LONGEST_SHOWN
            yield name, _Shortened(value) if is_long else value
