"""Run one operation on many streams, where each succeeds or fails alone."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import ValidationError

from cldssm.errors import CldssmError
from cldssm_service.api.problems import status_and_detail
from cldssm_service.errors import UnavailableError

Answer = TypeVar("Answer")
Item = TypeVar("Item")

AT_ONCE = 32  # writes that are in flight together share one flush to disk


@dataclass
class Outcome(Generic[Answer]):
    stream: str
    status: int
    result: Answer | None = None
    detail: str | None = None


@dataclass
class Outcomes(Generic[Answer]):
    results: list[Outcome[Answer]]


async def each(items: Sequence[Item], work: Callable[[Item], Awaitable[Answer]]) -> list[Answer]:
    """An error is raised only after the work in flight has ended, so nothing is cut off halfway."""
    answers: list[Answer] = []
    for start in range(0, len(items), AT_ONCE):
        for answer in await asyncio.gather(*map(work, items[start : start + AT_ONCE]), return_exceptions=True):
            if isinstance(answer, BaseException):
                raise answer
            answers.append(answer)
    return answers


async def outcome(stream: str, operation: Awaitable[Answer]) -> Outcome[Answer]:
    """A store that is away fails the whole batch, so that it is retried."""
    try:
        return Outcome(stream, 200, await operation)
    except UnavailableError:
        raise
    except (CldssmError, ValidationError) as error:
        status, detail = status_and_detail(error)
        return Outcome(stream, status, detail=detail)
