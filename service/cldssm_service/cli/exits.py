"""Errors to one line on stderr and an exit code."""

from collections.abc import Callable
from enum import IntEnum
from functools import wraps
from typing import Any, NoReturn

import typer
from pydantic import ValidationError

from cldssm.errors import CldssmError, InvalidInputError


class ExitCode(IntEnum):
    FAILED = 1
    BAD_INPUT = 2


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except ValidationError as error:
            _fail("; ".join(_describe(fault) for fault in error.errors()), ExitCode.BAD_INPUT)
        except InvalidInputError as error:
            _fail(str(error), ExitCode.BAD_INPUT)
        except BrokenPipeError:
            raise  # the reader went away, as `head` does: typer ends quietly
        except (CldssmError, OSError) as error:
            _fail(str(error), ExitCode.FAILED)

    return run


def _describe(fault: Any) -> str:
    return ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])


def _fail(message: str, code: ExitCode) -> NoReturn:
    typer.echo(f"error: {message}", err=True)
    raise typer.Exit(code)
