"""A table in a request's body, as one ingest for each of its series."""

import asyncio
from contextlib import suppress
from typing import Any

from cldssm_service import limits
from cldssm_service.api.requests import CsvQuery
from cldssm_service.errors import NotFoundError, TooLargeError
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.ingest import Ingest, Remarks
from cldssm_service.streams.names import checked_name
from cldssm_service.streams.stored import Stored
from cldssm_service.tables import Table, TableOptions, read_table

UNPACKED_PER_BYTE = 4  # Excel and Parquet files are compressed


async def read_upload(streams: Streams, content: bytes, query: CsvQuery) -> tuple[bool, list[Ingest]]:
    """Whether the table is long, and its ingests."""
    table = await asyncio.to_thread(read_table, content, await _options(streams, query))
    if len(table.frames) > limits.MAX_BATCH_STREAMS:
        raise TooLargeError(f"the table has over {limits.MAX_BATCH_STREAMS:,} series; split it")
    given = {"controls": table.controls, "timezone": query.timezone, "step": query.step}
    settings = {"targets": table.targets} | {key: value for key, value in given.items() if value}
    ingests = [
        Ingest(_name(query, series), frame, query.task, query.close, settings, _remarks(table, first=place == 0))
        for place, (series, frame) in enumerate(table.frames.items())
    ]
    return table.series is not None, ingests


async def _options(streams: Streams, query: CsvQuery) -> TableOptions:
    """The query's options, where a step or a zone that it lacks is the stream's."""
    known: dict[str, Any] = streams.config.stream_defaults
    with suppress(NotFoundError):
        known = dict((await Stored.read(streams.store, query.name)).record.settings)
    return TableOptions(
        **query.model_dump(exclude={"stream", "task", "close", "target", "control", "timezone", "step"}),
        targets=query.target,
        controls=query.control,
        timezone=query.timezone or known.get("timezone"),
        step=query.step or known.get("step"),
        max_bytes=UNPACKED_PER_BYTE * streams.config.max_body_mb * limits.MEBIBYTE,
        max_rows=limits.MAX_BATCH_ROWS,
    )


def _name(query: CsvQuery, series: str | None) -> str:
    if series is None:
        return query.name
    return checked_name(series if query.stream is None else f"{query.stream}/{series}")


def _remarks(table: Table, first: bool) -> Remarks:
    """What concerns the whole file is said once."""
    return Remarks(table.rejected, table.warnings, table.choices()) if first else Remarks()
