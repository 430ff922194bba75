"""Wire the store, the worker and the API together, and serve."""

import asyncio
import logging
import signal
import socket
from contextlib import AsyncExitStack
from ipaddress import ip_address
from typing import Any

import uvicorn
from pydantic import ValidationError

from cldssm_service.api.problems import explain
from cldssm_service.app import create_app
from cldssm_service.config import ServerConfig
from cldssm_service.errors import StartupError
from cldssm_service.logs import configure_logging
from cldssm_service.store import open_store
from cldssm_service.streams.creation import with_defaults
from cldssm_service.streams.streams import Streams
from cldssm_service.warming import warm_process
from cldssm_service.worker.child import child_worker

DRAIN_SECONDS = 15
KEEP_ALIVE_SECONDS = 75  # above the idle time of common proxies, which would else meet a closing connection

log = logging.getLogger(__name__)


def serve(config: ServerConfig) -> None:
    """Serve until SIGTERM or SIGINT, then answer the requests in hand and return."""
    configure_logging(config.log_level)
    _check_options(config)
    fastest_loop = uvicorn.Config("", log_config=None).get_loop_factory()
    with _bind(config) as listener, asyncio.Runner(loop_factory=fastest_loop) as runner:
        runner.run(_serve(config, listener))


async def _serve(config: ServerConfig, listener: socket.socket) -> None:
    async with AsyncExitStack() as stack:
        streams = Streams(await stack.enter_async_context(open_store(config)), config)
        stack.push_async_callback(streams.close)
        if not config.no_worker:
            await stack.enter_async_context(child_worker(config))
        log.info("loading the kernels; the first start compiles them")
        warm_process(training=False)
        server = _Server(streams)
        host, port = listener.getsockname()[:2]
        log.info("serving", extra={"url": f"http://{f'[{host}]' if ':' in host else host}:{port}"})
        await server.serve([listener])
    log.info("server stopped")


class _Server(uvicorn.Server):
    def __init__(self, streams: Streams) -> None:
        options = uvicorn.Config(
            create_app(streams),
            log_config=None,
            access_log=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(options)
        self._streams = streams
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.handle_exit)  # uvicorn raises the signal again once it has drained

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._streams.stopping = True
        await super().shutdown(sockets)


def _check_options(config: ServerConfig) -> None:
    if config.redis_url and "data_dir" in config.model_fields_set:
        raise StartupError("both a data folder and a Redis URL are set, by option or CLDSSM_* variable; choose one")
    _check_settings(config, {}, "CLDSSM_STREAM_DEFAULTS")
    for rule in config.stream_rules:
        _check_settings(config, rule.settings, f"the rule for {rule.match!r} in CLDSSM_STREAM_RULES")


def _check_settings(config: ServerConfig, settings: dict[str, Any], source: str) -> None:
    """A stream's columns are not known yet, so only what is wrong whatever they are is refused."""
    given = config.stream_defaults | settings
    named = [given.get(key) for key in ("counters", "bounds")]
    targets = dict.fromkeys(str(name) for names in named if isinstance(names, list | dict) for name in names)
    try:
        with_defaults(config, settings | {"targets": given.get("targets", list(targets) or ["value"])})
    except ValidationError as error:
        raise StartupError(f"{source} is not valid: {explain(error.errors())}") from None


def _bind(config: ServerConfig) -> socket.socket:
    """Take the port before the slow part of the start. It takes connections only once the server is ready."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM)[0]
        if not (ip_address(address[0]).is_loopback or config.api_key or config.allow_unauthenticated):
            raise StartupError(
                f"on {config.host}, anyone who reaches this machine could read and delete every stream; "
                "set CLDSSM_API_KEY, or pass --allow-unauthenticated"
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise StartupError(f"cannot listen on {config.host}:{config.port} ({error}); choose another") from error
    return listener
