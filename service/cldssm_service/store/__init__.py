"""Where streams are kept: Redis, or an embedded SQLite file."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cldssm_service.config import ServerConfig
from cldssm_service.errors import UnavailableError
from cldssm_service.store.base import Store

START_PATIENCE_SECONDS = 30
START_PAUSE_SECONDS = 0.5

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_store(config: ServerConfig) -> AsyncIterator[Store]:
    """The configured store, checked and ready."""
    store = _choose(config)
    try:
        await _check_patiently(store)
        yield store
    finally:
        await store.close()


def _choose(config: ServerConfig) -> Store:
    if config.redis_url:
        from cldssm_service.store.redis.store import RedisStore

        return RedisStore(config.redis_url)
    from cldssm_service.store.sqlite.store import SqliteStore

    return SqliteStore(config.data_dir)


async def _check_patiently(store: Store) -> None:
    """A store that starts together with us may need a moment."""
    deadline = time.monotonic() + START_PATIENCE_SECONDS
    while True:
        try:
            return await store.check()
        except UnavailableError as error:
            if time.monotonic() > deadline:
                raise
            log.warning("waiting for the store", extra={"cause": str(error)})
            await asyncio.sleep(START_PAUSE_SECONDS)
