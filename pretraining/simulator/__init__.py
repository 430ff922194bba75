"""Draws series of many kinds, steps and lengths. No real data goes into it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats
from cldssm.time.durations import DAY, Duration
from cldssm.time.grid import Grid
from pretraining.simulator.drills import lumps, shift, trading
from pretraining.simulator.general import mixture, occasions, smoothing, textbook
from pretraining.simulator.machines import filling, machine, queue, server
from pretraining.simulator.nature import flows, household, load, waves
from pretraining.simulator.parts import Drawn, World, echoed
from pretraining.simulator.trade import business, market, retail, spares

Shares = dict[Callable[[World], Drawn], float]
ANY: Shares = {mixture: 5, textbook: 1.8, smoothing: 1.5, market: 0.9, filling: 1, occasions: 0.8}
QUICK = ANY | {
    server: 6,
    load: 2,
    household: 2.5,
    filling: 2.5,
    flows: 0.7,
    machine: 2,
    queue: 2.5,
    waves: 0.4,
}
HOURLY = QUICK | {load: 13, server: 1.5, queue: 1, spares: 0.5, filling: 1.2}
DAILY = ANY | {retail: 4.5, load: 3, spares: 1, flows: 2, waves: 0.4, business: 1.5, occasions: 2}
WEEKLY = ANY | {retail: 6, business: 5, waves: 1.5, spares: 0.8, load: 1, filling: 0.3}
MONTHLY = ANY | {business: 15, spares: 3.5, retail: 1, waves: 0.3, filling: 0.4, occasions: 0.3}
YEARLY: Shares = {business: 8, mixture: 1, market: 1, spares: 0.3}


class Pace(NamedTuple):
    step: str
    share: float
    rows: tuple[int, int]
    horizon: tuple[int, int]
    kinds: Shares


PACES = (
    Pace("PT10S", 0.6, (200, 3000), (20, 300), QUICK),
    Pace("PT1M", 2, (300, 6000), (30, 400), QUICK),
    Pace("PT5M", 6, (700, 6000), (24, 300), QUICK),
    Pace("PT15M", 3, (400, 5000), (24, 250), HOURLY),
    Pace("PT30M", 4, (300, 4000), (24, 200), HOURLY),
    Pace("PT1H", 16, (300, 4000), (16, 130), HOURLY),
    Pace("PT6H", 1, (80, 1500), (8, 200), HOURLY),
    Pace("P1D", 20, (80, 1800), (7, 90), DAILY),
    Pace("P1W", 15, (60, 700), (6, 30), WEEKLY),
    Pace("P1M", 26, (36, 300), (6, 28), MONTHLY),
    Pace("P3M", 4, (20, 100), (4, 12), MONTHLY),
    Pace("P1Y", 3, (16, 60), (3, 8), YEARLY),
)
DRILLS = (
    Pace("PT5M", 1.5, (1500, 5000), (40, 300), {occasions: 3, shift: 1, textbook: 3}),
    Pace("PT1H", 5, (300, 3000), (16, 130), {shift: 4, trading: 1.5, occasions: 1.5, textbook: 3, machine: 2}),
    Pace("P1D", 4, (300, 1800), (7, 60), {occasions: 6, shift: 1, trading: 0.5, lumps: 0.5, textbook: 1}),
    Pace("P1M", 2, (24, 100), (6, 18), {lumps: 1}),
)


class Simulated(NamedTuple):
    grid: Grid
    values: Floats  # (row, the target and then the controls)
    horizon: int
    cycles: list[float]  # what a close would find
    turn: int


def simulate(random: np.random.Generator, drill: bool) -> Simulated:
    paces = DRILLS if drill else PACES
    pace = paces[_pick(random, [pace.share for pace in paces])]
    grid = Grid(Duration.parse(pace.step), anchor=int(random.integers(8000, 19_000)) * DAY)
    rows = round(np.exp(random.uniform(*np.log(pace.rows))))
    world = World(random, grid.days_of(np.arange(rows)), grid.step_days)
    kind = list(pace.kinds)[_pick(random, list(pace.kinds.values()))]
    target, controls = kind(world)
    values = np.column_stack([_with_mishaps(world, target), *controls])
    cycles = [world.own_cycle] if world.own_cycle and world.chance(0.8) else []
    if rows > 200 and not cycles and world.chance(0.15):  # a close may be wrong
        cycles = [world.between(3, rows / 5) if world.chance(0.6) else max(world.season / random.integers(2, 30), 2)]
    if world.chance(0.5 if kind is machine or (drill and kind is textbook) else 0.04):  # without times
        grid, cycles = Grid(), [*[world.season] * (world.season >= 2 and world.chance(0.7)), *cycles]
    horizon = 200 if world.chance(0.1) else round(world.between(*pace.horizon))
    return Simulated(grid, values, horizon, cycles, world.turn)


def _pick(random: np.random.Generator, shares: list[float]) -> int:
    return int(random.choice(len(shares), p=np.divide(shares, sum(shares))))


def _with_mishaps(world: World, values: Floats) -> Floats:
    positive, usual = (
        not (values < 0).any(),
        np.nanmean(np.abs(np.diff(values)), where=~np.isnan(np.diff(values)))
        if np.isfinite(np.diff(values)).any()
        else 0.0,
    )
    whole = (np.nan_to_num(values) % 1 == 0).all()
    if world.chance(0.2):
        spikes = world.events(world.between(0.002, 0.03)) * world.random.exponential(
            world.between(2, 20) * usual, world.rows
        )
        values = values + world.random.choice([1, 1, -1]) * echoed(spikes, world.between(0.1, 3))
    if world.chance(0.08):
        values = values * np.where(
            world.windows(world.between(0.005, 0.06), world.between(1, 30)), world.random.choice([0, 0.5]), 1
        )
    if world.chance(0.08):  # a stuck sensor, or a hole that was filled with a line
        kept = ~world.windows(world.between(0.02, 0.3), world.between(3, max(world.rows / 8, 4))) | (
            np.arange(world.rows) == 0
        )
        rows = np.flatnonzero(kept)
        values = (
            values[rows[np.cumsum(kept) - 1]]
            if world.chance(0.6)
            else np.interp(np.arange(world.rows), rows, values[rows])
        )
    if world.chance(0.06):
        values = values * np.where(np.arange(world.rows) > world.rows * world.random.random(), world.between(0.3, 3), 1)
    if world.chance(0.15):
        values = np.where(
            world.windows(world.between(0.005, 0.4), world.between(0.5, max(world.rows / 30, 2))), np.nan, values
        )
    values = np.maximum(values, 0) if positive else values
    return np.round(values) if whole else values
