"""Run one operation on many streams, where each succeeds or fails alone."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import ValidationError

from cldssm.errors import CldssmError
from cldssm_service.api.problems import status_and_detail
from cldssm_service.errors import UnavailableError

Answer = TypeVar("Answer")


@dataclass
class StreamResult(Generic[Answer]):
    stream: str
    status: int
    result: Answer | None = None
    detail: str | None = None


@dataclass
class StreamResults(Generic[Answer]):
    results: list[StreamResult[Answer]]


async def outcome(stream: str, operation: Awaitable[Answer]) -> StreamResult[Answer]:
    """A store that is away fails the whole batch, so that it is retried."""
    try:
        return StreamResult(stream, 200, await operation)
    except UnavailableError:
        raise
    except (CldssmError, ValidationError) as error:
        status, detail = status_and_detail(error)
        return StreamResult(stream, status, detail=detail)
