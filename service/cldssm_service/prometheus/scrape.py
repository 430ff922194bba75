"""The gauges of many streams, within the scraper's timeout."""

import asyncio
import time
from collections.abc import Hashable
from typing import NamedTuple

from cachetools import TTLCache

from cldssm.questions.outlook import USUAL_PATHS
from cldssm.questions.question import Question
from cldssm_service.errors import TooLargeError
from cldssm_service.limits import MAX_SCRAPE_MEBIBYTES, MEBIBYTE
from cldssm_service.prometheus.gauges import SCRAPED, Lines, line, lines_of, page
from cldssm_service.store.base import Stamp
from cldssm_service.streams.live import Live
from cldssm_service.streams.streams import Streams

AT_ONCE = 25
PATHS_IN_A_SCRAPE = 1_000_000
REMEMBERED_SCRAPES = 16
REMEMBERED_SECONDS = 3600


class _Look(NamedTuple):
    at: float
    stamp: Stamp | None  # None if the stream could not answer
    lines: Lines


_NEVER = _Look(-1.0, None, {})


class Scrapes:
    """Remembers what each query last gave. A scrape begins with the streams that have waited longest for a look,
    and repeats the last gauges of those that it has no time for."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._looks: TTLCache[Hashable, dict[str, _Look]] = TTLCache(REMEMBERED_SCRAPES, REMEMBERED_SECONDS)

    async def scrape(self, query: Hashable, names: list[str], question: Question, deadline: float) -> str:
        """`deadline` is on `time.monotonic()`."""

        async def look(live: Live) -> _Look:
            earlier, stamp = looks[live.stored.name], live.stored.stamp
            await asyncio.sleep(0)  # requests for other streams go on
            lines = earlier.lines if earlier.stamp == stamp else await lines_of(live, question, paths)
            return _Look(began, stamp, lines)

        began, remembered, size = time.monotonic(), self._looks.pop(query, {}), 0
        looks = self._looks[query] = {name: remembered.get(name, _NEVER) for name in names}
        paths = min(USUAL_PATHS, PATHS_IN_A_SCRAPE // max(len(names), 1))
        waiting = sorted(names, key=lambda name: looks[name].at)
        for start in range(0, len(waiting), AT_ONCE):
            seen = await self._streams.visit(chunk := waiting[start : start + AT_ONCE], look)
            looks |= {name: seen.get(name) or _Look(began, None, {}) for name in chunk}
            size += sum(len(text) for one in seen.values() for text in one.lines.values())
            if size > MAX_SCRAPE_MEBIBYTES * MEBIBYTE:
                self._looks.pop(query, None)
                raise TooLargeError(f"the gauges are over {MAX_SCRAPE_MEBIBYTES} MiB; narrow `match`, or use `shard`")
            if time.monotonic() > deadline:
                break
        return page([*(one.lines for one in looks.values()), _outcomes(looks, began)])


def _outcomes(looks: dict[str, _Look], began: float) -> Lines:
    counts = dict.fromkeys(("fresh", "repeated", "waiting", "unable"), 0)
    for look in looks.values():
        if look.stamp is None:
            counts["waiting" if look is _NEVER else "unable"] += 1
        else:
            counts["fresh" if look.at == began else "repeated"] += 1
    return {SCRAPED: "".join(line(SCRAPED, f'outcome="{outcome}"', count) for outcome, count in counts.items())}
