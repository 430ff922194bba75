"""Work on many streams side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from cldssm_service.streams.stored import Result

Item = TypeVar("Item")

IN_FLIGHT = 32  # writes that are in flight together share one flush to disk


async def each(items: Sequence[Item], work: Callable[[Item], Awaitable[Result]]) -> list[Result]:
    """A slow item holds up no other. An error is raised once the work in flight has ended, so none is cut off."""
    waiting = list(enumerate(items))[::-1]
    results: dict[int, Result] = {}

    async def work_off() -> None:
        try:
            while waiting:
                place, item = waiting.pop()
                results[place] = await work(item)
                await asyncio.sleep(0)
        finally:
            waiting.clear()

    for error in await asyncio.gather(*(work_off() for _ in items[:IN_FLIGHT]), return_exceptions=True):
        if error is not None:
            raise error
    return [results[place] for place in range(len(items))]
