"""Moments that matter to users but are rare in a series' life, so they are drawn on purpose."""

import numpy as np

from pretraining.simulator import patterns as p
from pretraining.simulator.parts import Drawn, World


def shift(world: World) -> Drawn:
    """A clear cycle that lately moved to another level or scale, and mostly stayed there."""
    season = (
        world.cycle(world.season, 0.1)
        if world.chance(0.5)
        else np.sin(2 * np.pi * np.arange(world.rows) / world.season)
    )
    values = (
        world.between(3, 10) + season + world.between(0.02, 0.4) * (world.noise() + world.chance(0.5) * p.level(world))
    )
    world.turn = max(world.rows - round(world.between(30, 200)), world.rows // 2)
    since = np.arange(world.rows) - world.turn
    after = (since >= 0) & (since < (world.between(5, 100) if world.chance(0.2) else np.inf))
    if world.chance(0.5):
        return values * np.where(after, world.between(1.3, 10) ** world.random.choice([1, 1, -1]), 1), []
    return values + after * world.between(1.5, 200) * world.random.choice([1, 1, -0.02]), []


def trading(world: World) -> Drawn:
    """A random walk that is missing or still outside its trading hours."""
    hours = (world.weekday < 5) & (
        (np.abs(world.days % 1 - 0.53) < world.random.uniform(0.12, 0.3)) | (not world.sub_daily)
    )
    walk = np.cumsum(hours * world.noise(world.chance(0.5))) + world.between(50, 2000)
    return np.where(hours | world.chance(0.35), walk, np.nan), []


def lumps(world: World) -> Drawn:
    """Zeros, but for orders of nearly one size."""
    chances = world.between(0.04, 0.3) * np.exp(world.between(0.1, 0.8) * world.wander(world.rows / 3))
    return (world.random.random(world.rows) < chances) * world.random.choice([1, 2, 10, 50]) * (
        1.0 + world.events(0.1)
    ), []
