"""How long a task is trained when the settings do not say."""

FEWEST_STEPS, MOST_STEPS = 30, 500
SEASONAL_STEPS = 300  # calendar effects are learned sooner than dynamics, and then overfitted
FULL_SHARE = 0.25  # of a stream's forecasts, from which on the network is trained in full


def default_steps(rows: int, seasonal: bool, share: float | None) -> int:
    """One step a row up to a cap, and fewer for a network that has earned only a small `share` of the forecasts."""
    steps = min(rows, SEASONAL_STEPS if seasonal else MOST_STEPS)
    return max(FEWEST_STEPS, round(steps * (1 if share is None else min(1, share / FULL_SHARE))))
