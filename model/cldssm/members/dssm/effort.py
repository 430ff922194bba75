"""How long a task is trained when the settings do not say."""

from cldssm.members.dssm.architecture import Architecture
from cldssm.settings.workload import MOST_STEPS

FEWEST_STEPS = 30
SEASONAL_STEPS = 300  # calendar effects are learned sooner than dynamics, and then overfitted
PLAIN_STEPS = 50  # enough for a level and a daily shape
FULL_SHARE = 0.5  # of a stream's forecasts, which earns the full number of steps


def default_steps(shape: Architecture, rows: int, seasonal: bool, share: float | None) -> int:
    """One step a row, up to a cap.

    With times and no controls, the network sees only what cheaper members see too, and more steps seldom lower its
    error. There it gets them only as it earns a `share` of the forecasts. Elsewhere a short training would keep it
    from ever earning one.
    """
    cap = SEASONAL_STEPS if seasonal else MOST_STEPS
    if shape.step_days and not shape.controls:
        cap = max(PLAIN_STEPS, round(cap * min(1, (share or 0) / FULL_SHARE) ** 2))
    return max(FEWEST_STEPS, min(rows, cap))
