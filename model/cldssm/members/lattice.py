"""An autoregression as an adaptive lattice (Burg's recursion), which is stable whatever the data."""

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper

LATTICE_MEMORY = 2000
LOWEST_ORDER, LONGEST_SPANNED_CYCLE = 12, 48
BACKWARD, CROSS, ENERGY, REFLECTION = range(4)


def order_for(cycle: float) -> int:
    """Enough to reach a little past the last cycle, where that is short."""
    return max(LOWEST_ORDER, round(cycle) + 4 if cycle <= LONGEST_SPANNED_CYCLE else 0)


@helper
def step_lattice(lattice: Floats, column: int, backward: Floats) -> float:
    """Run the lattice one step with no innovation, and give the value that it predicts."""
    last = lattice.shape[2] - 1
    forward = lattice[column, REFLECTION, last] * backward[last]
    for stage in range(last - 1, -1, -1):
        reflection = lattice[column, REFLECTION, stage]
        forward += reflection * backward[stage]
        backward[stage + 1] = backward[stage] - reflection * forward
    backward[0] = forward
    return float(forward)


@helper
def fit_lattice(lattice: Floats, column: int, value: float, seen: float) -> None:
    forward = backward = value
    keep = 1 - 1 / min(LATTICE_MEMORY, 2 + seen / 2)  # forgets the first rows, whose level was not yet known
    for stage in range(lattice.shape[2]):
        earlier = lattice[column, BACKWARD, stage]
        cross = keep * lattice[column, CROSS, stage] + 2 * forward * earlier
        energy = keep * lattice[column, ENERGY, stage] + forward * forward + earlier * earlier
        reflection = cross / energy if energy > 0 else 0.0
        # Shrink what a short record cannot tell from zero.
        reflection *= reflection**2 / (reflection**2 + (3 + stage / 8) * (1 - keep) * (1 - reflection**2) + 1e-12)
        lattice[column, BACKWARD, stage], lattice[column, REFLECTION, stage] = backward, reflection
        lattice[column, CROSS, stage], lattice[column, ENERGY, stage] = cross, energy
        forward, backward = forward - reflection * earlier, earlier - reflection * forward
