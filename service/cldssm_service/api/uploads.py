"""A table in a request's body, as one ingest for each of its series."""

import asyncio
from contextlib import suppress
from typing import Any

from cldssm.settings import Settings
from cldssm_service import limits
from cldssm_service.api.requests import CsvQuery, IngestQuery, TableQuery
from cldssm_service.errors import NotFoundError, TooLargeError
from cldssm_service.streams.ingest import Ingest
from cldssm_service.streams.names import checked_name
from cldssm_service.streams.reporting import Remarks
from cldssm_service.streams.stored import Stored
from cldssm_service.streams.streams import Streams
from cldssm_service.tables import Table, TableFile, TableOptions

UNPACKED_PER_BYTE = 4  # Excel and Parquet files are compressed
SHARED_SETTINGS = {"targets", "controls", "past_controls", "counters", "timezone", "step"}


async def read_upload(streams: Streams, content: bytes, query: CsvQuery) -> tuple[bool, list[Ingest]]:
    """Whether the table is long, and its ingests. What the query leaves open is as in the streams that exist."""
    own = await _first_settings(streams, [query.name])
    file = await asyncio.to_thread(TableFile, content, _table_options(streams, query, own))
    if len(file.series_names) > limits.MAX_BATCH_STREAMS:
        raise TooLargeError(f"the table has over {limits.MAX_BATCH_STREAMS:,} series; split it")
    names = {series: _name(query, series) for series in file.series_names}
    known = await _first_settings(streams, [*names.values(), *([query.like] if query.like else [])])
    table = await asyncio.to_thread(file.read, known)
    given: dict[str, Any]
    named = {"targets": query.target, "controls": query.control, "counters": query.counter}
    read = {"targets": table.targets, "controls": table.controls, "counters": table.counters}
    if known and not any(named.values()):
        given, suggested = {}, known.model_dump(include=SHARED_SETTINGS)
    else:
        given, suggested = read, known.model_dump(include={"timezone", "step"}) if known else {}
    given |= {"timezone": query.timezone, "step": query.step}
    shared: dict[str, Any] = options_of(query) | {
        "settings": {key: value for key, value in given.items() if value},
        "suggested": suggested,
        "file_options": query.model_dump(include={"stream", *TableQuery.model_fields}, exclude_defaults=True),
    }
    ingests = [
        Ingest(names[series], frame, remarks=_remarks(table, first=place == 0), **shared)
        for place, (series, frame) in enumerate(table.frames.items())
    ]
    return table.series is not None, ingests


def options_of(query: IngestQuery) -> dict[str, Any]:
    """What a request says about its rows, whatever their form."""
    return {key: getattr(query, key) for key in ("task", "close", "like", "upload", "dry_run")}


async def _first_settings(streams: Streams, names: list[str]) -> Settings | None:
    for name in names:
        with suppress(NotFoundError):
            return (await Stored.read(streams.store, name)).record.settings
    return None


def _table_options(streams: Streams, query: CsvQuery, own: Settings | None) -> TableOptions:
    """A step or a zone that the query lacks is that of its stream, or else the server's default."""
    usual = dict(own) if own else streams.config.stream_defaults
    renamed = {"targets": query.target, "controls": query.control, "counters": query.counter}
    clock = {key: getattr(query, key) or usual.get(key) for key in ("timezone", "step")}
    return TableOptions(
        **query.model_dump(include=set(TableQuery.model_fields) - {"target", "control", "counter"}) | renamed | clock,
        max_bytes=UNPACKED_PER_BYTE * streams.config.max_body_mb * limits.MEBIBYTE,
        max_rows=limits.MAX_BATCH_ROWS,
    )


def _name(query: CsvQuery, series: str | None) -> str:
    if series is None:
        return query.name
    return checked_name(series if query.stream is None else f"{query.stream}/{series}")


def _remarks(table: Table, first: bool) -> Remarks:
    """The faults of the whole file are told once."""
    return Remarks(table.rejected, table.warnings, table.choices()) if first else Remarks(notes=table.choices())
