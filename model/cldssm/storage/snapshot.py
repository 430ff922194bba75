"""All that a stream keeps of its closed tasks. Its size does not depend on their number or their rows."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from cldssm.arrays import Arrays
from cldssm.errors import ConflictError, StateFormatError
from cldssm.pipeline.model import Model, State
from cldssm.rows.log import Past
from cldssm.settings import Settings
from cldssm.storage import trees
from cldssm.time.durations import Duration
from cldssm.time.grid import Grid

FIXED_ONCE_CLOSED = ("targets", "controls", "past_controls", "counters", "timezone", "country", "horizon", "model")
REMEMBERED_BOUNDARIES = 8


@dataclass(frozen=True)
class Snapshot:
    """The model, and the live state at the end of the last task that it learned."""

    model: Model
    state: State
    tasks: int = 0
    boundaries: tuple[int, ...] = ()

    @classmethod
    def blank(cls, settings: Settings, grid: Grid, method: Any) -> Self:
        model = Model.untrained(settings, grid, method)
        return cls(model, model.blank_state())

    def after_task(self, model: Model, state: State, boundary: int) -> Self:
        return type(self)(model, state, self.tasks + 1, (*self.boundaries, boundary)[-REMEMBERED_BOUNDARIES:])

    def reconfigured(self, settings: Settings) -> Self:
        return replace(self, model=self.model.reconfigured(settings))

    def arrays(self) -> Arrays:
        return self.model.to_arrays() | trees.flattened(self.state, "state")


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
        "tasks": snapshot.tasks,
        "boundaries": snapshot.boundaries,
        "past": [past.rows, past.timed, past.first_key, past.last_key],
    }
    return header, snapshot.arrays() | {"past": past.checksums}


def decode(header: dict[str, Any], arrays: Arrays, method: Any) -> tuple[Snapshot, Past]:
    try:
        step = header["grid"]["step"]
        grid = Grid(**header["grid"] | {"step": step and Duration(*step)})
        blank = Snapshot.blank(Settings(**header["settings"]), grid, method)
        past = Past(trees.refilled(Past.empty().checksums, arrays, "past"), *header["past"])
        tasks, boundaries = int(header["tasks"]), tuple(header["boundaries"])
    except (KeyError, TypeError, ValueError) as error:
        raise StateFormatError(f"the saved state is damaged: its header cannot be read ({error!r:.200})") from error
    state = trees.refilled(blank.state, arrays, "state")
    return Snapshot(blank.model.with_arrays(arrays), state, tasks, boundaries), past
