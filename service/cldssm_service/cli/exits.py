"""Errors to one line on standard error and an exit code."""

from collections.abc import Callable
from enum import IntEnum
from functools import wraps
from typing import Any, NoReturn

import typer
from pydantic import ValidationError

from cldssm.errors import CldssmError, InvalidInputError
from cldssm_service.cli.display import say

_REFUSED_AS_INPUT = (404, 413, 422)


class ExitCode(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    ROWS_UNUSED = 3
    UNAVAILABLE = 4


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except ValidationError as error:
            _fail("; ".join(_describe(fault) for fault in error.errors()), ExitCode.BAD_INPUT)
        except BrokenPipeError:
            raise  # the reader went away, as `head` does: typer ends quietly
        except (CldssmError, OSError) as error:
            _fail(str(error), _code(error))

    return run


def _code(error: Exception) -> ExitCode:
    from cldssm_service.client import ServiceError, UnavailableError

    if isinstance(error, UnavailableError):
        return ExitCode.UNAVAILABLE
    if isinstance(error, InvalidInputError) or (isinstance(error, ServiceError) and error.status in _REFUSED_AS_INPUT):
        return ExitCode.BAD_INPUT
    return ExitCode.FAILED


def _describe(fault: Any) -> str:
    return ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])


def _fail(message: str, code: ExitCode) -> NoReturn:
    say(f"error: {message}", err=True)
    raise typer.Exit(code)
