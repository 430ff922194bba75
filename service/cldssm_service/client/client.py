"""The service's routes as methods."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any, Self
from urllib.parse import quote
from uuid import uuid4

import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm_service.client.answers import IngestReport, Job, StreamInfo, StreamSummary
from cldssm_service.client.payloads import as_json, forecast_frame, in_batches
from cldssm_service.client.transport import ServiceError, Transport

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_STREAM = "default"
_POLL_SECONDS = 1
_NOT_FOUND = 404


class Client:
    """A connection to one service. `url` and `api_key` default to CLDSSM_URL and CLDSSM_API_KEY.

    A request that fails for a passing reason is repeated for up to `retry_seconds`, and never counts twice.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 120, retry_seconds: float = 60
    ) -> None:
        url = url or os.environ.get("CLDSSM_URL") or DEFAULT_URL
        self._transport = Transport(url, api_key or os.environ.get("CLDSSM_API_KEY"), timeout, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. To close a task, call `close_task`."""
        self._transport.close()

    def ingest(
        self,
        data: Any,
        stream: str = DEFAULT_STREAM,
        *,
        controls: Sequence[str] = (),
        task: str | None = None,
        close: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> IngestReport:
        """Send a frame, a series, an array or a list of rows, of any length.

        `controls` names the columns that are not targets, if this creates the stream. `progress` is called with the
        number of rows in each batch that has arrived. An error's `row` is its position in `data`.
        """
        report = IngestReport(stream=stream)
        for part in in_batches(data):
            body = _given(observations=part.rows, controls=list(controls) or None, task=task)
            body["close"] = close and part.is_last
            headers = {"Idempotency-Key": uuid4().hex}
            answer = IngestReport(**self._call("POST", "/ingest", stream, body, headers=headers))
            for error in answer.errors:
                error.row = None if error.row is None else int(part.positions[error.row])
            report.add(answer)
            if progress:
                progress(len(part.rows))
        return report

    def forecast(
        self,
        stream: str = DEFAULT_STREAM,
        horizon: int | None = None,
        *,
        quantiles: Sequence[float] | None = None,
        level: Sequence[float] | None = None,
        controls: Any = None,
        context: Any = None,
        component: str | None = None,
    ) -> pd.DataFrame:
        """Columns `time`, `target`, `mean` and one for each quantile, like `q0.1`. `attrs` holds `status` and more."""
        request = _given(quantiles=quantiles, level=level, controls=controls, context=context, component=component)
        return forecast_frame(self.forecast_json(stream, horizon=horizon, **request))

    def forecast_json(self, stream: str = DEFAULT_STREAM, **request: Any) -> dict[str, Any]:
        """As `forecast`, but the service's answer as it came."""
        body = _given(**request)
        body |= {key: as_json(body[key]) for key in ("controls", "context") if key in body}
        return dict(self._call("POST", "/forecast", stream, body))

    def store_controls(self, controls: Any, stream: str = DEFAULT_STREAM) -> IngestReport:
        """Store future controls with their times, for the forecasts that are given none."""
        return IngestReport(**self._call("POST", "/controls", stream, {"controls": as_json(controls)}))

    def close_task(self, stream: str = DEFAULT_STREAM, *, wait: bool = True) -> Job:
        """Close the open task and, unless told not to, wait until it is learned."""
        job = Job(**self._call("POST", "/tasks/close", stream))
        return self.wait(job, stream) if wait else job

    def wait(
        self,
        job: Job,
        stream: str = DEFAULT_STREAM,
        *,
        timeout: float | None = None,
        progress: Callable[[Job], None] | None = None,
    ) -> Job:
        """Wait for a job to end. Raises ServiceError if it fails, and TimeoutError after `timeout` seconds."""
        started = time.monotonic()
        while job.pending:
            if timeout is not None and time.monotonic() - started >= timeout:
                raise TimeoutError(f"task {job.number} is still {job.status}; is a worker running?")
            job = Job(**self._call("GET", f"/tasks/{job.number}", stream, wait=_POLL_SECONDS))
            if progress:
                progress(job)
        if job.status == "failed":
            raise ServiceError(f"task {job.number} could not be learned, and keeps its rows: {job.error}")
        return job

    def jobs(self, stream: str = DEFAULT_STREAM) -> list[Job]:
        """The recent jobs, oldest first."""
        return [Job(**job) for job in self._call("GET", "/tasks", stream)["tasks"]]

    def retry_task(self, number: int, stream: str = DEFAULT_STREAM) -> Job:
        return Job(**self._call("POST", f"/tasks/{number}/retry", stream, repeatable=False))

    def discard_task(self, number: int, stream: str = DEFAULT_STREAM) -> Job:
        return Job(**self._call("DELETE", f"/tasks/{number}", stream, repeatable=False))

    def withdraw(self, stream: str = DEFAULT_STREAM, *, first: object = None, last: object = None) -> int:
        """Remove the open task's rows from `first` to `last`, ends included, and return their number."""
        ends: dict[str, Any] = {name: str(end) for name, end in _given(first=first, last=last).items()}
        return int(self._call("DELETE", "/rows", stream, repeatable=False, **ends)["withdrawn"])

    def streams(self) -> list[StreamSummary]:
        return [StreamSummary(**stream) for stream in self._transport.json("GET", "/streams")["streams"]]

    def stream(self, name: str = DEFAULT_STREAM) -> StreamInfo:
        return StreamInfo(**self._transport.json("GET", _path(name)))

    def find_stream(self, name: str = DEFAULT_STREAM) -> StreamInfo | None:
        """As `stream`, but None if there is no such stream."""
        try:
            return self.stream(name)
        except ServiceError as error:
            if error.status != _NOT_FOUND:
                raise
            return None

    def put_stream(self, name: str, targets: Sequence[str], **settings: Any) -> StreamInfo:
        """Create a stream, or replace its settings."""
        return StreamInfo(**self._transport.json("PUT", _path(name), {"targets": targets, **settings}))

    def delete_stream(self, name: str) -> None:
        self._transport.send("DELETE", _path(name), repeatable=False)

    def rollback(self, name: str = DEFAULT_STREAM, version: int | None = None) -> StreamInfo:
        """Restore a kept model version, by default the one before the present one."""
        body = _given(version=version) or None
        return StreamInfo(**self._transport.json("POST", f"{_path(name)}/rollback", body, repeatable=False))

    def export_stream(self, name: str = DEFAULT_STREAM) -> bytes:
        return self._transport.send("GET", f"{_path(name)}/export").content

    def import_stream(self, name: str, export: bytes) -> StreamInfo:
        return StreamInfo(**self._transport.json("POST", f"{_path(name)}/import", content=export, repeatable=False))

    def _call(
        self,
        verb: str,
        path: str,
        stream: str,
        body: Any = None,
        *,
        headers: dict[str, str] | None = None,
        repeatable: bool = True,
        **query: Any,
    ) -> Any:
        params = {"stream": stream, **query}
        return self._transport.json(verb, path, body, repeatable=repeatable, params=params, headers=headers or {})


def _path(name: str) -> str:
    if name in ("", ".", ".."):  # a URL would lose them, and reach another route
        raise InvalidInputError(f"{name!r} cannot be a stream's name")
    return f"/streams/{quote(name, safe='')}"


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
