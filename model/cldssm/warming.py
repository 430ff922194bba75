"""Compile the kernels before a user has to wait for them."""

import numpy as np

from cldssm.forecaster import Forecaster


def warm_up(training: bool = False) -> None:
    """Compile or load every kernel of the live path and, with `training`, those of a close."""
    forecaster = Forecaster(targets=["x", "y"], counters=["y"], controls=["u"], horizon=4, training={"steps": 1})
    rows = [{"time": 1.6e9 + 3600 * hour, "x": np.sin(hour), "y": hour, "u": np.cos(hour)} for hour in range(64)]
    forecaster.observe(rows)
    forecaster.forecast(horizon=4)
    if training:
        forecaster.consolidate()
