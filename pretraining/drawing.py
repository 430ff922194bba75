"""Draw simulated series, and turn each into a few examples."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from cldssm.arrays import Arrays, Ints
from cldssm.combiner.evidence import BOLDNESS
from cldssm.combiner.network import KNOWN_MEMBERS, Weights
from cldssm.members.protocol import Member
from cldssm.members.registry import MEMBERS
from cldssm.pipeline.model import Model
from cldssm.rows.stepping import Steps
from cldssm.screen.guard import LASTING_RUN
from cldssm.settings import Settings
from pretraining import stand_in
from pretraining.examples import example
from pretraining.simulator import Simulated, simulate

LEADS = 8  # of each origin
DRILL_EVERY = 12  # seeds
KINDS: list[type[Member]] = [*MEMBERS[:KNOWN_MEMBERS], stand_in.StandIn]


def is_drill(seed: int) -> bool:
    return seed % DRILL_EVERY == DRILL_EVERY - 1


def drawn(seed: int, series: int, weights: Weights) -> Arrays:
    """The examples of this many series, in half precision. They do not depend on `weights`."""
    random, drill = np.random.default_rng(seed), is_drill(seed)
    examples = [each for _ in range(series) for each in _examples(random, drill, weights)]
    stacked = {name: np.stack([each[name] for each in examples]) for name in examples[0] if name != "origin"}
    return {name: array if array.dtype == bool else array.astype(np.float16) for name, array in stacked.items()}


def stored(seed: int, series: int, weights: Weights, folder: Path) -> Path:
    """A folder with one file for each field of what `drawn` gives, which is kept if it is there already."""
    place = folder / str(seed)
    if not place.exists():
        unfinished = Path(mkdtemp(dir=folder))
        for name, array in drawn(seed, series, weights).items():
            np.save(unfinished / name, array)
        unfinished.rename(place)
    return place


def mapped(place: Path) -> Arrays:
    """What `stored` wrote, left on the disk: all seeds together may not fit in memory."""
    return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in place.iterdir()}


def _examples(random: np.random.Generator, drill: bool, weights: Weights) -> Iterator[Arrays]:
    series = simulate(random, drill)
    values, target, done = series.values, series.values[:, 0], 0
    if np.isnan(target).mean() > 0.9:
        return
    model = _model(series, weights)
    state = model.blank_state()
    if random.random() < 0.5:
        state.members[stand_in.StandIn.name] = stand_in.script_for(random, model.setup, target)
    origins, known = _origins(random, series), np.flatnonzero(~np.isnan(target))
    if drill:  # a pause is drilled from the last value before it to the first after it
        origins = np.unique(known[(known.searchsorted(origins) - 1).clip(0)] + 1)
        origins = origins[origins <= known[-1]]
    for origin in origins:
        # Before a drill's turn, the network would learn that calm series are about to turn.
        if np.isnan(target[origin - 1]) or (drill and series.turn and origin < series.turn + LASTING_RUN):
            continue
        model.advance(state, Steps(np.arange(done, origin), values[done:origin]))
        done, reach = origin, series.horizon * (random.uniform(1, 12) if random.random() < 0.06 else 1)
        if state.guard.unit[0] != 1:
            return
        leads = (min(reach, len(values) - origin) * random.random(LEADS) ** np.linspace(1, 1.8, LEADS)).astype(int)
        blind = values.shape[1] > 1 and random.random() < 0.25
        if drill:
            every = example(model, state, values[origin:, 1:], target[origin:], np.arange(leads.max() + 1), blind)
            leads[-2:] = _boldest(every)
            leads = known[known.searchsorted(origin + leads).clip(max=len(known) - 1)] - origin
        yield example(model, state, values[origin:, 1:], target[origin:], leads, blind)


def _boldest(every: Arrays) -> Ints:
    """The two leads at which a trusted candidate lies furthest out. Choosing by the truth would bias the quantiles."""
    trust = every["findings"][BOLDNESS].clip(0)
    return np.resize(np.argsort(-(trust**2 * np.abs(every["distances"])).max(axis=1)), 2)


def _model(series: Simulated, weights: Weights) -> Model:
    controls = [f"control {k}" for k in range(series.values.shape[1] - 1)]
    settings = Settings(targets=["y"], controls=controls, horizon=series.horizon)
    model = Model.untrained(settings, series.grid, kinds=KINDS, weights=weights)
    periods = model.setup.periods
    for slot, length in zip(np.flatnonzero(periods.found), series.cycles, strict=False):
        periods.length[slot] = length
    return model


def _origins(random: np.random.Generator, series: Simulated) -> Ints:
    """Mostly late ones, since that is where streams spend their lives. A longer series has more."""
    rows = len(series.values)
    count = round(0.6 * rows**0.45)
    late = random.uniform(series.turn or rows / 4, rows, count)
    early = np.exp(random.uniform(0, np.log(rows), count))
    return np.unique(np.where(random.random(count) < 0.15, early, late).astype(np.int64).clip(1, rows - 1))
