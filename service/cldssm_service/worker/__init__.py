"""The process that learns closed tasks."""

import asyncio
import logging
import os
import signal
import sys

from cldssm_service.config import ServerConfig
from cldssm_service.errors import StartupError
from cldssm_service.logs import configure_logging
from cldssm_service.store import open_store
from cldssm_service.warming import warm_process
from cldssm_service.worker.polling import keep_up, work_from_store

log = logging.getLogger(__name__)


def run_worker(config: ServerConfig) -> None:
    """Learn the tasks of the streams in a Redis, until SIGTERM."""
    if config.redis_url is None:
        raise StartupError("a worker of its own needs --redis-url; on a data folder, `cldssm serve` runs one")
    work_until_stopped(config)


def work_until_stopped(config: ServerConfig) -> None:
    configure_logging(config.log_level)
    if sys.platform != "win32":
        os.nice(config.worker_nice)  # requests come first
    asyncio.run(_work(config))


async def _work(config: ServerConfig) -> None:
    async with open_store(config) as store:
        warm_process(training=True)
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        log.info("worker ready")
        if config.redis_url:
            from cldssm_service.worker.queue import work_from_queue as work
        else:
            work = work_from_store
        await asyncio.gather(work(store, config, stop), keep_up(store, config, stop))
    log.info("worker stopped")
