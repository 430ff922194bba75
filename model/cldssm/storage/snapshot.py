"""All that a stream keeps of its closed tasks. Its size does not depend on their number or their rows."""

from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from cldssm import trees
from cldssm.arrays import Arrays
from cldssm.combiner.calibration import SCORES
from cldssm.errors import ConflictError, StateFormatError
from cldssm.members.filters.offer import CANDIDATES
from cldssm.members.protocol import Member
from cldssm.members.registry import MEMBERS
from cldssm.pipeline import siblings
from cldssm.pipeline.model import Model
from cldssm.pipeline.state import State
from cldssm.rows.log import Past
from cldssm.settings import Settings
from cldssm.storage.migrations import migrated
from cldssm.time.durations import Duration
from cldssm.time.grid import Grid

FIXED_ONCE_CLOSED = ("targets", "controls", "past_controls", "counters", "timezone", "country", "model", "without")
REMEMBERED_BOUNDARIES = 8


@dataclass(frozen=True)
class Snapshot:
    """The model, and the live state at the end of the last task that it learned. Neither is ever changed in place."""

    model: Model
    state: State
    tasks: int = 0
    boundaries: tuple[int, ...] = ()

    @classmethod
    def blank(cls, settings: Settings, grid: Grid, method: Any) -> "Snapshot":
        """Streams with the same settings and step share one blank state."""
        if method is not None:
            model = Model.untrained(settings, grid, method)
            return cls(model, model.blank_state())
        shared = _shared_blank(settings.model_dump_json(), Grid(grid.step), tuple(MEMBERS))
        return cls(replace(shared.model, grid=grid), shared.state)

    def after_task(self, model: Model, state: State, boundary: int) -> Self:
        return type(self)(model, state, self.tasks + 1, (*self.boundaries, boundary)[-REMEMBERED_BOUNDARIES:])

    def reconfigured(self, settings: Settings) -> Self:
        model, state = self.model.reconfigured(settings=settings), self.state
        if settings.horizon != self.model.settings.horizon:  # the trials in flight have their checks at other leads
            blank = model.blank_state()
            state = state._replace(lanes=state.lanes._replace(leads=blank.lanes.leads), trials=blank.trials)
        return replace(self, model=model, state=state)

    def sibling(self, settings: Settings) -> Self:
        """The start of another stream with the same columns and step."""
        own = self.reconfigured(settings)
        return replace(own, state=siblings.borrowed(own.model, own.state), boundaries=())

    def arrays(self) -> Arrays:
        learned = {name: member.to_arrays() for name, member in self.model.members.items()}
        return trees.flattened({"learned": learned, "periods": self.model.setup.periods, "state": self.state})


@lru_cache(maxsize=16)
def _shared_blank(settings: str, grid: Grid, kinds: tuple[type[Member], ...]) -> Snapshot:
    model = Model.untrained(Settings.model_validate_json(settings), grid, kinds=kinds)
    return Snapshot(model, model.blank_state())


def check_change(old: Settings, new: Settings, grid: Grid) -> None:
    """Refuse what a stream with a closed task cannot follow."""
    changed = [key for key in FIXED_ONCE_CLOSED if getattr(old, key) != getattr(new, key)]
    if new.step != old.step and new.step is not None and Duration.parse(new.step) != grid.step:
        changed.append("step")
    if changed:
        raise ConflictError(
            f"{', '.join(changed)} cannot change once a task is closed; create another stream, or delete this one first"
        )


def encode(snapshot: Snapshot, past: Past) -> tuple[dict[str, Any], Arrays]:
    header = {
        "settings": snapshot.model.settings.model_dump(mode="json"),
        "grid": asdict(snapshot.model.grid),
        "members": snapshot.model.names,
        "tasks": snapshot.tasks,
        "boundaries": snapshot.boundaries,
        "past": [past.rows, past.timed, past.first_key, past.last_key],
    }
    return header, snapshot.arrays() | {"past": past.checksums}


def decode(header: dict[str, Any], arrays: Arrays, method: Any) -> tuple[Snapshot, Past]:
    try:
        header, arrays = migrated(header, arrays)
        step = header["grid"]["step"]
        grid = Grid(**header["grid"] | {"step": step and Duration(*step)})
        blank = Snapshot.blank(Settings(**header["settings"]), grid, method)
        past = Past(trees.refilled(Past.empty().checksums, arrays, "past"), *header["past"])
        tasks, boundaries, names = int(header["tasks"]), tuple(header["boundaries"]), tuple(header["members"])
        if names != blank.model.names:
            arrays = _for_members(blank, names, arrays)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise StateFormatError(f"the saved state is damaged: its header cannot be read ({error!r:.200})") from error
    periods = trees.refilled(blank.model.setup.periods, arrays, "periods")
    model = blank.model.reconfigured(periods=periods._replace(first_bin=blank.model.setup.periods.first_bin))
    members = {name: each.with_arrays(trees.under(arrays, f"learned.{name}")) for name, each in model.members.items()}
    return Snapshot(
        replace(model, members=members), trees.refilled(blank.state, arrays, "state"), tasks, boundaries
    ), past


def _for_members(blank: Snapshot, saved: tuple[str, ...], arrays: Arrays) -> Arrays:
    """The arrays of a stream that was saved with other members. A new member starts blank, and without evidence."""
    fresh, names = blank.arrays(), blank.model.names
    new = [f"{part}.{name}" for name in names if name not in saved for part in ("learned", "state.members")]
    prefixes = tuple(f"{prefix}." for prefix in [*new, "state.trials"])
    arrays = arrays | {key: array for key, array in fresh.items() if f"{key}.".startswith(prefixes)}
    by_member = {
        "record.sums": (CANDIDATES, blank.model.setup.modes),
        "record.cards": (SCORES, 1),
        "one_step.errors": (1, 1),
    }
    for key, (first, width) in by_member.items():
        old, nothing = arrays[f"state.{key}"], fresh[f"state.{key}"][..., :width]
        columns = [
            old[..., first + saved.index(name) * width :][..., :width] if name in saved else nothing for name in names
        ]
        arrays[f"state.{key}"] = np.concatenate([old[..., :first], *columns], axis=-1)
    return arrays
