"""The list of streams, which loads no model."""

import asyncio
import base64
from collections.abc import Callable
from heapq import nsmallest
from typing import Any, Literal, NamedTuple, get_args

import orjson

from cldssm.errors import InvalidInputError
from cldssm.time.durations import MINUTE
from cldssm_service.answers import StreamList, StreamSummary
from cldssm_service.answers.streams import Concern
from cldssm_service.streams.closing import now
from cldssm_service.streams.names import matcher
from cldssm_service.streams.showing import show_time
from cldssm_service.streams.signs import SIGNS, Signs
from cldssm_service.streams.streams import Streams

Order = Literal["name", "attention", "skill", "last_time"]
Outline = dict[str, Any]

CONCERNS: tuple[Concern, ...] = get_args(Concern)
STALE_STEPS = 10
SHORTEST_STALENESS = 5 * MINUTE  # agents send in bursts
POOR_SKILL = -0.1
UNKNOWN = 1e30  # sorts last
AT_ONCE = 1000


class _Listed(NamedTuple):
    name: str
    outline: Outline
    signs: Signs
    concerns: list[Concern]


_RANKS: dict[Order, Callable[[_Listed], float]] = {
    "name": lambda one: 0,
    "attention": lambda one: CONCERNS.index(one.concerns[0]) if one.concerns else UNKNOWN,
    "skill": lambda one: UNKNOWN if one.signs.skill is None else one.signs.skill,
    "last_time": lambda one: one.signs.origin if one.signs.timed and one.signs.origin is not None else UNKNOWN,
}


async def matching_names(streams: Streams, glob: str | None) -> list[str]:
    return sorted(filter(matcher(glob or "*"), await streams.store.outlines()))


async def list_streams(
    streams: Streams,
    match: str | None = None,
    sort: Order = "name",
    concern: Concern | None = None,
    limit: int | None = None,
    after: str | None = None,
) -> StreamList:
    def place(one: _Listed) -> tuple[float, str]:
        return _RANKS[sort](one), one.name

    start, found, clock = _read_cursor(after), await _read_all(streams, match), now()
    wanted = [one for one in found if place(one) > start and (concern is None or concern in one.concerns)]
    page = nsmallest(limit or len(wanted), wanted, place)
    return StreamList(
        streams=[StreamSummary(**summary_fields(one.name, one.outline, one.signs, clock)) for one in page],
        next=base64.urlsafe_b64encode(orjson.dumps(place(page[-1]))).decode() if len(page) < len(wanted) else None,
        total=len(found),
        counts={kind: sum(kind in one.concerns for one in found) for kind in CONCERNS},
    )


def summary_fields(name: str, outline: Outline, signs: Signs, clock: int) -> dict[str, Any]:
    concerns = _concerns(outline, signs, clock)
    return {key: value for key, value in outline.items() if key != "id"} | {
        "name": name,
        "state": concerns[0] if concerns else outline["status"],
        "concerns": concerns,
        "last_time": show_time(signs.origin, signs.timed),
        "skill": signs.skill,
        "open_incidents": signs.open_incidents,
    }


def _concerns(outline: Outline, signs: Signs, clock: int) -> list[Concern]:
    silence = clock - signs.origin if signs.origin is not None else 0
    holding = (
        outline["failed_tasks"],
        signs.open_incidents,
        signs.step and silence > max(STALE_STEPS * signs.step, SHORTEST_STALENESS),
        signs.skill is not None and signs.skill < POOR_SKILL,
    )
    return [concern for concern, holds in zip(CONCERNS, holding, strict=True) if holds]


async def _read_all(streams: Streams, glob: str | None) -> list[_Listed]:
    encoded, clock, found = await streams.store.outlines(), now(), []
    names = list(filter(matcher(glob), encoded) if glob else encoded)
    for start in range(0, len(names), AT_ONCE):
        outlines = {name: orjson.loads(encoded[name]) for name in names[start : start + AT_ONCE]}
        unsaved = {name: streams.unsaved_signs.get(name) for name in outlines}
        blobs = await streams.store.blobs([(name, one.get("id", ""), SIGNS) for name, one in outlines.items()])
        for (name, outline), blob in zip(outlines.items(), blobs, strict=True):
            signs = Signs.decode(blob) if blob else Signs()
            if (newer := unsaved[name]) and newer[0].stamp.id == outline.get("id", newer[0].stamp.id):
                signs = newer[1]
            elif blob is None:  # it comes from an earlier format, or its process died before it could store them
                streams.later(name)
            found.append(_Listed(name, outline, signs, _concerns(outline, signs, clock)))
        await asyncio.sleep(0)
    return found


def _read_cursor(after: str | None) -> tuple[float, str]:
    if after is None:
        return -UNKNOWN, ""
    try:
        rank, name = orjson.loads(base64.urlsafe_b64decode(after))
        return float(rank), str(name)
    except (ValueError, TypeError):
        raise InvalidInputError("`after` must be the `next` of an earlier answer") from None
