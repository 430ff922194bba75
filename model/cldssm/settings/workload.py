"""A limit on what `model` and `training` ask for together, since each value alone has a generous one.

It applies when settings are chosen. It is no part of `Settings`, so a stream that was stored above it still opens.
"""

from cldssm.errors import InvalidInputError
from cldssm.settings.stream import Settings

MAX_TRAINING_VALUES = 10**8  # held at once, which is about half a gigabyte
MAX_TRAINING_WORK = 10**12  # minutes of one core
MOST_STEPS = 500  # without `training.steps`
FEWEST_WINDOWS = 8  # that the kernels run together
IMPORTANCE_WINDOWS = 32  # that methods run together when they measure importances
UNIT_OVERHEAD = 8  # what a unit costs beside its share of the matrix products


def check_workload(settings: Settings) -> None:
    """Refuse settings under which a close would hold a worker for hours, or exhaust its memory."""
    model, training = settings.model, settings.training
    rows, latent = training.window + min(training.tail, settings.horizon), 2 * len(settings.targets) + model.shared
    values = max(training.batch, IMPORTANCE_WINDOWS) * rows * training.members * (latent + model.hidden)
    work_a_row = training.members * (latent + UNIT_OVERHEAD) * (model.hidden + UNIT_OVERHEAD) + model.encoder**2
    work = (training.steps or MOST_STEPS) * max(training.batch, FEWEST_WINDOWS) * rows * work_a_row
    sizes = "training.batch, training.window, training.tail, training.members, model.hidden or model.shared"
    for kind, excess, keys in (
        ("memory", values / MAX_TRAINING_VALUES, sizes),
        ("work", work / MAX_TRAINING_WORK, f"training.steps, {sizes}"),
    ):
        if excess > 1:
            raise InvalidInputError(
                f"`model` and `training` together ask for {excess:.3g} times the {kind} that a close may take; "
                f"lower {keys}"
            )
