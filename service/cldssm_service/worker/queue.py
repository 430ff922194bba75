"""Share the work among Redis workers through pydocket. Nothing else imports it.

The records are the truth: each idle worker offers the next busy stream, and the queue drops what it already holds.
"""

import asyncio
import hashlib
import logging
from datetime import timedelta

from docket import Docket, Worker
from redis.exceptions import NoPermissionError, RedisClusterException, RedisError

from cldssm_service.config import ServerConfig
from cldssm_service.errors import UnavailableError
from cldssm_service.store.base import Store
from cldssm_service.worker.job import learn_next
from cldssm_service.worker.line import Line
from cldssm_service.worker.polling import RECONNECT_SECONDS, pause, work_from_store

DOCKET = "cldssm-jobs"
POLL_SECONDS = 0.1
QUEUE_RETRY_SECONDS = 10
OUTAGES = (UnavailableError, RedisError, RedisClusterException, OSError)

log = logging.getLogger(__name__)


async def work_from_queue(store: Store, config: ServerConfig, stop: asyncio.Event) -> None:
    """A full Redis refuses the queue's writes, and only learning frees it. So a worker can do without the queue."""
    while not stop.is_set():
        try:
            await _session(store, config, stop)
        except* OUTAGES as errors:
            cause = str(errors.exceptions[0])
            log.warning("the job queue cannot be used, so the worker polls the store", extra={"cause": cause})
        await work_from_store(store, config, stop, QUEUE_RETRY_SECONDS)


async def _session(store: Store, config: ServerConfig, stop: asyncio.Event) -> None:
    working, worked = asyncio.Lock(), asyncio.Event()

    async def learn(name: str) -> None:
        async with working:
            if await learn_next(store, name, config, stop):
                worked.set()

    async def offer_work() -> None:
        line = Line(store)
        while not stop.is_set():
            async with working:  # so an outage never ends a training
                worked.clear()
                if name := await line.next():
                    await docket.add("learn", key=hashlib.sha256(name.encode()).hexdigest())(name)
            await pause(worked, POLL_SECONDS)

    assert config.redis_url is not None
    async with Docket(DOCKET, config.redis_url, execution_ttl=timedelta(0)) as docket:
        await _check_channels(docket)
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
            await offer_work()
            running.cancel()


async def _check_channels(docket: Docket) -> None:
    """Without these rights, pydocket's worker waits for ever. An ACL must spell out a pattern that is listened to."""
    pattern = docket.key("cancel:*")
    try:
        async with docket._subscription(patterns=[pattern]):
            await docket._publish(docket.key("state:"), "")
    except NoPermissionError as error:
        raise UnavailableError(f"the Redis user needs the channels &{docket.key('*')} &{pattern} ({error})") from error
