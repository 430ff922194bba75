"""What simulated series are built from: a clock, random processes and the shapes of cycles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from cldssm.arrays import Flags, Floats

YEAR = 365.2425
Drawn = tuple[Floats, list[Floats]]  # the target's values, and any controls


@dataclass
class World:
    """One series' clock and randomness."""

    random: np.random.Generator
    days: Floats  # since 1970
    step_days: float
    own_cycle: float = 0.0  # the length in steps of a cycle that no calendar has, if a part has made one
    turn: int = 0  # the row at which the series changed, if a part wants origins after it

    @cached_property
    def rows(self) -> int:
        return len(self.days)

    @property
    def sub_daily(self) -> bool:
        return self.step_days < 0.75

    @property
    def season(self) -> float:
        """The steps in the calendar's shortest cycle."""
        return (1 if self.sub_daily else 7 if self.step_days == 1 else YEAR) / self.step_days

    @cached_property
    def weekday(self) -> Floats:
        return np.asarray((np.floor(self.days + 1e-7) + 3) % 7)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        """Uniform in its logarithm."""
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def events(self, rate: float) -> Flags:
        return self.random.random(self.rows) < rate

    def by_day(self, draw: Floats) -> Floats:
        """Hold each of the first values for one day."""
        return np.asarray(draw[(self.days + 1e-7 - np.floor(self.days[0])).astype(int) % len(draw)])

    def noise(self, heavy: bool = False) -> Floats:
        freedom = self.random.uniform(2.5, 7)
        return self.random.standard_t(freedom, self.rows) / 1.3 if heavy else self.random.normal(size=self.rows)

    def wander(self, memory: float, heavy: bool = False) -> Floats:
        """Of unit variance, forgetting over `memory` steps."""
        keep = np.exp(-1 / memory)
        return np.asarray(
            lfilter([np.sqrt(1 - keep**2)], [1, -keep], self.noise(heavy), zi=[keep * self.random.normal()])[0]
        )

    def drift(self, memory: float) -> Floats:
        """The same, but smooth."""
        rough = self.wander(memory)
        return np.asarray(1.2 * rough[0] + 1.2 * smoothed(rough - rough[0], memory * self.between(0.1, 0.8)))

    def swing(self, length: float) -> Floats:
        """An oscillation that does not keep its phase."""
        radius = np.exp(-1 / (length * self.between(0.2, 3)))
        return standardised(lfilter([1], [1, -2 * radius * np.cos(2 * np.pi / length), radius**2], self.noise()))

    def spells(self, length: float, states: int = 0) -> Floats:
        """Constant stretches at random heights, of which there may be only a few."""
        spell = np.cumsum(self.events(1 / length))
        heights = self.random.normal(size=states or self.rows + 1)
        return np.asarray(heights[self.random.integers(states, size=self.rows + 1)[spell] if states else spell])

    def windows(self, share: float, length: float) -> Flags:
        """True for about this share of the time, in runs of about this length."""
        ends = np.arange(self.rows) + self.random.geometric(1 / max(length, 1), self.rows)
        return np.asarray(
            np.maximum.accumulate(np.where(self.events(share / max(length, 1)), ends, 0)) > np.arange(self.rows)
        )

    def shape(self, length: float) -> Floats:
        """One cycle, with mean zero and unit variance."""
        points, random = int(min(max(round(length), 2), 2016)), self.random
        phase, kind = np.arange(points) / points, random.random()
        if kind < 0.35 or points < 5:
            decay, waves = random.uniform(0.5, 2.2), np.arange(1, min(points // 2, 20) + 1)[:, None]
            values = (
                random.normal(size=waves.shape)
                / waves**decay
                * np.sin(2 * np.pi * (waves * phase + random.random(waves.shape)))
            ).sum(0)
        elif kind < 0.55:  # peaks
            values = sum(
                random.uniform(0.2, 1)
                * np.exp((np.cos(2 * np.pi * (phase - random.random())) - 1) * self.between(1.5, 150))
                for _ in range(random.integers(1, 4))
            )
        elif kind < 0.8:  # busy hours, with peaks on top
            busy = np.tanh(
                self.between(1, 15) * (np.sin(2 * np.pi * (phase + random.random())) + random.uniform(-0.5, 0.6))
            )
            values = (busy + 1.1) * (
                1
                + random.uniform(0, 0.35)
                * standardised(gaussian_filter1d(random.normal(size=points), points / 24, mode="wrap"))
            )
        elif kind < 0.88:
            values = np.sin(2 * np.pi * (phase + random.random()))
        else:
            values = gaussian_filter1d(
                random.normal(size=points), max(points * self.between(0.004, 0.05), 0.2), mode="wrap"
            )
        return standardised(
            np.asarray(values)
            + (0.3 * random.random() ** 2 * np.std(values) * random.normal(size=points) if points < 60 else 0)
        )

    def repeated(self, shape: Floats, length: float, lag: Floats | float = 0.0) -> Floats:
        phase = (np.arange(self.rows) + lag) / length % 1
        return np.asarray(np.interp(phase, np.arange(len(shape)) / len(shape), shape, period=1))

    def cycle(self, length: float, unrest: float = 0.5) -> Floats:
        """A shape whose height, form and timing change slowly."""
        lag = (
            length * self.between(0.005, 0.08) * self.drift(length * self.between(0.5, 5)) if self.chance(0.15) else 0.0
        )
        values = self.repeated(self.shape(length), length, lag)
        values *= np.exp(self.between(0.02, 1) * unrest * self.drift(length * self.between(0.3, 30)))
        for _ in range(2):
            values += (
                self.between(0.02, 1)
                * unrest
                * self.drift(length * self.between(0.5, 60))
                * self.repeated(self.shape(length), length)
            )
        return values


def smoothed(values: Floats, memory: float) -> Floats:
    keep = np.exp(-1 / memory)
    return np.asarray(lfilter([1 - keep], [1, -keep], values))


def echoed(values: Floats, memory: float) -> Floats:
    """Each value dies away over `memory` steps."""
    return np.asarray(lfilter([1], [1, -np.exp(-1 / memory)], values))


def standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() + 1e-12))
