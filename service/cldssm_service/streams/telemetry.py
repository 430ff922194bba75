"""Ingest for senders that read no answer: faults are noted on the stream, and new fields join it if they can."""

import logging
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from cldssm.errors import ConflictError, InvalidInputError
from cldssm.settings import Settings
from cldssm_service import limits, metrics
from cldssm_service.errors import NotFoundError
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.ingest import Ingest, ingest
from cldssm_service.streams.lifecycle import reconfigure
from cldssm_service.streams.live import Live
from cldssm_service.streams.record import Faults
from cldssm_service.streams.stored import Stored, retrying

LONGEST_FAULT = 300

log = logging.getLogger(__name__)


async def ingest_quietly(streams: Streams, name: str, rows: list[dict[str, Any]], faults: list[str]) -> None:
    if rows:
        try:
            with suppress(NotFoundError):
                await streams.run(name, lambda live: _add_fields(live, rows))
            answer = await ingest(streams, Ingest(name, rows))
            faults = [*faults, *(error.cause for error in answer.errors), *answer.warnings]
        except (InvalidInputError, ConflictError, ValidationError) as error:
            faults = [*faults, str(error)]
    if faults:
        report_faults(faults, name)
        with suppress(NotFoundError):
            await retrying(lambda: _note_faults(streams, name, faults))


def report_faults(faults: list[str], name: str | None = None) -> None:
    metrics.LINE_FAULTS.inc(len(faults))
    log.warning("lines not used", extra={"stream": name, "count": len(faults), "cause": faults[0][:LONGEST_FAULT]})


async def _add_fields(live: Live, rows: list[dict[str, Any]]) -> None:
    """A sender may split one time's fields over two requests, so the first need not name them all."""
    settings = live.record.settings
    new = sorted(set().union(*rows).difference(settings.columns, ["time"]))
    if new and not live.record.tasks_closed:
        with suppress(ValidationError):  # the ingest then names the fields that it could not use
            await reconfigure(live, Settings(**dict(settings) | {"targets": settings.targets + new}))


async def _note_faults(streams: Streams, name: str, faults: list[str]) -> None:
    stored = await Stored.read(streams.store, name)
    old = stored.record.faults
    recent = list(dict.fromkeys([*old.recent, *(fault[:LONGEST_FAULT] for fault in faults)]))[-limits.KEPT_FAULTS :]
    await stored.update(replace(stored.record, faults=Faults(old.count + len(faults), tuple(recent))))
