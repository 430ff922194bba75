"""The API in the test's own process, where a restart is cheap and the test decides when a worker runs."""

import asyncio
from contextlib import AsyncExitStack

import httpx

from cldssm_service.app import create_app
from cldssm_service.config import ServerConfig
from cldssm_service.store import open_store
from cldssm_service.streams.streams import Streams
from cldssm_service.worker.job import learn_next
from tests.support.processes import TINY_TRAINING


class InProcess(httpx.BaseTransport):
    """The keywords are fields of `ServerConfig`."""

    def __init__(self, **options):
        self.config = ServerConfig(**{"stream_defaults": TINY_TRAINING} | options)
        self._runner, self._stack = asyncio.Runner(), AsyncExitStack()
        self.run = self._runner.run
        self.store = self.run(self._stack.enter_async_context(open_store(self.config)))
        self.streams = Streams(self.store, self.config)
        self.app = create_app(self.streams)
        self.http = httpx.Client(transport=self, base_url="http://localhost")

    def handle_request(self, request):
        async def exchange():
            request.read()
            reply = await httpx.ASGITransport(self.app).handle_async_request(request)
            return httpx.Response(reply.status_code, headers=reply.headers, content=await reply.aread())

        return self.run(exchange())

    def forget(self):
        """Lose the cache, as a restart does."""
        self.streams.cache.clear()

    def work(self, name):
        """Let a worker make one attempt at the stream's next task. False if it found none."""
        return self.run(learn_next(self.store, name, self.config, asyncio.Event()))

    def work_off(self, name):
        while self.work(name):
            pass

    def settle(self):
        """Let the work in the background end."""
        self.run(self.streams.settle())

    def close(self):
        self.run(self.streams.close())
        self.run(self._stack.aclose())
        self._runner.close()
