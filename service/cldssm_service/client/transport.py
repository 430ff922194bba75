"""Requests, with the retries that are safe."""

import time
from typing import Any

import httpx
import orjson

from cldssm.errors import CldssmError, InvalidInputError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_PASSING_FAULTS = (502, 503, 504)
_BACKLOG_FULL = 429
_BACKLOG_PATIENCE = 10  # times `retry_seconds`: room comes only when a whole task has been learned


class ServiceError(CldssmError):
    """The service refused a request. `status` is its HTTP status, or None if it gave none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class UnavailableError(ServiceError):
    """The service cannot be reached, or cannot work just now."""


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_seconds: float) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise InvalidInputError(f"the server's URL is invalid: {error}") from None
        if address.scheme not in ("http", "https") or not address.host:
            raise InvalidInputError("the server's URL must look like http://127.0.0.1:8000")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InvalidInputError("the API key must be printable ASCII, on one line")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
            timeout=timeout,
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),  # a proxy cannot reach this machine
        )
        self._address = str(address.copy_with(userinfo=b""))
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def json(self, verb: str, path: str, body: Any = None, *, repeatable: bool = True, **request: Any) -> Any:
        reply = self.send(verb, path, body, repeatable=repeatable, **request)
        try:
            return orjson.loads(reply.content)
        except orjson.JSONDecodeError:
            raise ServiceError(f"{self._address} does not answer like a cldssm server", reply.status_code) from None

    def send(
        self, verb: str, path: str, body: Any = None, *, repeatable: bool = True, **request: Any
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it certainly had no effect."""
        if body is not None:
            request["content"] = orjson.dumps(body, default=_as_text, option=orjson.OPT_SERIALIZE_NUMPY)
            request["headers"] = {"Content-Type": "application/json", **request.get("headers", {})}
        started, pause = time.monotonic(), _FIRST_PAUSE
        while True:
            try:
                reply = self._http.request(verb, path, **request)
            except httpx.TransportError as error:
                unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                remedy = "start one with `cldssm serve`, or check the URL" if unsent else "the request may have arrived"
                fault: ServiceError = UnavailableError(f"no answer from {self._address} ({error}); {remedy}")
                may_retry = self._has_answered if unsent else repeatable
                patience = self._retry_seconds if may_retry else 0
                wait = pause
            else:
                self._has_answered = True
                if reply.is_success:
                    return reply
                fault, patience, wait = _fault(reply), self._patience(reply, repeatable), _retry_after(reply) or pause
            if time.monotonic() + wait - started > patience:
                raise fault
            time.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _patience(self, reply: httpx.Response, repeatable: bool) -> float:
        if reply.status_code == _BACKLOG_FULL:
            return _BACKLOG_PATIENCE * self._retry_seconds
        return self._retry_seconds if repeatable and reply.status_code in _PASSING_FAULTS else 0


def _as_text(value: object) -> str | None:
    """What JSON has no type for, such as a Timestamp or a Decimal, is sent as the service reads it."""
    return None if str(value) in ("<NA>", "NaT") else str(value)


def _retry_after(reply: httpx.Response) -> int:
    seconds = reply.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0


def _fault(reply: httpx.Response) -> ServiceError:
    try:
        detail = str(reply.json()["detail"])
    except (ValueError, KeyError, TypeError):
        detail = f"the server answered {reply.status_code} {reply.reason_phrase}"
    passing = reply.status_code in (*_PASSING_FAULTS, _BACKLOG_FULL)
    return (UnavailableError if passing else ServiceError)(detail, reply.status_code)
