"""Simulated streams and small models for the tests."""

import numpy as np

from cldssm.members.dssm.model import DeepModel
from cldssm.members.dssm.series import Series
from cldssm.settings import Settings

HOUR = 1 / 24


def driven(first=0, rows=400, centre=0.0, gain=1.0, timed=False):
    """One target that lags a nonlinear function of one control, which wanders around `centre`."""
    random, steps = np.random.default_rng(first), first + np.arange(rows)
    control = centre + 0.6 * np.repeat(random.normal(size=rows), 3)[:rows]
    target = np.full(rows, gain * np.sin(centre))
    for row in range(1, rows):
        target[row] = 0.5 * target[row - 1] + 0.5 * gain * np.sin(control[row])
    target += random.normal(0, 0.02, rows) + timed * np.sin(2 * np.pi * steps * HOUR)
    return Series(steps, 19_000 + steps * HOUR if timed else np.zeros(rows), target[:, None], control[:, None])


def settings_of(targets=1, steps=10, training=None, **settings):
    training = {"steps": steps, "window": 12, "batch": 8} | (training or {})
    defaults = {"horizon": 12, "model": {"hidden": 8, "encoder": 16, "shared": 2}}
    return Settings(targets=[f"x{j}" for j in range(targets)], training=training, **defaults | settings)


def new_model(controls=1, step_days=0.0, **settings):
    return DeepModel(settings_of(**settings), controls, step_days)


def taught(model, *tasks):
    for task in tasks:
        model, _ = model.learn(task, None)
    return model


def forecast(model, rows, context=20):
    """The mean and deciles of the rows after the first `context`."""
    future = rows[context:]
    return model.forecast(model.start(rows[:context], 8), future.steps[0], future.days, future.controls, [0.1, 0.9])


def follow(model, state, rows, lanes=1):
    controls, restart = rows.controls[:, None].repeat(lanes, axis=1), np.zeros((len(rows), lanes), bool)
    model.track(state, rows.steps, rows.days, rows.targets, controls, restart)


def error(model, rows, context=20):
    return float(np.sqrt(np.nanmean((forecast(model, rows, context)[0] - rows.targets[context:]) ** 2)))
