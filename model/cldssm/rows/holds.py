"""A write that goes back in time is seldom the last to do so, so for a while no automatic close passes it.

This covers history sent after live rows, pages sent newest first, and a sender that lags. Unlike all else about a
stream it depends on the order of arrival, so whoever keeps the log keeps the holds beside it.
"""

from typing import NamedTuple

from cldssm.rows.batch import Rows
from cldssm.rows.log import RowLog
from cldssm.time.durations import MINUTE

SHORTEST_HOLD = 10 * MINUTE  # of stream time; a sender may pause for this long between two pages


class Hold(NamedTuple):
    """Automatic closes take `key` for the stream's end, until the origin has passed `until`."""

    key: int
    until: int


Holds = tuple[Hold, ...]  # the one that reaches furthest back, and the latest


def in_force(holds: Holds, origin: int) -> Holds:
    return tuple(hold for hold in holds if origin <= hold.until)


def holds_after(holds: Holds, new: Rows, descending: bool, log: RowLog, tail: int) -> Holds:
    """The holds once the new rows are taken. `tail` is the time that an automatic close leaves open anyway.

    A batch that was sent in `descending` order went back in time within itself.
    """
    key, origin = int(new.keys[0]), log.origin
    if not holds and not descending and (origin is None or key >= origin - tail):
        return holds
    newest = max((key for key in (origin, new.last_with_target(log.targets)) if key is not None), default=key)
    holds = in_force(holds, newest)
    back_from = newest if descending else origin
    if back_from is None or key >= back_from - tail:
        return holds
    further_back = [hold for hold in holds if hold.key < key]
    return (*further_back[:1], Hold(key, newest + max(tail, SHORTEST_HOLD)))
