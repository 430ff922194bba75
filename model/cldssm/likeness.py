"""Start a stream from a copy of what a sibling has learned."""

from dataclasses import replace

from cldssm.errors import InvalidInputError
from cldssm.follower import Follower
from cldssm.rows.batch import Rows, concatenate
from cldssm.rows.inference import FEWEST_SPACINGS, infer_grid
from cldssm.rows.log import Past, RowLog
from cldssm.settings import Settings
from cldssm.storage.snapshot import FIXED_ONCE_CLOSED
from cldssm.time.durations import Duration


def started_like(sibling: Follower, settings: Settings) -> Follower:
    """It has the sibling's grid and no row, so it takes rows of any time. Until then it has the sibling's origin."""
    log, grid = sibling.log, sibling.grid
    origin = log.past.borrowed_origin if log.origin is None else log.origin
    if origin is None or (log.rows.timed and grid.step is None):
        raise InvalidInputError("the stream named by `like` has too few rows to start from; send it some first")
    differing = [key for key in FIXED_ONCE_CLOSED if getattr(settings, key) != getattr(sibling.settings, key)]
    if settings.step and grid.step and Duration.parse(settings.step) != grid.step:
        differing.append("step")
    if differing:
        raise InvalidInputError(
            f"{', '.join(differing)} must be as in the stream named by `like`; leave that out, or start without `like`"
        )
    saved = replace(sibling.saved, state=sibling.tracker.state).sibling(settings)
    past = replace(Past.empty(), timed=log.rows.timed, borrowed_origin=origin)
    return Follower(settings, saved, RowLog(settings, past), sibling.method)


def step_warnings(follower: Follower, new: Rows) -> list[str]:
    """Once the stream has enough rows to show a step of its own, say so if it is not the sibling's."""
    stored, step = follower.log.rows, follower.grid.step
    if follower.settings.step or not len(stored) <= FEWEST_SPACINGS < len(stored) + len(new):
        return []
    own = infer_grid(concatenate([stored, new]), follower.settings).step
    return [] if own == step else [f"the rows suggest a step of {own}, but the stream has its sibling's, {step}"]
