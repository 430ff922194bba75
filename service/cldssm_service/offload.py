"""Keep long computations off the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

INLINE_VALUES = 2000  # up to here the work takes about a millisecond, and a thread would add a good part of that


async def offload(values: int, work: Callable[[], Result]) -> Result:
    """Do `work`, which handles about this many numbers."""
    return work() if values <= INLINE_VALUES else await asyncio.to_thread(work)
