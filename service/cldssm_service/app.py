"""The ASGI application."""

import logging
import time

from fastapi import FastAPI, Request
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cldssm_service import dashboard, metrics
from cldssm_service.api import (
    forecast_routes,
    influx_routes,
    ingest_routes,
    prometheus_routes,
    status_routes,
    stream_routes,
    task_routes,
)
from cldssm_service.api.access import check_access
from cldssm_service.api.bodies import share_definitions
from cldssm_service.api.problems import HANDLED, Problem, answer_error, route_of
from cldssm_service.config import ServerConfig
from cldssm_service.errors import ForbiddenError, UnauthorizedError
from cldssm_service.prometheus.scrape import Scrapes
from cldssm_service.streams.streams import Streams

ROUTES = (
    ingest_routes,
    forecast_routes,
    task_routes,
    stream_routes,
    influx_routes,
    prometheus_routes,
    status_routes,
    dashboard,
)
DOCS_PAGES = ("/docs", "/redoc")
SUMMARY = "Online streaming forecasts from a continual-learning deep state-space model."

log = logging.getLogger(__name__)


def create_app(streams: Streams) -> FastAPI:
    problem = {"model": Problem, "description": "The request was refused, and nothing has changed."}
    away = {"model": Problem, "description": "The store is away. Retry after `Retry-After` seconds."}
    app = FastAPIOffline(
        title="cldssm",
        summary=SUMMARY,
        version="1",
        servers=[{"url": "."}],
        responses={"4XX": problem, 503: away},
        exception_handlers=dict.fromkeys(HANDLED, answer_error),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.streams, app.state.scrapes = streams, Scrapes(streams)
    for module in ROUTES:
        app.include_router(module.router)
    app.add_middleware(Gate, config=streams.config)
    _complete_openapi(app, keyed=streams.config.api_key is not None)
    return app


def _complete_openapi(app: FastAPI, keyed: bool) -> None:
    openapi = app.openapi()
    share_definitions(openapi)
    if keyed:
        openapi["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        openapi["security"] = [{"key": []}]


class Gate:
    """Checks who asks, and counts and logs the answer."""

    def __init__(self, app: ASGIApp, config: ServerConfig) -> None:
        self.app, self.config = app, config

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, started, status = Request(scope), time.perf_counter(), 500

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        if scope["path"].startswith("/streams/"):
            scope["path"] = scope["raw_path"].decode()  # so that a name may hold %2F; PathName decodes it
        elif scope["path"] in DOCS_PAGES:
            scope["root_path"] = "."  # relative links hold under whatever prefix a proxy adds
        try:
            await (await self._admit(request))(scope, receive, send_noted)
        finally:
            _note(request, status, time.perf_counter() - started)

    async def _admit(self, request: Request) -> ASGIApp:
        try:
            check_access(self.config, request.scope["path"], request.headers)
        except (UnauthorizedError, ForbiddenError) as error:
            return await answer_error(request, error)
        return self.app


def _note(request: Request, status: int, seconds: float) -> None:
    route = route_of(request)
    metrics.REQUESTS.labels(route, status).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(seconds)
    level = logging.DEBUG if status < 400 else logging.INFO
    if log.isEnabledFor(level):
        log.log(
            level, "request", extra={"method": request.method, "route": route, "status": status, "seconds": seconds}
        )
