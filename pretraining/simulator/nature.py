"""Loads, and what the weather drives."""

import numpy as np

from pretraining.simulator import patterns as p
from pretraining.simulator.general import any_control, response_to
from pretraining.simulator.parts import YEAR, Drawn, World, echoed, smoothed, standardised


def load(world: World) -> Drawn:
    """Demand, traffic and prices of many users together: clear days and weeks, moved by the weather."""
    day = max(1 / world.step_days, 1)
    year = np.sin(2 * np.pi * (world.days / YEAR + world.random.random()))
    daily = np.sin(2 * np.pi * (world.days + world.random.random())) * (1 + 0.4 * world.drift(day))
    weather = (
        1.5 * year
        + 0.8 * world.drift(day * world.between(1, 4))
        + 0.15 * world.drift(day / 5)
        + 0.6 * daily * world.sub_daily
    )
    season = p.seasons(world, world.between(0.05, 0.5))
    pull = world.between(0.05, 1.5) * response_to(world, weather) * (1 + world.random.uniform(0, 0.5) * season)
    rest = world.between(0.02, 0.5) * world.wander(day * world.between(0.1, 10)) + world.between(
        0.01, 0.3
    ) * world.drift(day * world.between(0.1, 1))
    # The weather also stretches each day's shape, and moves weight between its peaks.
    mood = standardised(smoothed(world.drift(day * world.between(1, 5)), day / 3))
    rest += (
        world.between(0.05, 0.4)
        * mood
        * (season + world.random.normal(0, 1.5) + world.random.random() * world.cycle(max(world.season, 2), 0.1))
    )
    rest += world.between(0.02, 0.2) * standardised(smoothed(world.wander(max(day / 12, 0.5)), max(day / 12, 0.3)))
    values = (
        season
        + pull
        + rest
        + world.between(0.003, 0.2) * p.jitter(world, season)
        + world.chance(0.3) * 0.3 * p.trend(world)
    )
    if world.chance(0.15):
        values = weather + world.between(0.01, 0.1) * world.noise()
    elif world.chance(0.3):  # people are counted, and at night there are none
        busy = np.maximum(season - np.quantile(season, 0.15), 0) + world.between(0.01, 0.3)
        values = p.counts(world, world.between(3, 3000) * busy * np.exp(0.3 * np.tanh(values - season) * 2))
    else:
        values = np.exp(standardised(values) * world.between(0.05, 0.6))
    if world.chance(0.2):  # scarcity
        values = values * (
            1
            + echoed(
                1.0 * world.events(world.between(0.001, 0.02)) * np.exp(season + world.noise()), world.between(0.5, 4)
            )
            / 3
        )
    told = weather + world.between(0.01, 0.4) * world.drift(day / 4)
    return values, [told, any_control(world)][: world.random.choice([0, 0, 0, 1, 1, 2])]


def household(world: World) -> Drawn:
    """A standby level, and appliances or requests that are likelier at some hours."""
    busy = np.exp(world.between(0.4, 2) * p.seasons(world, 0.3) + world.between(0.05, 0.7) * p.level(world))
    values = (
        world.between(0.03, 1)
        * np.exp(world.between(0.02, 0.4) * (world.noise() + world.wander(20)))
        * world.chance(0.75)
    )
    for _ in range(world.random.integers(1, 4)):
        starts = world.random.poisson(np.minimum(world.between(0.01, 1) * busy / busy.mean(), 50))
        sizes = starts * world.between(0.2, 3) * np.exp(world.between(0.1, 1) * world.noise())
        values = values + np.convolve(sizes, np.ones(round(world.between(1, 6))))[: world.rows]
    return (np.round(values * world.between(1, 30)) if world.chance(0.3) else values), []


def flows(world: World) -> Drawn:
    """Rivers, pollution and attention: sudden rises that drain away, more often in one season."""
    wet = world.between(0.1, 1) * p.seasons(world) * (world.step_days != 1) + 0.5 * np.sin(
        2 * np.pi * (world.days / YEAR + world.random.random())
    )
    rain = world.windows(world.between(0.03, 0.5), world.between(1, 3)) * world.random.exponential(
        size=world.rows
    ) ** world.random.uniform(1, 1.6)
    runoff = np.roll(rain, world.random.integers(2)) * np.exp(
        wet + world.between(0.1, 0.8) * world.wander(world.between(1, 40))
    )
    values = sum(world.between(0.2, 1) * smoothed(runoff, world.between(low, 6 * low)) for low in (0.7, 8))
    values = (values + world.between(0.005, 0.5) * np.mean(values)) ** world.random.uniform(0.8, 1.6)
    controls = [rain, wet + 0.5 * world.wander(4)][: world.random.choice([0, 0, 1, 2])]
    return values * np.exp(world.between(0.005, 0.3) * world.noise()), controls


def waves(world: World) -> Drawn:
    """One surge in each year or day, of changing height and timing, as of an illness or of sunshine."""
    length = world.season if world.step_days != 1 else YEAR
    turn, phase = np.divmod(np.arange(world.rows) / length + world.random.random(), 1)
    heights, lags = (world.random.normal(size=world.rows + 2)[turn.astype(int)] for _ in range(2))
    width, lag = world.between(0.04, 0.25), world.between(0.003, 0.08) * lags
    surge = np.exp(
        world.between(0.1, 0.6) * heights - np.abs((phase - 0.5 - lag) / width) ** world.random.uniform(1.2, 2.2)
    )
    base = world.between(0.03, 0.4) * (1.3 - np.cos(2 * np.pi * phase))
    values = np.maximum(surge - 0.05, 0) if world.sub_daily and world.chance(0.6) else surge + base
    logs = world.between(0.03, 0.4) * world.wander(world.between(2, 30)) + world.between(0.01, 0.15) * world.noise()
    return values * np.exp(logs + world.chance(0.5) * 0.3 * p.trend(world)), []
