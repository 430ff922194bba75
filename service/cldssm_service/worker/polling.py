"""The loops that need no queue: the embedded store's worker, and every worker's upkeep."""

import asyncio
import logging
import math
import time
from contextlib import suppress

from cldssm_service.config import ServerConfig
from cldssm_service.errors import UnavailableError
from cldssm_service.store.base import Store
from cldssm_service.worker.job import learn_next
from cldssm_service.worker.line import Line

POLL_SECONDS = 0.05
RECONNECT_SECONDS = 1
UPKEEP_SECONDS = 10

log = logging.getLogger(__name__)


async def pause(until: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(until.wait(), seconds)


async def work_from_store(store: Store, config: ServerConfig, stop: asyncio.Event, seconds: float = math.inf) -> None:
    """Learn tasks, and take no new one after `seconds`."""
    line, fruitless, end = Line(store), 0, time.monotonic() + seconds
    while not stop.is_set() and time.monotonic() < end:
        try:
            name = await line.next()
        except UnavailableError as error:
            log.warning("waiting for the store", extra={"cause": str(error)})
            await pause(stop, RECONNECT_SECONDS)
            continue
        fruitless = 0 if name and await learn_next(store, name, config, stop) else fruitless + 1
        if fruitless > len(line):
            fruitless = 0
            await pause(stop, POLL_SECONDS)


async def keep_up(store: Store, config: ServerConfig, stop: asyncio.Event) -> None:
    """Erase deleted rows from the store's disk, and show a health check that the worker reaches the store."""
    while not stop.is_set():
        try:
            await store.scrub(config.scrub_seconds)
            if config.worker_alive_file:
                config.worker_alive_file.touch()
        except UnavailableError as error:
            log.warning("upkeep failed", extra={"cause": str(error)})
        await pause(stop, min(UPKEEP_SECONDS, config.scrub_seconds))
