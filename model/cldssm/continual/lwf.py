"""Learning without forgetting: on inputs like those of past tasks, keep forecasting what the last model did."""

from __future__ import annotations

from dataclasses import replace
from itertools import cycle
from typing import TYPE_CHECKING, cast

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.continual.optimiser import Objective
from cldssm.continual.protocol import Outcome, Sizes
from cldssm.continual.sequences import Prediction, SequenceData, SequenceModel
from cldssm.continual.summaries import Summaries
from cldssm.continual.task import Task

if TYPE_CHECKING:
    from torch import Tensor

BATCH = 8
USES_OF_A_BATCH = 8
MOST_BATCHES = 64
LEVEL_ROWS = 4  # of the summary's targets, which tell the last model at what level to simulate
LARGE_DISTANCE = 5.0  # beyond it the penalty grows slowly, as the Student-t loss of the new task does
WITHOUT_SEASON = 0.5  # the share of windows
LARGEST_SHARE = 1.0  # of the past against the new task, so that learning never stops


class LearningWithoutForgetting:
    """Unlike the other methods, this one needs a `SequenceModel` and its `SequenceData`."""

    default_weight = 1.0

    def blank(self, sizes: Sizes) -> Arrays:
        return Summaries.blank(sizes.targets, sizes.controls)._asdict()

    def learn(self, task: Task, weights: Floats, state: Arrays) -> Outcome:
        data = cast(SequenceData, task.data)
        rows = data.task
        past = Summaries(**state)
        past = past._replace(rows=past.rows * task.adaptation.retention)
        weight = task.weight * min(LARGEST_SHARE, past.rows.sum() / len(rows))
        penalty = _distillation(task, weights, past, weight) if weight else None
        fit = replace(task, data=data.altered(_some_without_season)).fit(weights, penalty)
        return Outcome(fit, past.added(Summaries.of(rows))._asdict())


def _some_without_season(windows: Arrays, random: np.random.Generator) -> Arrays:
    """These must be explained by their controls alone, so that a regime is known when it returns in another season."""
    return windows | {"season": random.random(len(windows["days"])) >= WITHOUT_SEASON}


def _distillation(task: Task, weights: Floats, past: Summaries, weight: float) -> Objective:
    network, data = cast(SequenceModel, task.model), cast(SequenceData, task.data)
    batches = min(MOST_BATCHES, -(-task.optimiser.steps // USES_OF_A_BATCH))
    drawn = past.draw(batches * BATCH, data.full_length, network.step_days, task.random)

    def lesson(first: int) -> tuple[Arrays, int, Prediction]:
        windows = {name: values[first : first + BATCH] for name, values in drawn.items()}
        simulated = network.predict(weights, windows | {"context": np.full(BATCH, LEVEL_ROWS)}, task.seed())
        windows |= {"targets": simulated.mean.numpy(), "context": np.full(BATCH, data.full_context)}
        seed = task.seed()
        return _some_without_season(windows, task.random), seed, network.predict(weights, windows, seed)

    lessons = cycle(map(lesson, range(0, batches * BATCH, BATCH)))

    def penalty(moved: Tensor) -> Tensor:
        windows, seed, old = next(lessons)
        new = network.forward(moved, windows, seed)
        distance = (new.mean - old.mean).square() / old.variance + 0.5 * (new.variance / old.variance).log().square()
        return (0.5 * weight * LARGE_DISTANCE) * (distance / LARGE_DISTANCE).log1p().mean()

    return penalty
