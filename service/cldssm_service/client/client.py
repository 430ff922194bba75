"""The service's routes as methods."""

import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self
from urllib.parse import quote
from uuid import uuid4

import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm_service.answers import IncidentList, IngestReport, Job, JobList, StreamInfo, StreamList, StreamSummary
from cldssm_service.answers.forecasts import ControlsReport
from cldssm_service.client.payloads import as_json, by_stream, forecast_frame, in_batches
from cldssm_service.client.transport import ServiceError, Transport

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_STREAM = "default"
_POLL_SECONDS = 1
_NOT_FOUND = 404
_STREAMS_IN_A_BATCH = 100


class Forecasts(NamedTuple):
    """By stream."""

    answers: dict[str, dict[str, Any]]
    failed: dict[str, str]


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
        key: str | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> IngestReport:
        """Send a frame, a series, an array or a list of rows, of any length.

        `controls` names the columns that are not targets, if this creates the stream. `progress` is called with the
        number of rows in each batch that has arrived. An error's `row` is its position in `data`. A call that is
        repeated with the same `key` counts once, even if its rows have no times.
        """
        report, key = IngestReport(stream=stream), key or uuid4().hex
        for number, part in enumerate(in_batches(data)):
            body = _given(observations=part.rows, controls=list(controls) or None, task=task, upload=key)
            body["close"] = close and part.is_last
            headers = {"Idempotency-Key": f"{key}.{number}"}
            answer = IngestReport(**self._call("POST", "/ingest", stream, body, headers=headers))
            for error in answer.errors:
                error.row = None if error.row is None else int(part.positions[error.row])
            report.add(answer)
            if progress:
                progress(len(part.rows))
        return report

    def forecast(self, stream: str = DEFAULT_STREAM, horizon: int | str | None = None, **keys: Any) -> pd.DataFrame:
        """Columns `time`, `target`, `mean` and one for each quantile, like `q0.1`. `attrs` holds `status` and more.

        The `keys` are those of POST /forecast. For a pattern such as `shop/*` the frame begins with a column `stream`,
        and a stream that cannot be forecast is named in a warning and in `attrs["failed"]`.
        """
        if not self.is_pattern(stream):
            return forecast_frame(self.forecast_json(stream, horizon=horizon, **keys))
        answers, failed = self.forecast_many(self.names(stream), horizon=horizon, **keys)
        frame = by_stream({name: forecast_frame(answer) for name, answer in answers.items()})
        frame.attrs = {"failed": failed}
        for name, cause in failed.items():
            warnings.warn(f"stream {name!r} has no forecast: {cause}", stacklevel=2)
        return frame

    def forecast_json(self, stream: str = DEFAULT_STREAM, **keys: Any) -> dict[str, Any]:
        """One stream's forecast, as the service's answer came."""
        return dict(self._call("POST", "/forecast", stream, _forecast_body(keys)))

    def forecast_many(self, names: Sequence[str], *, controls: Any = None, **keys: Any) -> Forecasts:
        """The service's answers for these streams. `controls` is for them all, or a dictionary by stream.

        Raises ServiceError only if no stream could be forecast.
        """
        own = controls if isinstance(controls, Mapping) else dict.fromkeys(names, controls)
        if own and own.keys().isdisjoint(names):
            raise InvalidInputError("a dictionary of controls must have the streams' names as its keys")
        results = []
        for start in range(0, len(names), _STREAMS_IN_A_BATCH):
            batch = names[start : start + _STREAMS_IN_A_BATCH]
            requests = [_forecast_body(keys | {"stream": name, "controls": own.get(name)}) for name in batch]
            results += self._transport.json("POST", "/batch/forecast", {"requests": requests})["results"]
        answers = {one["stream"]: one["result"] for one in results if one["result"]}
        if results and not answers:
            raise ServiceError(f"stream {results[0]['stream']!r}: {results[0]['detail']}", results[0]["status"])
        return Forecasts(answers, {one["stream"]: one["detail"] for one in results if not one["result"]})

    def store_controls(self, controls: Any, stream: str = DEFAULT_STREAM) -> ControlsReport:
        """Store future controls with their times, for the forecasts that are given none."""
        return ControlsReport(**self._call("POST", "/controls", stream, {"controls": as_json(controls)}))

    def close_task(self, stream: str = DEFAULT_STREAM, *, wait: bool = True) -> Job:
        """Close the open task and, unless told not to, wait until it is learned."""
        job = Job(**self._call("POST", "/tasks/close", stream))
        return self.wait(job, stream) if wait else job

    def close_tasks(self, match: str, *, wait: bool = True) -> dict[str, Job]:
        """As `close_task`, for each stream that `match` finds. All are closed before any is waited for."""
        jobs = {name: self.close_task(name, wait=False) for name in self.names(match)}
        return {name: self.wait(job, name) for name, job in jobs.items()} if wait else jobs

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
        return JobList(**self._call("GET", "/tasks", stream)).tasks

    def retry_task(self, number: int, stream: str = DEFAULT_STREAM) -> Job:
        return Job(**self._call("POST", f"/tasks/{number}/retry", stream, repeatable=False))

    def discard_task(self, number: int, stream: str = DEFAULT_STREAM) -> Job:
        return Job(**self._call("DELETE", f"/tasks/{number}", stream, repeatable=False))

    def withdraw(
        self, stream: str = DEFAULT_STREAM, *, first: object = None, last: object = None, all: bool = False
    ) -> int:
        """Remove the open task's rows from `first` to `last`, ends included, or `all` of them. Gives their number."""
        query: dict[str, Any] = {name: str(end) for name, end in _given(first=first, last=last).items()}
        return int(self._call("DELETE", "/rows", stream, repeatable=False, all=all, **query)["withdrawn"])

    def anomalies(
        self, stream: str | None = None, *, match: str | None = None, after: str | None = None
    ) -> IncidentList:
        """Up to 1,000 incidents, oldest first. Give the answer's `next` as `after` for those raised later."""
        query = _given(stream=stream, match=match, after=after)
        return IncidentList(**self._transport.json("GET", "/anomalies", params=query))

    def streams(
        self, match: str | None = None, *, sort: str | None = None, limit: int | None = None
    ) -> list[StreamSummary]:
        """The streams whose names fit the glob `match`, or all. For one page after another, see `stream_page`."""
        return self.stream_page(match=match, sort=sort, limit=limit).streams

    def stream_page(self, **query: Any) -> StreamList:
        """The answer of GET /streams to `match`, `sort`, `concern`, `limit` and `after`."""
        return StreamList(**self._transport.json("GET", "/streams", params=_given(**query)))

    def is_pattern(self, text: str) -> bool:
        """Whether it has one of *, ? and [, and is not itself the name of a stream."""
        return any(sign in text for sign in "*?[") and self.find_stream(text) is None

    def names(self, match: str) -> list[str]:
        """Of the streams that a glob finds. Raises ServiceError if there is none."""
        if names := [stream.name for stream in self.streams(match)]:
            return names
        raise ServiceError(f"no stream matches {match!r}", _NOT_FOUND)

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

    def put_stream(self, name: str, targets: Sequence[str] | None = None, **settings: Any) -> StreamInfo:
        """Create a stream, or replace its settings. With `like=NAME`, a new one starts as a copy of another."""
        return StreamInfo(**self._transport.json("PUT", _path(name), _given(targets=targets) | settings))

    def delete_stream(self, name: str) -> None:
        self._transport.send("DELETE", _path(name), repeatable=False)

    def delete_streams(self, match: str) -> list[str]:
        """Remove each stream that `match` finds, and give their names."""
        names = self.names(match)
        for name in names:
            self.delete_stream(name)
        return names

    def rollback(self, name: str = DEFAULT_STREAM, version: int | None = None) -> StreamInfo:
        """Undo the last request that closed tasks, or go back to a kept `version`. Version 0 is the empty model."""
        body = _given(version=version) or None
        return StreamInfo(**self._transport.json("POST", f"{_path(name)}/rollback", body, repeatable=False))

    def export_stream(self, name: str = DEFAULT_STREAM) -> bytes:
        return self._transport.send("GET", f"{_path(name)}/export").content

    def export_streams(self, match: str) -> Iterator[tuple[str, bytes]]:
        """The name and the export of each stream that `match` finds, one at a time."""
        return ((name, self.export_stream(name)) for name in self.names(match))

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


def _forecast_body(request: Mapping[str, Any]) -> dict[str, Any]:
    body = _given(**request)
    # JSON would turn a threshold of nan into none at all, and the service could not refuse it.
    body |= {key: repr(float(body[key])) for key in ("above", "below") if key in body}
    return body | {key: as_json(body[key]) for key in ("controls", "context") if key in body}


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
