"""The options that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cldssm.errors import InvalidInputError
from cldssm_service.cli.display import listed

if TYPE_CHECKING:
    from cldssm_service.client import Client
    from cldssm_service.tables import Table

_COLUMNS, _SPELLING = "Columns", "Spelling (needed only when a message asks for it)"

Url = Annotated[
    str | None, Option(envvar="CLDSSM_URL", show_default="http://127.0.0.1:8000", help="The server.", metavar="URL")
]
Stream = Annotated[str, Option(help="The stream's name.", metavar="NAME")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

File = Annotated[Path, Argument(help="CSV, TSV, Excel, Parquet or JSON Lines; - for standard input.", allow_dash=True)]


def _column_option(description: str, metavar: str = "COLUMN") -> Any:
    return Option(help=description, metavar=metavar, rich_help_panel=_COLUMNS)


def _spelling_option(description: str, metavar: str) -> Any:
    return Option(help=description, metavar=metavar, rich_help_panel=_SPELLING)


Time = Annotated[list[str] | None, _column_option("The time. Repeat it to join a date and an hour.")]
Target = Annotated[list[str] | None, _column_option("What to forecast; may repeat. Default: every numeric column.")]
Control = Annotated[list[str] | None, _column_option("An input that drives the targets; may repeat.")]
Series = Annotated[str | None, _column_option("Make one stream for each value of this column.")]
Timezone = Annotated[str | None, _column_option("The local clock, like Europe/Berlin. Default: UTC.", "ZONE")]
Step = Annotated[str | None, _column_option("The time between rows, like PT10M, PT1H, P1D or P1M.", "DURATION")]
Missing = Annotated[list[str] | None, _column_option("A value that means missing, like -200; may repeat.", "VALUE")]
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", help="How to read 01/02/2024.", show_default=False, rich_help_panel=_SPELLING),
]
TimeFormat = Annotated[str | None, _spelling_option("A strptime pattern, like '%d.%m.%Y %H:%M'.", "PATTERN")]
Decimal = Annotated[str | None, _spelling_option("The decimal mark: a point or a comma.", "MARK")]
Sheet = Annotated[str | None, _spelling_option("The Excel sheet.", "NAME")]
Encoding = Annotated[str | None, _spelling_option("The text's encoding, like cp1252.", "NAME")]


@contextmanager
def connect(url: str | None, stream: str | None = None) -> Iterator["Client"]:
    """A client. If a command fails because `stream` does not exist, the message names those that do."""
    from cldssm_service.client import Client, ServiceError

    with Client(url) as client:
        try:
            yield client
        except ServiceError as error:
            if error.status != HTTPStatus.NOT_FOUND or stream is None or client.find_stream(stream):
                raise
            others = listed([repr(other.name) for other in client.streams()])
            remedy = f"choose one of {others} with --stream" if others else "make one with `cldssm ingest FILE`"
            raise InvalidInputError(f"there is no stream {stream!r}; {remedy}") from None


def read_bytes(file: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"cannot read {file}: {error.strerror}") from None


def read_file(file: Path, **options: Any) -> "Table":
    from cldssm_service.tables import TableOptions, read_table

    return read_table(read_bytes(file), TableOptions(**given(**options)))


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
