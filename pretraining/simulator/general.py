"""Series that belong to no field."""

import numpy as np

from cldssm.arrays import Floats
from pretraining.simulator import patterns as p
from pretraining.simulator.parts import Drawn, World, smoothed, standardised


def mixture(world: World) -> Drawn:
    """Any blend of the patterns, seen through one of several kinds of measurement."""
    season = p.seasons(world) * world.between(0.2, 4) * world.chance(0.75)
    if world.rows > 400 and world.chance(0.12):
        world.own_cycle = round(world.between(4, min(world.rows / 6, 300)), world.random.choice([0, 0, 2]))
        season += world.between(0.3, 4) * world.cycle(world.own_cycle, 0.2)
    values = season + p.level(world) * world.chance(0.93) + world.between(0.02, 1.5) * p.jitter(world, season)
    values += world.chance(0.25) * world.between(0.2, 5) * p.trend(world)
    controls = [any_control(world) for _ in range(world.random.integers(1, 4) * world.chance(0.15))]
    for control in controls:
        values += world.chance(0.7) * world.between(0.05, 3) * response_to(world, control)
    values, kind = standardised(values), world.random.random()
    if kind < 0.35:
        values = values + world.chance(0.75) * world.between(3, 200)
    elif kind < 0.65:
        values = np.exp(values * world.between(0.05, 1.2))
    elif kind < 0.8:
        values = p.counts(world, world.between(0.05, 300) * np.exp(np.minimum(values * world.between(0.1, 1.3), 5)))
    elif kind < 0.88:
        values = np.maximum(values + world.random.uniform(-0.8, 1.3), 0)
    elif kind < 0.96:
        values = 1 / (1 + np.exp(-values * world.between(1, 5) - world.random.normal(0, 2)))
        values = (
            np.clip(1.2 * values - 0.1, 0, 1)
            if world.chance(0.4)
            else values + world.between(0.003, 0.05) * world.noise() + 0.2
        )
    else:
        values = np.round(values * world.between(0.5, 5)) + 30
    return values, controls


def textbook(world: World) -> Drawn:
    """Plain noise, a walk, an autoregression, a line or a sine, with nothing else going on."""
    kind, noise = (
        world.random.random(),
        world.noise() if world.chance(0.7) else world.random.exponential(size=world.rows),
    )
    values: Floats = (
        noise if kind < 0.55 else np.cumsum(world.noise()) if kind < 0.8 else world.wander(world.between(1, 50))
    )
    if world.season >= 2 and world.chance(0.45):
        shape = (
            world.shape(world.season) if world.chance(0.5) else np.sin(np.linspace(0, 2 * np.pi, 200, endpoint=False))
        )
        shape = world.random.normal(size=len(shape)) if world.chance(0.15) else shape
        values = values + world.between(1, 200) * world.repeated(shape, world.season, int(world.random.integers(1000)))
    values = values + world.chance(0.2) * world.random.normal(0.5, 1) * world.between(0.01, 3) * np.arange(world.rows)
    if world.chance(0.15):
        values = values + world.between(3, 300) * world.spells(world.rows / 2)
    return values + world.chance(0.7) * np.ptp(values) * world.between(0.7, 30), []


def smoothing(world: World) -> Drawn:
    """Each shock stays for a part in the level, the slope and the season, as exponential smoothing assumes."""
    shocks, length = world.wander(world.between(0.2, 3), world.chance(0.5)), max(round(world.season), 1)
    by_phase = np.resize(shocks, (world.rows // length + 1, length)).cumsum(axis=0).ravel()[: world.rows]
    slope = world.chance(0.5) * world.between(0.01, 0.5) * smoothed(shocks, world.between(2, 50))
    values = shocks + np.cumsum(world.between(0.01, 1) * shocks + slope + world.chance(0.3) * world.between(0.01, 0.5))
    values += world.chance(0.8) * (world.between(0.03, 0.6) * by_phase + world.between(0.5, 20) * p.seasons(world, 0.1))
    values = standardised(values)
    return (np.exp(values * world.between(0.05, 0.7)) if world.chance(0.6) else values + world.between(3, 30)), []


def occasions(world: World) -> Drawn:
    """A calm series but for rare, large and regular events: dates, jobs, or a control that announces them."""
    random, rows = world.random, world.rows
    kind, controls = random.random(), []
    if kind < 0.45 or world.season < 4:
        on = world.windows(world.between(0.008, 0.15), world.between(1, max(1 / world.step_days, 1.5)))
        controls = [on * 1.0, any_control(world)][: 1 + world.chance(0.3)]
    elif world.step_days == 1 and kind < 0.9:
        month, day = p.months_and_days(world)
        on = (
            day == random.choice([0, 0, 14, 27])
            if world.chance(0.4)
            else (random.random((12, 31)) < world.between(0.01, 0.05))[month, day]
        )
    else:
        length = round(world.season) * (7 if world.step_days >= 1 / 24 and world.sub_daily and world.chance(0.3) else 1)
        on = (np.arange(rows) + random.integers(length)) % length < world.between(1, max(length / 15, 1.1))
    noise = world.between(0.01, 0.25)
    factor = world.between(1.5, 10) if world.chance(0.6) else random.choice([0, 0, 0.1, 0.3, 0.6])
    logs = noise * (world.noise() + world.chance(0.6) * world.between(0.3, 4) * p.level(world))
    logs += world.chance(0.5) * world.between(0.02, 0.3) * p.seasons(world, 0.1)
    return np.exp(logs) * np.where(on, factor * np.exp(world.between(0.01, 0.2) * world.noise()), 1), controls


def any_control(world: World) -> Floats:
    kind = world.random.random()
    if kind < 0.25:
        return world.windows(world.between(0.02, 0.4), world.between(1, max(world.season, 2))) * 1.0
    if kind < 0.4:
        return world.spells(world.between(2, 100))
    values = world.drift(world.between(2, 200)) + world.between(0.05, 1) * world.wander(world.between(0.5, 10))
    return values + world.chance(0.5) * p.seasons(world) + world.chance(0.6) * 8


def response_to(world: World, control: Floats) -> Floats:
    values = standardised(control)
    if world.chance(0.4):
        values = standardised(np.abs(values - world.random.normal()) ** world.random.uniform(1, 2))
    if world.chance(0.4):
        values = smoothed(values, world.between(0.5, 20))
    return np.asarray(
        values * world.random.choice([-1, 1]) * (1 + world.between(0.01, 0.3) * world.wander(world.rows / 3))
    )
