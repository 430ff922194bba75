"""Everything that a deep model has learned, in arrays whose shapes the settings fix."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Arrays, Floats, Ints
from cldssm.continual.memory import Memory
from cldssm.errors import StateFormatError
from cldssm.members.dssm.scaling import Scalings


class Learned(NamedTuple):
    weights: Floats
    clock: Ints  # the numbers of tasks and of rows learned, and the last step among them
    scalings: Scalings
    method: Arrays
    slots: Memory  # the running memory; a free slot has no rows

    @property
    def memory(self) -> Memory:
        return self.slots.select(self.slots.examples["rows"] > 0)

    def to_arrays(self) -> Arrays:
        groups = {
            "scaling": self.scalings._asdict(),
            "method": self.method,
            "memory": self.slots.examples | {"power": self.slots.power},
        }
        grouped = {f"{group}.{name}": values for group, arrays in groups.items() for name, values in arrays.items()}
        return {"weights": self.weights, "clock": self.clock} | grouped

    def with_arrays(self, arrays: Arrays) -> "Learned":
        """A copy of `arrays`, which must be shaped like this one's."""
        if problem := mismatch(arrays, self.to_arrays()):
            raise StateFormatError(f"the saved network does not fit its settings: {problem}")

        def group(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): arrays[name].copy() for name in arrays if name.startswith(prefix)}

        examples = group("memory.")
        slots = Memory(examples, examples.pop("power"))
        weights, clock = arrays["weights"].copy(), arrays["clock"].copy()
        return Learned(weights, clock, Scalings(**group("scaling.")), group("method."), slots)


def mismatch(arrays: Arrays, expected: Arrays) -> str | None:
    """The first difference in names, shapes or types."""
    for name in sorted(arrays.keys() ^ expected.keys()):
        return f"{name[:60]!r} is {'missing' if name in expected else 'not expected'}"
    for name, like in expected.items():
        if (arrays[name].shape, arrays[name].dtype) != (like.shape, like.dtype):
            return f"{name!r} is {arrays[name].dtype}{list(arrays[name].shape)}, not {like.dtype}{list(like.shape)}"
    return None


def fill_slots(blank: Arrays, memory: Memory) -> Memory:
    """As much of the memory as fits into `blank` windows, which may be longer or shorter than its own."""
    slots = Memory.of(blank)
    for name, values in memory.examples.items():
        shared = tuple(slice(length) for length in np.minimum(values.shape, blank[name].shape))
        blank[name][shared] = values[shared]
    slots.power[: memory.size] = memory.power[: slots.size]
    for name in ("context", "rows"):
        blank[name] = np.minimum(blank[name], blank["days"].shape[1])
    return slots
