"""The loops that need no queue: the embedded store's worker, and every worker's upkeep."""

import asyncio
import logging
from contextlib import suppress

from cldssm_service.config import ServerConfig
from cldssm_service.errors import UnavailableError
from cldssm_service.store.base import Store
from cldssm_service.worker.job import learn_next

POLL_SECONDS = 0.05
UPKEEP_SECONDS = 10

log = logging.getLogger(__name__)


async def pause(stop: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


async def work_from_store(store: Store, config: ServerConfig, stop: asyncio.Event) -> None:
    """One task of each busy stream in turn, so that a long backlog holds up no other stream."""
    while not stop.is_set():
        if not any([await learn_next(store, name, config, stop) for name in await store.busy()]):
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
