"""A fixed number of summaries of past tasks, from which inputs like theirs can be drawn. They hold no raw row."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Arrays, Floats, Ints
from cldssm.continual.sequences import ScaledRows
from cldssm.time.durations import YEAR_DAYS

SLOTS = 12
HOURS = 24
FEWEST_AVERAGED = 8  # an hour with fewer rows takes the task's mean, or it would give those rows away
LARGEST_MEMORY = 0.999


class Summaries(NamedTuple):
    """The first axis is the slot. A column is a target or, after those, a control; all are scaled."""

    rows: Floats  # how many rows each stands for, less what was forgotten; zero for a free slot
    span: Floats  # [slot, 2], the first and last day
    profile: Floats  # [slot, hour, column], the mean
    covariance: Floats  # [slot, control, control], of the remainder
    memory: Floats  # [slot, control], the remainder's correlation with the step before
    level_variance: Floats  # [slot, target], of the remainder

    @classmethod
    def blank(cls, targets: int, controls: int) -> "Summaries":
        shapes = (HOURS, targets + controls), (controls, controls), (controls,), (targets,)
        return cls(np.zeros(SLOTS), np.zeros((SLOTS, 2)), *(np.zeros((SLOTS, *shape), np.float32) for shape in shapes))

    @classmethod
    def of(cls, task: ScaledRows) -> "Summaries":
        """One task, in one slot."""
        values, hours = np.hstack([task.targets, task.controls]).astype(float), _hours(task.days)
        overall = _mean(values, 1, np.zeros(values.shape[1]))
        profile = np.array([_mean(values[hours == hour], FEWEST_AVERAGED, overall) for hour in range(HOURS)])
        targets, controls = np.hsplit(np.nan_to_num(values - profile[hours]), [task.targets.shape[1]])
        covariance = controls.T @ controls / len(task)
        change = np.square(np.diff(controls, axis=0)).sum(axis=0) / len(task)
        memory = np.clip(1 - change / (2 * covariance.diagonal() + 1e-12), 0, LARGEST_MEMORY)
        fields = len(task), task.days[[0, -1]], profile, covariance, memory, np.square(targets).mean(axis=0)
        return cls(*(np.array([field]) for field in fields))

    def added(self, new: "Summaries") -> "Summaries":
        """Make room by merging the two slots for which that loses least (Ward's criterion)."""
        slots = Summaries(*(np.concatenate([old, one], dtype=old.dtype) for old, one in zip(self, new, strict=True)))
        season = 2 * np.pi * slots.span.mean(axis=1, keepdims=True) / YEAR_DAYS
        deviation = np.sqrt(slots.covariance.diagonal(axis1=1, axis2=2))
        places = np.hstack([slots.profile.mean(axis=1), deviation, np.sin(season), np.cos(season)])
        joint = slots.rows[:, None] * slots.rows / np.maximum(slots.rows[:, None] + slots.rows, 1e-300)
        cost = np.where(joint > 0, joint * np.square(places[:, None] - places).sum(axis=-1), -1)
        cost[np.tril_indices(len(cost))] = np.inf
        kept, gone = np.unravel_index(cost.argmin(), cost.shape)
        slots._merge(int(kept), int(gone))
        return Summaries(*(np.delete(field, gone, axis=0) for field in slots))

    def _merge(self, kept: int, gone: int) -> None:
        pair = [kept, gone]
        if not self.rows[gone]:
            return
        share = self.rows[gone] / self.rows[pair].sum()
        apart, targets = self.profile[gone] - self.profile[kept], self.level_variance.shape[1]
        between = share * (1 - share) * apart.T @ apart / HOURS
        for field in (self.profile, self.covariance, self.memory, self.level_variance):
            field[kept] += share * (field[gone] - field[kept])
        self.covariance[kept] += between[targets:, targets:]
        self.level_variance[kept] += between.diagonal()[:targets]
        years = np.round((self.span[gone] - self.span[kept]).mean() / YEAR_DAYS)
        older = self.span[kept] + years * YEAR_DAYS if self.rows[kept] else self.span[gone]
        self.span[kept] = min(older[0], self.span[gone, 0]), max(older[1], self.span[gone, 1])
        self.rows[kept] += self.rows[gone]

    def draw(self, count: int, length: int, step_days: float, random: np.random.Generator) -> Arrays:
        """Windows whose controls follow an autoregression, and whose targets are the profile at a random level."""
        places = random.permutation(count) + 0.5
        slot = np.searchsorted(self.rows.cumsum(), places / count * self.rows.sum())
        first, last = self.span[slot].T
        offsets = np.floor(random.random(count) * (last - first) / step_days) if step_days else np.zeros(count)
        days = first[:, None] + (offsets[:, None] + np.arange(length)) * step_days
        values, vectors = np.linalg.eigh(self.covariance)
        mixing = (vectors * np.sqrt(np.maximum(values, 0))[:, None])[slot]
        remainder = random.standard_normal((count, length, mixing.shape[1]), np.float32) @ mixing.swapaxes(1, 2)
        memory = self.memory[slot]
        for step in range(1, length):
            remainder[:, step] = memory * remainder[:, step - 1] + np.sqrt(1 - memory**2) * remainder[:, step]
        targets, controls = np.split(self.profile[slot[:, None], _hours(days)], [self.level_variance.shape[1]], axis=2)
        level = np.sqrt(self.level_variance[slot]) * random.standard_normal(targets[:, 0].shape, np.float32)
        return {"days": days, "controls": controls + remainder, "targets": targets + level[:, None]}


def _hours(days: Floats) -> Ints:
    return np.array(np.floor(days * HOURS + 1e-6) % HOURS, np.int64)


def _mean(values: Floats, fewest: int, otherwise: Floats) -> Floats:
    count = np.isfinite(values).sum(axis=0)
    return np.where(count >= fewest, np.nansum(values, axis=0) / np.maximum(count, 1), otherwise)
