"""The one place where errors become HTTP answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from cldssm.errors import CldssmError, ConflictError, InvalidInputError
from cldssm_service import errors
from cldssm_service.api.replies import reply

INFLUX_PATH = "/api/v2/write"
REMOTE_WRITE_PATH = "/api/v1/write"
SHOWN_FAULTS = 5
LONGEST_KEY = 60

STATUSES = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    ConflictError: 409,
    errors.TooLargeError: 413,
    errors.UnsupportedTypeError: 415,
    InvalidInputError: 422,
    errors.BacklogFullError: 429,
    errors.UnavailableError: 503,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "1"}}
INFLUX_CODES = {
    401: "unauthorized",
    403: "forbidden",
    413: "request too large",
    429: "too many requests",
    500: "internal error",
    503: "unavailable",
}
EXAMPLES = {
    "/ingest": """POST /ingest?stream=s {"observations": [{"time": "2024-01-31T12:00:00Z", "load": 1.5}]}""",
    "/forecast": "GET /forecast?stream=s&horizon=200&quantiles=0.1,0.5,0.9",
    "/metrics/forecasts": "GET /metrics/forecasts?match=disk*&lead=PT6H&above=95",
    "/controls": """POST /controls?stream=s {"controls": [{"time": "2024-01-31T12:00:00Z", "temperature": 6.5}]}""",
    "/tasks/close": "POST /tasks/close?stream=s&wait=60",
    "/rows": "DELETE /rows?stream=s&first=2024-01-31T12:00:00Z",
    "/streams/{name}": """PUT /streams/s {"targets": ["load"], "controls": ["temperature"], "step": "PT1H"}""",
    "/streams/{name}/rollback": """POST /streams/s/rollback {"version": 1}""",
    "/batch/ingest": """POST /batch/ingest {"requests": [{"stream": "s", "observations": [1.5, 1.7]}]}""",
    "/batch/close": """POST /batch/close?wait=60 {"requests": [{"stream": "s"}]}""",
    "/batch/forecast": """POST /batch/forecast {"requests": [{"stream": "s", "horizon": 200}]}""",
}
HANDLED = (CldssmError, ValidationError, RequestValidationError, HTTPException, Exception)


@dataclass
class Problem:
    """The cause, and the remedy."""

    detail: str


def route_of(request: Request) -> str:
    return getattr(request.scope.get("route"), "path", "other")


def explain(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's findings as a sentence. It never repeats the input, which may be huge or not even JSON."""
    return "; ".join(map(_explain_one, faults[:SHOWN_FAULTS]))


def _explain_one(fault: Mapping[str, Any]) -> str:
    where = ".".join(str(part)[:LONGEST_KEY] for part in fault["loc"] if part not in ("query", "path", "header"))
    if fault["type"] == "extra_forbidden":
        return f"unknown key {where!r}"
    if fault["type"] == "model_type":
        return f"{where or 'the body'} must be a JSON object"
    message = str(fault["msg"]).removeprefix("Value error, ")
    return f"{where}: {message}" if where else message


def status_and_detail(error: Exception) -> tuple[int, str]:
    if isinstance(error, ValidationError | RequestValidationError):
        return 422, explain(error.errors())
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail}; /docs lists the routes"
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return status, str(error)
    return 500, "the server failed; its log has the cause"


async def answer_error(request: Request, error: Exception) -> Response:
    status, detail = status_and_detail(error)
    if isinstance(error, ValidationError | RequestValidationError) and (example := EXAMPLES.get(route_of(request))):
        detail = f"{detail}. Example: {example}"
    body = {"detail": detail}
    if request.scope["path"] == INFLUX_PATH:
        body |= {"code": INFLUX_CODES.get(status, "invalid"), "message": detail}
    elif request.scope["path"] == REMOTE_WRITE_PATH and status == 422:
        status = 400  # as its specification asks
    return reply(body, status, error.headers if isinstance(error, HTTPException) else HEADERS.get(status))
