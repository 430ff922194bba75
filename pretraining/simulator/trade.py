"""Sales, stocks and prices."""

import numpy as np

from pretraining.simulator import patterns as p
from pretraining.simulator.parts import YEAR, Drawn, World, smoothed


def business(world: World) -> Drawn:
    """Sales, output and prices at slow steps: growth, booms and breaks, with a season in proportion."""
    random, years = world.random, max(world.step_days, 7) / YEAR
    heavy, unrest = world.chance(0.6), world.between(0.01, 0.25)
    growth = world.chance(0.8) * random.normal(0.03, 0.045) * world.random.choice(
        [1, 1, 1, 1, 1, 1, 1, 5]
    ) + unrest * world.between(0.08, 1.2) * world.wander(world.between(0.3, 15) / years)
    if world.chance(0.45):
        growth += world.between(0.015, 0.15) * world.spells(world.between(2, 15) / years)
    shocks = world.noise(heavy) * np.exp(random.uniform(0, 0.5) * world.wander(world.between(0.3, 5) / years))
    logs = np.cumsum(growth * years + unrest * world.between(0.1, 1) * np.sqrt(years) * shocks)
    logs += unrest * world.between(0.05, 1) * world.wander(world.between(0.1, 3) / years, heavy)
    if world.chance(0.25):
        logs += unrest * world.between(0.2, 1.5) * world.swing(max(world.between(2.5, 10) / years, 3))
    if world.chance(0.2):
        logs += world.between(0.03, 0.4) * world.spells(world.rows * world.between(0.2, 1))
    if world.chance(0.25):  # a boom or a slump, which passes
        logs += (
            unrest
            * world.between(1, 6)
            * random.normal(-0.3, 1)
            * smoothed(world.windows(0.12, 1.5 / years) * 1.0, 0.4 / years)
        )
    logs *= min(1, 4 / (np.ptp(logs) + 1e-9))
    season = p.seasons(world, 0.4) * world.chance(0.65)
    noise = unrest * world.between(0.03, 1.5) * p.jitter(world, 0.3 * season)
    if world.chance(0.6):
        values = np.exp(logs + unrest**0.5 * world.between(0.08, 1.3) * season + noise)
    else:
        values = np.maximum(1 + logs - min(logs.min(), 0) + world.between(0.02, 0.3) * season + noise, 0)
    return (p.counts(world, values * world.between(8, 3000) / values.mean()) if world.chance(0.15) else values), []


def retail(world: World) -> Drawn:
    """A product's sales, with its price and promotions, empty shelves and days when the shop is shut."""
    random, rows = world.random, world.rows
    logs = world.between(0.03, 0.5) * p.seasons(world, 0.3) * world.chance(0.7) + world.between(0.1, 0.9) * p.level(
        world
    )
    logs += world.chance(0.4) * random.normal(-0.05, 0.25) * p.trend(world)
    controls = []
    if world.chance(0.65):
        deal = world.windows(world.between(0.02, 0.5), world.between(1, 4))
        price = np.exp(
            world.between(0.01, 0.15) * world.spells(world.between(3, 200))
            - deal * world.between(0.05, 0.5) * random.random(rows)
        )
        shown = world.events(world.between(0.02, 0.7)) * np.maximum(deal, world.events(0.1)) * 1.0
        lift = (
            -random.uniform(0, 4) * np.log(price) + deal * world.between(0.02, 1.6) + shown * world.between(0.05, 1.2)
        )
        logs += lift * np.exp(world.between(0.05, 0.4) * world.noise()) - random.uniform(0, 0.2) * np.roll(lift, 1)
        controls = [price, deal * 1.0, shown][random.choice([0, 0, 0, 1]) : random.integers(0, 4) + world.chance(0.7)]
    rate = np.exp(np.minimum(logs - logs.mean() + world.between(0.03, 0.4) * world.noise(world.chance(0.5)), 5))
    values = p.counts(world, rate * world.between(0.1, 2000)) if world.chance(0.6) else rate
    if world.chance(0.25):
        values *= ~world.windows(world.between(0.01, 0.3), world.between(1, 60))
    if world.step_days == 1 and world.chance(0.25):
        shut = world.events(world.between(0.01, 0.1)) if world.chance(0.6) else world.weekday == 6
        values, controls = (
            values * np.where(shut, random.choice([0, 0, 0.1, 0.5]), 1),
            controls + [shut * 1.0] * world.chance(0.6),
        )
    return values, controls


def spares(world: World) -> Drawn:
    """Slow movers: mostly zero, in lumps, and some fade out or start late."""
    logs = world.between(0.1, 1.2) * p.level(world) + world.chance(0.5) * world.random.normal(-0.1, 0.35) * p.trend(
        world
    )
    logs += world.chance(0.3) * world.between(0.1, 1) * p.seasons(world, 0.2)
    values = p.counts(world, world.between(0.05, 3) * np.exp(np.minimum(logs - logs.mean(), 3)))
    if world.chance(0.3):
        values *= world.random.geometric(world.random.uniform(0.2, 0.9), world.rows) if world.chance(0.7) else 10
    return values * (np.arange(world.rows) >= world.rows * 0.6 * world.random.random() * world.chance(0.25)), []


def market(world: World) -> Drawn:
    """A random walk, calm or wild by spells, that may move only in trading hours."""
    moves = world.noise(world.chance(0.7)) * np.exp(
        world.chance(0.6) * world.between(0.1, 0.7) * world.wander(world.between(5, 200))
    )
    trading = np.ones(world.rows, bool)
    if world.step_days <= 1 and world.chance(0.35):
        trading = (world.weekday < 5) & ((np.abs(world.days % 1 - 0.5) < 0.17) | (not world.sub_daily))
    walk = np.cumsum(trading * (moves + world.chance(0.3) * world.random.normal(0, 0.1)))
    values = np.exp(walk * min(world.between(0.002, 0.05), 4 / (np.ptp(walk) + 1))) if world.chance(0.6) else walk
    return np.where(trading | world.chance(0.5), values, np.nan), []
