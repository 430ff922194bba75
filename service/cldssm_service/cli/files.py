"""Reading a file, and the options that say how."""

import sys
from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cldssm.errors import InvalidInputError
from cldssm_service.cli.options import given

if TYPE_CHECKING:
    from cldssm.rows.batch import RowError
    from cldssm_service.answers import UnusedRow
    from cldssm_service.tables import Table
    from cldssm_service.tables.roles import KnownStream

FileOptions = dict[str, Any]  # the fields of `TableOptions` that the user gave

File = Annotated[Path, Argument(help="CSV, TSV, Excel, Parquet or JSON Lines; - for standard input.", allow_dash=True)]


def _column(description: str, metavar: str = "COLUMN", *flags: str) -> Any:
    return Option(*flags, help=description, metavar=metavar, rich_help_panel="Columns")


def _spelling(description: str, metavar: str | None, *flags: str) -> Any:
    panel = "Spelling (needed only when a message asks for it)"
    return Option(*flags, help=description, metavar=metavar, show_default=False, rich_help_panel=panel)


DayFirst = Annotated[bool | None, _spelling("How to read 01/02/2024.", None, "--day-first/--month-first")]
Decimal = Annotated[str | None, _spelling("The decimal mark: a point or a comma.", "MARK")]
_One, _Many = str | None, list[str] | None
_OPTIONS = {
    "time": Annotated[_Many, _column("The time. Repeat it to join a date and an hour.")],
    "targets": Annotated[
        _Many, _column("What to forecast; may repeat. Default: every numeric column.", "COLUMN", "--target")
    ],
    "controls": Annotated[_Many, _column("An input that drives the targets; may repeat.", "COLUMN", "--control")],
    "counters": Annotated[
        _Many, _column("A target that is a cumulative meter reading; may repeat.", "COLUMN", "--counter")
    ],
    "series": Annotated[_One, _column("Make one stream for each value of this column.")],
    "timezone": Annotated[_One, _column("The local clock, like Europe/Berlin. Default: UTC.", "ZONE")],
    "step": Annotated[_One, _column("The time between rows, like PT10M, PT1H, P1D or P1M.", "DURATION")],
    "missing": Annotated[_Many, _column("A value that means missing, like -200; may repeat.", "VALUE")],
    "day_first": DayFirst,
    "time_format": Annotated[_One, _spelling("A strptime pattern, like '%d.%m.%Y %H:%M'.", "PATTERN")],
    "decimal": Decimal,
    "sheet": Annotated[_One, _spelling("The Excel sheet.", "NAME")],
    "encoding": Annotated[_One, _spelling("The text's encoding, like cp1252.", "NAME")],
}


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all the file options. It receives them together, as `file_options`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        file_options = given(**{name: arguments.pop(name) for name in _OPTIONS})
        command(file_options=file_options, **arguments)

    own = [parameter for name, parameter in signature(command).parameters.items() if name != "file_options"]
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in _OPTIONS.items()]
    run.__signature__ = signature(command).replace(parameters=own + added)  # type: ignore[attr-defined]
    return run


def clock_of(file_options: FileOptions) -> dict[str, Any]:
    """The file options that are also settings of a stream."""
    return given(timezone=file_options.get("timezone"), step=file_options.get("step"))


def read_bytes(file: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"cannot read {file}: {error.strerror}") from None


def read_file(file: Path, known: "KnownStream | None" = None, **options: Any) -> "Table":
    from cldssm_service.tables import TableOptions, read_table

    return read_table(read_bytes(file), TableOptions(**given(**options)), known)


def unused_lines(errors: "Iterable[RowError | UnusedRow]") -> list[str]:
    return [f"line {error.row} was not used: {error.cause}" for error in errors]
