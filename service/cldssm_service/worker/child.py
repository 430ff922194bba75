"""Keep a worker running beside the server."""

import asyncio
import logging
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cldssm_service.config import ServerConfig

WATCH_SECONDS = 1
STOP_SECONDS = 10

log = logging.getLogger(__name__)


@asynccontextmanager
async def child_worker(config: ServerConfig) -> AsyncIterator[None]:
    child = _start(config)

    async def watch() -> None:
        nonlocal child
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            if child.poll() is not None:
                log.warning("the worker ended, and is started again", extra={"code": child.returncode})
                child.communicate()
                child = _start(config)

    watching = asyncio.create_task(watch())
    try:
        yield
    finally:
        watching.cancel()
        await asyncio.to_thread(_stop, child)


def _start(config: ServerConfig) -> subprocess.Popen[str]:
    # -P: a module in the working folder must not stand in for one of ours.
    child = subprocess.Popen([sys.executable, "-P", "-m", __package__], stdin=subprocess.PIPE, text=True)
    print(config.model_dump_json(exclude={"api_key"}), file=child.stdin, flush=True)
    return child


def _stop(child: subprocess.Popen[str]) -> None:
    try:
        child.communicate(timeout=STOP_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
