"""Ingest for senders that read no answer: faults are noted on the stream, and new fields join it if they can."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from cldssm.errors import CldssmError, ConflictError, StateFormatError
from cldssm.settings import Settings
from cldssm_service import limits, metrics
from cldssm_service.errors import BacklogFullError, NotFoundError, UnavailableError
from cldssm_service.streams.agent_rows import AgentRows
from cldssm_service.streams.appending import append_next_rows
from cldssm_service.streams.creation import rule_for
from cldssm_service.streams.ingest import Ingest, ingest
from cldssm_service.streams.lifecycle import reconfigure
from cldssm_service.streams.live import Live
from cldssm_service.streams.migration import BEFORE_ALL
from cldssm_service.streams.record import Faults
from cldssm_service.streams.stored import Stored, retrying
from cldssm_service.streams.streams import AT_ONCE, Streams
from cldssm_service.streams.together import each

LONGEST_FAULT = 300

log = logging.getLogger(__name__)


async def write_series(streams: Streams, series: Mapping[str, AgentRows]) -> None:
    """Add rows to many streams. One stream's trouble is a fault on that stream, and the others are written.

    Only a write whose streams all have a full backlog is refused, since it has changed nothing and can be sent again.
    """
    names, taken = list(series), set()
    for start in range(0, len(names), AT_ONCE):
        taken |= await append_next_rows(streams, {name: series[name] for name in names[start : start + AT_ONCE]})
        await asyncio.sleep(0)
    rest = await _wanted(streams, [name for name in names if name not in taken])
    troubles = await each(rest, lambda name: _write(streams, name, series[name]))
    if not taken and troubles and all(isinstance(trouble, BacklogFullError) for trouble in troubles):
        raise BacklogFullError(str(troubles[0]))
    for name, trouble in zip(rest, troubles, strict=True):
        series[name].faults += [str(trouble)] if trouble else []
    faulty = [name for name in (*taken, *rest) if series[name].faults]
    await each(faulty, lambda name: _note_faults(streams, name, series[name].faults))


def report_faults(faults: list[str], name: str | None = None) -> None:
    metrics.LINE_FAULTS.inc(len(faults))
    log.warning("lines not used", extra={"stream": name, "count": len(faults), "cause": faults[0][:LONGEST_FAULT]})


async def _wanted(streams: Streams, names: list[str]) -> list[str]:
    """A rule ignores only streams that do not exist."""
    ignored = [name for name in names if (rule := rule_for(streams.config, name)) and rule.ignore]
    readings = await streams.store.read_many(dict.fromkeys(ignored)) if ignored else []
    absent = {name for name, reading in zip(ignored, readings, strict=True) if reading is None}
    return [name for name in names if name not in absent]


async def _write(streams: Streams, name: str, series: AgentRows) -> Exception | None:
    """Gives what kept all rows from being used."""
    if not series.rows:
        return None
    rule = rule_for(streams.config, name)
    ruled = rule.settings if rule else {}
    chosen = [*ruled["targets"], *ruled.get("controls", ())] if "targets" in ruled else None
    controls = ruled.get("controls", streams.config.stream_defaults.get("controls", []))
    targets = ruled.get("targets") or [field for field in series.fields if field not in controls]
    counters = [field for field in series.counters if field in targets]
    settings = {"targets": targets} | ({"counters": counters} if counters else {})
    try:
        if chosen is None:
            with suppress(NotFoundError):
                await streams.run(name, lambda live: _add_fields(live, series))
        report = await ingest(streams, Ingest(name, series.records(chosen), suggested=settings))
    except UnavailableError:
        raise
    except Exception as error:
        if not isinstance(error, CldssmError | ValidationError):
            log.exception("cannot write to a stream", extra={"stream": name})
        return error
    series.faults += [*(error.cause for error in report.errors), *report.warnings]
    return None


async def _add_fields(live: Live, series: AgentRows) -> None:
    """A sender may split one time's fields over two requests, so the first need not name them all."""
    settings = live.record.settings
    new = sorted(set(series.fields).difference(settings.columns))
    if new and live.record.closed_through == BEFORE_ALL:
        counters = settings.counters + [field for field in new if field in series.counters]
        with suppress(ValidationError, ConflictError):  # the ingest then names the fields that it could not use
            await reconfigure(
                live, Settings(**dict(settings) | {"targets": settings.targets + new, "counters": counters})
            )


async def _note_faults(streams: Streams, name: str, faults: list[str]) -> None:
    async def note() -> None:
        stored = await Stored.read(streams.store, name)
        old = stored.record.faults
        recent = list(dict.fromkeys([*old.recent, *(fault[:LONGEST_FAULT] for fault in faults)]))[-limits.KEPT_FAULTS :]
        await stored.update(replace(stored.record, faults=Faults(old.count + len(faults), tuple(recent))))

    report_faults(faults, name)
    with suppress(NotFoundError, StateFormatError):
        await retrying(note)
