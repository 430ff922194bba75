"""What the commands print. Results go to standard output; progress and warnings to standard error."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from cldssm_service.tables import Table

_CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # a terminal would obey them
_NAMES_SHOWN = 8
_LINES_SHOWN = 10


def plain(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def say(text: str = "", err: bool = False) -> None:
    typer.echo(plain(text), err=err)


def warn(messages: Sequence[str]) -> None:
    for message in messages[:_LINES_SHOWN]:
        say(f"warning: {message}", err=True)
    if len(messages) > _LINES_SHOWN:
        say(f"warning: and {len(messages) - _LINES_SHOWN:,} more; --json lists them", err=True)


def print_json(result: Any) -> None:
    typer.echo(json.dumps(result, indent=2, allow_nan=False))


def print_facts(facts: dict[str, object]) -> None:
    width = max(map(len, facts))
    for label, fact in facts.items():
        if fact not in (None, ""):
            say(f"{label:{width}}  {fact}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> None:
    """The first `labels` columns are set left, and the rest right. Nothing is cut to fit the terminal."""
    lines = [list(header), *([f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [cell.ljust(widths[at]) if at < labels else cell.rjust(widths[at]) for at, cell in enumerate(line)]
        say("  ".join(cells).rstrip())


def listed(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def choices(table: "Table") -> dict[str, object]:
    frames = list(table.frames.values())
    rows = counted(sum(map(len, frames)), "row")
    if table.time:
        rows += f", {min(f['time'].min() for f in frames)} to {max(f['time'].max() for f in frames)}"
    missing = sum(int(frame.isna().to_numpy().sum()) for frame in frames)
    return {
        "Read": rows,
        "Time": f"{' + '.join(table.time)} ({table.time_format})" if table.time else "none, so rows count steps",
        "Step": table.step,
        "Series": table.series and f"{table.series} ({listed([str(name) for name in table.frames])})",
        "Targets": listed(table.targets),
        "Controls": listed(table.controls),
        "Counters": listed(table.counters),
        "Missing": counted(missing, "value") if missing else None,
        "Not used": listed(table.ignored),
    }
