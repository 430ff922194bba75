"""The running memory: a few raw examples that are learned again with every task."""

from typing import Any, NamedTuple

import numpy as np

from cldssm.arrays import Arrays, Floats


class Memory(NamedTuple):
    examples: Arrays
    power: Floats  # [example], the exponent of its likelihood: 1 when new, less as it is forgotten

    @classmethod
    def of(cls, examples: Arrays) -> "Memory":
        return cls(examples, np.ones(len(next(iter(examples.values()))), np.float32))

    @property
    def size(self) -> int:
        return len(self.power)

    def select(self, index: Any) -> "Memory":
        return Memory({name: values[index] for name, values in self.examples.items()}, self.power[index])

    def faded(self, retention: float) -> "Memory":
        return Memory(self.examples, self.power * retention)

    def joined(self, other: "Memory") -> "Memory":
        if not self.size:
            return other
        examples = {name: np.concatenate([values, other.examples[name]]) for name, values in self.examples.items()}
        return Memory(examples, np.concatenate([self.power, other.power]))

    def sample(self, count: int, random: np.random.Generator) -> "Memory":
        return self.select(random.permutation(self.size)[:count])


NO_MEMORY = Memory({}, np.zeros(0, np.float32))
