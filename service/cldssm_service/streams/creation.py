"""The settings and the first state of a new stream."""

import asyncio
from typing import Any

from cldssm import Forecaster
from cldssm.errors import ConflictError
from cldssm.rows.batch import Rows
from cldssm.settings import Settings
from cldssm_service.config import ServerConfig, StreamRule
from cldssm_service.streams.live import Live, replay
from cldssm_service.streams.names import matcher
from cldssm_service.streams.record import Record, Version, new_key
from cldssm_service.streams.stored import Stored, retrying
from cldssm_service.streams.streams import Streams

Given = dict[str, Any]


def with_defaults(config: ServerConfig, given: Given) -> Settings:
    """The server's default settings, under those given."""
    return Settings.model_validate(merged(config.stream_defaults, given))


def merged(defaults: Given, given: Given) -> Given:
    both = [key for key, value in given.items() if isinstance(value, dict) and isinstance(defaults.get(key), dict)]
    return defaults | given | {key: merged(defaults[key], given[key]) for key in both}


def rule_for(config: ServerConfig, name: str) -> StreamRule | None:
    return next((rule for rule in config.stream_rules if matcher(rule.match)(name)), None)


def ruled_settings(config: ServerConfig, name: str) -> Given:
    """What the rules say about a stream that a write creates."""
    rule = rule_for(config, name)
    if rule and rule.ignore:
        raise ConflictError(
            f"the rule {rule.match!r} of CLDSSM_STREAM_RULES ignores this name; create it with PUT /streams/{{name}}"
        )
    return rule.settings if rule else {}


async def blank_stream(streams: Streams, name: str, settings: Settings) -> Live:
    stored = Stored.new(streams.store, name, Record(settings), {})
    return await asyncio.to_thread(lambda: Live(stored, Forecaster(settings)))


async def stream_like(streams: Streams, name: str, sibling: str, given: Given) -> Live:
    """A stream with the sibling's settings under those given, whose version 0 is a copy of what that has learned."""

    async def read() -> tuple[Record, bytes | None, Rows | None]:
        stored, log = await Stored.read_with_log(streams.store, sibling)
        key = stored.record.present.state
        return stored.record, await stored.blob(key) if key else None, log

    def copy(record: Record, state: bytes | None, log: Rows | None) -> Live:
        settings = Settings.model_validate(merged(record.settings.model_dump(), given))
        start, key = Forecaster(settings, like=replay(record, state, log)).snapshot(), new_key()
        new = Record(settings, lineage=(Version(state=key, ready=record.present.ready),))
        return Live(Stored.new(streams.store, name, new, {key: start}), replay(new, start, None))

    return await asyncio.to_thread(copy, *await retrying(read))
