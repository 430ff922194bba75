"""Seasons, levels, trends and noise that many kinds of series share. Each has a variance of about one."""

import numpy as np

from cldssm.arrays import Floats, Ints
from pretraining.simulator.parts import YEAR, World, smoothed, standardised


def seasons(world: World, unrest: float = 0.5) -> Floats:
    """What the calendar does to a series with this step."""
    if world.season < 2:
        return np.zeros(world.rows)
    if world.sub_daily:
        return _days_and_weeks(world, unrest)
    if world.step_days > 1:
        return world.cycle(world.season, unrest / 2)
    values = world.cycle(7, unrest) if world.chance(0.5) else _days_off(world) * 2 + 0.3 * world.cycle(7, unrest)
    values = values * world.between(0.1, 2) + world.chance(0.55) * world.between(0.1, 2) * world.cycle(YEAR, unrest / 2)
    return values + world.between(0.3, 3) * _dates(world)


def _days_off(world: World) -> Floats:
    return np.asarray((world.weekday >= world.random.choice([5, 5, 5, 5, 6])) * world.random.choice([-1.0, -1.0, 1.0]))


def _days_and_weeks(world: World, unrest: float) -> Floats:
    random, day = world.random, world.season
    values = world.cycle(day, unrest)
    if world.chance(0.65):
        off = np.abs(_days_off(world)) > 0
        if world.chance(0.5):
            off |= world.by_day(random.random(400)) < 0.025
        if world.chance(0.15):  # a week that starts on another day, as when the times are made up
            off = np.roll(off, round(day) * random.integers(7))
        kept, low = random.random() ** 0.5, np.quantile(values, 0.1)
        quiet = (
            low
            + (values - low) * kept
            + (1 - kept) * random.random() * world.cycle(day, unrest)
            - random.normal(0.2, 0.3)
        )
        values = values + (quiet - values) * smoothed(off * 1.0, day * world.between(0.002, 0.1))
        values += world.between(0.02, 0.4) * world.cycle(7 * day, unrest)
    if world.step_days < 1 / 50 and world.chance(0.25):
        values += world.between(0.05, 1) * world.cycle(day / 24, unrest)
    return values


def months_and_days(world: World) -> tuple[Ints, Ints]:
    dates = np.floor(world.days + 1e-7).astype("M8[D]")
    return dates.astype("M8[M]").astype(int) % 12, (dates - dates.astype("M8[M]")).astype(int)


def _dates(world: World) -> Floats:
    """Days of the month, and dates of the year, that stand out."""
    random, (month, in_month) = world.random, months_and_days(world)
    values = np.zeros(world.rows)
    if world.chance(0.15):
        values += 2 * np.exp(-np.abs(in_month - random.choice([0, 0, 14, 24])) / world.between(0.1, 4))
    if world.chance(0.3):  # a festive rush, and the lull after it
        until = ((world.days / YEAR + random.random()) % 1 - 0.5) * YEAR
        values += np.exp(-np.abs(until) / world.between(2, 12)) * np.where(
            until < 0, random.normal(1, 1), random.normal(-1.5, 0.7)
        )
    if world.chance(0.1):
        values += 0.5 * world.shape(31)[in_month]
    if world.chance(0.3):
        values += (
            (random.random((12, 31)) < world.between(0.005, 0.04)) * random.normal(random.normal(0, 2), 1, (12, 31))
        )[month, in_month]
    return values


def level(world: World) -> Floats:
    """Slow changes at one to three time scales."""
    rows, heavy, values = world.rows, world.chance(0.4), np.zeros(world.rows)
    for _ in range(world.random.integers(1, 4)):
        kind, memory = world.random.random(), world.between(1.5, 2 * rows)
        if kind < 0.5:
            part = world.wander(memory, heavy)
        elif kind < 0.7:
            part = world.drift(memory)
        elif kind < 0.82:
            part = standardised(np.cumsum(world.noise(heavy)))
        elif kind < 0.93:
            part = smoothed(world.spells(world.between(rows / 20, rows)), world.between(0.1, 5))
        else:
            part = world.swing(world.between(5, max(rows / 3, 6)))
        values += world.between(0.1, 1) * part
    return values


def trend(world: World) -> Floats:
    """Its slope wanders or breaks, and it rises more often than it falls."""
    memory = world.rows * world.between(0.03, 2)
    change = world.spells(memory) if world.chance(0.4) else world.wander(memory)
    return np.asarray(3 * np.cumsum(world.random.normal(0.6, 0.8) + world.between(0.1, 2) * change) / world.rows)


def jitter(world: World, season: Floats) -> Floats:
    """Noise whose size changes with time and with the season."""
    values = world.noise(world.chance(0.55))
    if world.chance(0.25):
        values = standardised(np.exp(world.random.uniform(0.2, 0.9) * world.noise())) * world.random.choice(
            [1, 1, 1, -1]
        )
    if world.chance(0.15):
        values[1:] += world.random.uniform(-0.7, 0.7) * values[:-1]
    mood = world.random.uniform(0, 0.7) * world.chance(0.7) * world.wander(world.between(3, 500))
    return np.asarray(values * np.exp(mood + world.random.uniform(-0.1, 0.6) * np.tanh(season)))


def counts(world: World, rate: Floats) -> Floats:
    """Poisson counts, mostly with more spread than that."""
    dispersion = world.between(0.4, 200)
    mixed = np.minimum(rate, 1e9) * world.random.gamma(dispersion, 1 / dispersion, world.rows)
    return world.random.poisson(mixed).astype(float)
