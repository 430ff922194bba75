"""The kinds of series. Each gives the target's values and any controls."""

import numpy as np

from cldssm.arrays import Floats
from pretraining.simulator import patterns as p
from pretraining.simulator.parts import YEAR, World, echoed, smoothed, standardised

Drawn = tuple[Floats, list[Floats]]


def mixture(world: World) -> Drawn:
    """Any blend of the patterns, seen through one of several kinds of measurement."""
    season = p.seasons(world) * world.between(0.2, 4) * world.chance(0.75)
    if world.rows > 400 and world.chance(0.12):
        world.own_cycle = round(world.between(4, min(world.rows / 6, 300)), world.random.choice([0, 0, 2]))
        season += world.between(0.3, 4) * world.cycle(world.own_cycle, 0.2)
    values = season + p.level(world) * world.chance(0.93) + world.between(0.02, 1.5) * p.jitter(world, season)
    values += world.chance(0.25) * world.between(0.2, 5) * p.trend(world)
    controls = [_control(world) for _ in range(world.random.integers(1, 4) * world.chance(0.15))]
    for control in controls:
        values += world.chance(0.7) * world.between(0.05, 3) * _response(world, control)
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


def _control(world: World) -> Floats:
    kind = world.random.random()
    if kind < 0.25:
        return world.windows(world.between(0.02, 0.4), world.between(1, max(world.season, 2))) * 1.0
    if kind < 0.4:
        return world.spells(world.between(2, 100))
    values = world.drift(world.between(2, 200)) + world.between(0.05, 1) * world.wander(world.between(0.5, 10))
    return values + world.chance(0.5) * p.seasons(world) + world.chance(0.6) * 8


def _response(world: World, control: Floats) -> Floats:
    values = standardised(control)
    if world.chance(0.4):
        values = standardised(np.abs(values - world.random.normal()) ** world.random.uniform(1, 2))
    if world.chance(0.4):
        values = smoothed(values, world.between(0.5, 20))
    return np.asarray(
        values * world.random.choice([-1, 1]) * (1 + world.between(0.01, 0.3) * world.wander(world.rows / 3))
    )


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
    pull = world.between(0.05, 1.5) * _response(world, weather) * (1 + world.random.uniform(0, 0.5) * season)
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
            + echoed(world.events(world.between(0.001, 0.02)) * np.exp(season + world.noise()), world.between(0.5, 4))
            / 3
        )
    told = weather + world.between(0.01, 0.4) * world.drift(day / 4)
    return values, [told, _control(world)][: world.random.choice([0, 0, 0, 1, 1, 2])]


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
    inside = np.convolve(arrivals, np.ones(round(stay)))[: world.rows] if world.chance(0.5) else np.round(echoed(arrivals, stay))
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


def occasions(world: World) -> Drawn:
    """A calm series but for rare, large and regular events: dates, jobs, or a control that announces them."""
    random, rows = world.random, world.rows
    kind, controls = random.random(), []
    if kind < 0.45 or world.season < 4:
        on = world.windows(world.between(0.008, 0.15), world.between(1, max(1 / world.step_days, 1.5)))
        controls = [on * 1.0, _control(world)][: 1 + world.chance(0.3)]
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


def textbook(world: World) -> Drawn:
    """Plain noise, a walk, an autoregression, a line or a sine, with nothing else going on."""
    kind, noise = (
        world.random.random(),
        world.noise() if world.chance(0.7) else world.random.exponential(size=world.rows),
    )
    values = noise if kind < 0.55 else np.cumsum(world.noise()) if kind < 0.8 else world.wander(world.between(1, 50))
    if world.season >= 2 and world.chance(0.45):
        shape = (
            world.shape(world.season) if world.chance(0.5) else np.sin(np.linspace(0, 2 * np.pi, 200, endpoint=False))
        )
        shape = world.random.normal(size=len(shape)) if world.chance(0.15) else shape
        values = values + world.between(1, 200) * world.repeated(shape, world.season, world.random.integers(1000))
    values = values + world.chance(0.2) * world.random.normal(0.5, 1) * world.between(0.01, 3) * np.arange(world.rows)
    if world.chance(0.15):
        values = values + world.between(3, 300) * world.spells(world.rows / 2)
    return values + world.chance(0.7) * np.ptp(values) * world.between(0.7, 30), []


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
