"""Share the work among Redis workers through pydocket. Nothing else imports it.

The records are the truth: every busy stream is offered again and again, and the queue drops what it already holds.
"""

import asyncio
import hashlib
import logging
from datetime import timedelta

from docket import Docket, Worker
from redis.exceptions import RedisClusterException, RedisError

from cldssm_service.config import ServerConfig
from cldssm_service.errors import UnavailableError
from cldssm_service.store.base import Store
from cldssm_service.worker.job import learn_next
from cldssm_service.worker.polling import pause

DOCKET = "cldssm-jobs"
POLL_SECONDS = 0.1
POLL_SECONDS_PER_STREAM = 0.01
RECONNECT_SECONDS = 1
OUTAGES = (UnavailableError, RedisError, RedisClusterException, OSError)

log = logging.getLogger(__name__)


async def work_from_queue(store: Store, config: ServerConfig, stop: asyncio.Event) -> None:
    while not stop.is_set():
        try:
            await _session(store, config, stop)
        except* OUTAGES as errors:
            log.warning("waiting for Redis", extra={"cause": str(errors.exceptions[0])})
            await pause(stop, RECONNECT_SECONDS)


async def _session(store: Store, config: ServerConfig, stop: asyncio.Event) -> None:
    async def learn(name: str) -> None:
        await learn_next(store, name, config, stop)

    assert config.redis_url is not None
    async with Docket(DOCKET, config.redis_url, execution_ttl=timedelta(0)) as docket:
        docket.register(learn)
        worker = Worker(
            docket,
            concurrency=1,
            redelivery_timeout=timedelta(seconds=config.lease_seconds),
            reconnection_delay=timedelta(seconds=RECONNECT_SECONDS),
            schedule_automatic_tasks=False,
        )
        async with worker, asyncio.TaskGroup() as tasks:
            running = tasks.create_task(worker.run_forever())
            await _offer_work(store, docket, stop)
            running.cancel()


async def _offer_work(store: Store, docket: Docket, stop: asyncio.Event) -> None:
    """Outlasts an outage, so that a training in progress does too."""
    while not stop.is_set():
        try:
            names = await store.busy()
            for name in names:
                await docket.add("learn", key=hashlib.sha256(name.encode()).hexdigest())(name)
        except OUTAGES as error:
            log.warning("waiting for Redis", extra={"cause": str(error)})
            await pause(stop, RECONNECT_SECONDS)
        else:
            await pause(stop, max(POLL_SECONDS, POLL_SECONDS_PER_STREAM * len(names)))
