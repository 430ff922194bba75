"""Tell a lasting shift from a few outliers."""

from cldssm.arrays import Floats
from cldssm.compiled.jit import helper

SURPRISE = 5.0  # mean absolute errors
LASTING_RUN = 8


@helper
def lasting_shift(run: Floats, error: float, usual: float) -> float:
    """The latest error once enough large ones in a row have had one sign, and 0 before. `run[0]` counts them."""
    if not abs(error) > SURPRISE * usual:
        run[0] = 0
    elif error * run[0] > 0:
        run[0] += 1 if error > 0 else -1
    else:
        run[0] = 1 if error > 0 else -1
    if abs(run[0]) < LASTING_RUN:
        return 0.0
    run[0] = 0
    return error
