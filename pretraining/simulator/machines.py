"""Metrics of servers, queues, meters and processes."""

import numpy as np

from pretraining.simulator import patterns as p
from pretraining.simulator.general import mixture
from pretraining.simulator.nature import household, load
from pretraining.simulator.parts import Drawn, World, echoed, smoothed, standardised


def server(world: World) -> Drawn:
    """A machine's metric: a few states, scheduled jobs, bursts, and coarse readings."""
    random, rows, noise = world.random, world.rows, world.between(0.003, 0.4)
    values = (
        1 + noise * p.jitter(world, np.zeros(rows)) + noise * world.between(0.1, 3) * p.level(world) * world.chance(0.7)
    )
    values += world.chance(0.35) * noise * world.between(0.3, 6) * p.seasons(world)
    if world.chance(0.4):
        values *= np.exp(world.between(0.05, 1) * world.spells(world.between(10, rows), random.choice([0, 2, 3])))
    values *= world.chance(0.85)
    for _ in range(random.choice([0, 0, 1, 1, 2])):
        length = max(round(random.choice([world.season, world.season, world.season / 24, world.between(3, 200)])), 2)
        if length not in (round(world.season), round(world.season / 24)):
            world.own_cycle = length
        late = np.round(world.chance(0.3) * world.between(0.3, 3) * world.spells(length))
        running = (np.arange(rows) + late + random.integers(length)) % length < world.between(1, max(length / 8, 1.1))
        values += running * noise * world.between(2, 80) * np.exp(world.between(0.01, 0.4) * world.wander(length))
    if world.chance(0.55) or not values.any():
        bursts = world.windows(world.between(0.003, 0.25), world.between(1, 20))
        values += (
            bursts
            * noise
            * world.between(3, 200)
            * np.exp(world.between(0.05, 1) * world.wander(world.between(0.3, 5)))
        )
    values = np.maximum(values, 0)
    grain = noise * world.between(0.5, 4)
    return (np.round(values / grain) * (grain if world.chance(0.6) else 1) if world.chance(0.35) else values), []


def queue(world: World) -> Drawn:
    """How many are inside, waiting or slowed down: arrivals in working hours, who each stay for a while."""
    day = world.season
    busy = np.maximum(world.cycle(day, 0.25) + world.random.uniform(-0.3, 0.8), 0) + world.between(0.003, 0.2)
    workday = np.where(world.weekday < 5, 1, world.random.choice([0, 0.1, 0.4]))
    weekly = np.exp(world.between(0.05, 0.8) * world.random.normal(size=7))[world.weekday.astype(int)]
    rate = busy * workday * weekly * np.exp(world.between(0.05, 0.5) * world.wander(day * world.between(0.2, 5)))
    arrivals = world.random.poisson(rate * world.between(10, 5000) / day)
    stay = max(day * world.between(0.01, 2), 1)
    inside = (
        np.convolve(arrivals, np.ones(round(stay)))[: world.rows]
        if world.chance(0.5)
        else np.round(echoed(arrivals, stay))
    )
    if world.chance(0.25):  # a speed, which falls once the road is full
        jam = np.clip(3 * (inside / (np.quantile(inside, world.random.uniform(0.6, 0.9)) + 1) - 1), 0, 1)
        return (1 - 0.7 * jam) * (1 + world.between(0.01, 0.08) * (1 + 2 * jam) * world.noise()), []
    return inside * 1.0, []


def filling(world: World) -> Drawn:
    """Disks, queues and meters: ramps that start and stop, running totals, and sawteeth."""
    kind, rows = world.random.random(), world.rows
    if kind < 0.5:
        slopes = world.spells(rows * world.between(0.08, 0.7))
        if world.chance(0.4):  # one ramp, late in a flat series
            slopes = 1.0 * (np.arange(rows) > rows - world.between(20, max(rows / 2, 21)))
            world.turn = int(slopes.argmax())
        slopes = np.maximum(slopes, 0) if world.chance(0.7) else slopes - 0.3
        values = np.cumsum(slopes * (1 + world.chance(0.4) * world.between(0.05, 0.5) * world.noise()))
        return values + world.chance(0.8) * world.between(0.02, 5) * world.noise() + rows * world.between(0.1, 10), []
    if kind < 0.85:
        rises = np.abs((household, load, mixture)[world.random.integers(3) if world.sub_daily else 2](world)[0])
        values = np.cumsum(rises * (np.arange(rows) > rows * world.random.random() * world.chance(0.3)))
        if world.chance(0.2):
            values -= np.maximum.accumulate(values * world.events(1.5 / rows))
        return values + world.chance(0.6) * values.max() * world.between(0.1, 30), []
    length = world.between(6, max(rows / 4, 7))
    regular = world.chance(0.6)
    world.own_cycle = round(length) * regular
    turns = np.arange(rows) / round(length) if regular else np.cumsum(np.exp(0.3 * world.wander(length))) / length
    return turns % 1 + world.between(0.002, 0.1) * world.noise() + 0.5, []


def machine(world: World) -> Drawn:
    """A process that follows its input with a delay."""
    drive = (
        world.spells(world.between(2, 40), world.random.choice([0, 2]))
        if world.chance(0.6)
        else world.drift(world.between(3, 30))
    )
    values = np.roll(drive, world.random.integers(4))
    for _ in range(world.random.integers(1, 3)):
        values = smoothed(values, world.between(1, 25))
    values = np.tanh(standardised(values) * world.between(0.03, 1.2) + world.random.normal(0, 0.4))
    disturbance = (
        world.between(0.01, 0.25) * world.wander(world.between(1, 100)) + world.between(0.005, 0.1) * world.noise()
    )
    return standardised(values) + disturbance + 5, [drive] * world.chance(0.8)
