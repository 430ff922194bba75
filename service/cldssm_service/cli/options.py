"""The options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cldssm.errors import CldssmError, InvalidInputError
from cldssm_service.cli.display import counted, listed, warn

if TYPE_CHECKING:
    from cldssm_service.client import Client


Url = Annotated[
    str | None, Option(envvar="CLDSSM_URL", show_default="http://127.0.0.1:8000", help="The server.", metavar="URL")
]
Stream = Annotated[str, Option(help="The stream's name.", metavar="NAME")]
Streams = Annotated[str, Option(help="A stream's name, or a pattern like 'shop/*'.", metavar="NAME")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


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


def fail_for(causes: dict[str, str]) -> None:
    """End a command on many streams with an error, if some of them failed."""
    if causes:
        warn([f"{name}: {cause}" for name, cause in causes.items()])
        raise CldssmError(f"{counted(len(causes), 'stream')} failed; the others are done")


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
