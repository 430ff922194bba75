"""Compile the kernels before a user has to wait for them."""

import numpy as np

from cldssm.forecaster import Forecaster
from cldssm.members.dssm.model import DeepModel
from cldssm.members.dssm.series import Series


def warm_up(training: bool = False) -> None:
    """Compile or load every kernel of the live path and, with `training`, those of a close."""
    forecaster = Forecaster(targets=["x", "y"], counters=["y"], controls=["u"], horizon=4, training={"steps": 1})
    steps = np.arange(64)
    values = np.column_stack([np.sin(steps), steps, np.cos(steps)])
    forecaster.observe(values)
    forecaster.forecast(horizon=4, above=0.0, samples=2)
    # Untrained weights run the network's kernels as well as any, and need no torch.
    network, days, controls = DeepModel(forecaster.settings, 1, 1 / 24), np.zeros(64), values[:, 2:].copy()
    state = network.start(Series(steps, days, values[:, :2].copy(), controls), lanes=1)
    network.track(state, steps, days, values[:, :2].copy(), controls[:, None], np.ones((64, 1), bool))
    network.project(state, days, controls)
    network.forecast(state, 0, days, controls, [0.5])
    if training:
        forecaster.consolidate()
