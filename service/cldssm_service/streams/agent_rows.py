"""The values that an agent sends for one stream."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
FIRST_KEY, LAST_KEY = ((end.replace(tzinfo=UTC) - EPOCH) // MICROSECOND for end in (datetime.min, datetime.max))


@dataclass(slots=True)
class AgentRows:
    counters: list[str] = field(default_factory=list)  # the fields that are cumulative
    rows: dict[int, dict[str, float]] = field(default_factory=dict)  # by time, in microseconds since 1970
    faults: list[str] = field(default_factory=list)

    def add(self, key: int, name: str, value: float) -> None:
        """NaN is a missing value."""
        if (row := self.rows.get(key)) is not None:
            row[name] = value
        elif FIRST_KEY <= key <= LAST_KEY:
            self.rows[key] = {name: value}
        else:
            self.faults.append("a time is out of range; check its unit, or the precision")

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows.values() for name in row))

    def records(self, fields: list[str] | None = None) -> list[dict[str, Any]]:
        """The rows as `/ingest` takes them, with only these fields."""
        return [
            {"time": EPOCH + key * MICROSECOND, **(row if fields is None else {name: row.get(name) for name in fields})}
            for key, row in self.rows.items()
        ]
