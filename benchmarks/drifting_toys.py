"""The experiments of Kurle et al. on the library's own online variational Bayes, adaptation and memory."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from benchmarks.figures import add_output_option, figure, show
from cldssm.arrays import Arrays
from cldssm.continual import Sizes, Task
from cldssm.continual.adaptation import Adaptation
from cldssm.continual.factors import choose_memory, divide, gaussian_factors
from cldssm.continual.gaussian import Gaussian
from cldssm.continual.memory import NO_MEMORY, Memory
from cldssm.continual.optimiser import Adam
from cldssm.continual.supervised import Supervised, Table
from cldssm.continual.vcl import VariationalBayes

TURN = 40  # time steps in which the data rotates once
ADAPTATIONS = {"none": Adaptation(), "forgetting": Adaptation("forgetting", 0.5), "ou": Adaptation("ou", 0.98)}
Source = Callable[[int, float, np.random.Generator], Arrays]


def rotation(time: float) -> np.ndarray:
    angle = 2 * np.pi * time / TURN
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def boundary(count: int, time: float, random: np.random.Generator) -> Arrays:
    inputs = random.uniform(-3, 3, (count, 2))
    labels = random.logistic(size=count) < inputs @ (5 * rotation(time)[0])
    return {"input": np.float32(inputs), "label": np.float32(labels)}


def moons(count: int, time: float, random: np.random.Generator) -> Arrays:
    labels, angle = random.integers(0, 2, count), random.uniform(0, np.pi, count)
    arcs = np.column_stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25]) * (1 - 2 * labels[:, None])
    inputs = 2 * (arcs + random.normal(0, 0.15, (count, 2))) @ rotation(time)
    return {"input": np.float32(inputs), "label": np.float32(labels)}


def classifier(hidden: bool, seed: int) -> Supervised:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        layers = [nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 1)]
        module = nn.Sequential(*layers) if hidden else nn.Linear(2, 1)
    return Supervised(module, lambda logits, labels: nn.functional.logsigmoid(logits[:, 0] * (2 * labels - 1)))


@dataclass
class Learner:
    model: Supervised
    adaptation: Adaptation
    seed: int
    steps: int = 100
    memory_size: int = 0
    chooses: bool = True  # by the residual score, or else at random

    def __post_init__(self) -> None:
        self.weights, self.memory = self.model.first_weights(), NO_MEMORY
        self.state = VariationalBayes().blank(Sizes(len(self.weights)))

    def follow(self, source: Source, times: np.ndarray, count: int) -> Iterator[tuple[float, float]]:
        """Learn `count` examples at each time, and give the accuracy and log-likelihood on fresh ones."""
        data, random = np.random.default_rng(self.seed), np.random.default_rng(self.seed + 1000)
        prior = Gaussian(np.zeros_like(self.weights), np.full_like(self.weights, 0.25))
        method = VariationalBayes(1.0, choose_memory if self.chooses else random_memory)
        for index, time in enumerate(times):
            optimiser = Adam(self.steps if index else 5 * self.steps, 0.05)
            past = self.adaptation, self.memory.faded(self.adaptation.retention), self.memory_size
            task = Task(self.model, Table(source(count, time, data)), prior, optimiser, 128, random, 1.0, *past)
            (fit, self.state, _), self.memory = task.learn(method, self.weights, self.state)
            self.weights = fit.weights
            scores = self.model.log_likelihood(torch.from_numpy(self.weights), source(2000, time, data), 0).numpy()
            yield float((scores > np.log(0.5)).mean()), float(scores.mean())


def random_memory(task: Task, posterior: Gaussian, before: Gaussian) -> tuple[Gaussian, Memory]:
    kept = task.candidates().sample(task.memory_size, task.random)
    factors = gaussian_factors(task, kept, posterior, task.seed())
    return divide(posterior, factors.slope.sum(axis=0), factors.precision.sum(axis=0), before), kept


def rotating(output: Path) -> None:
    rows = {}
    with figure(output / "rotating.png", 2) as axes:
        for axis, (name, source) in zip(axes, {"logistic boundary": boundary, "two moons": moons}.items(), strict=True):
            for kind, adaptation in ADAPTATIONS.items():
                learner = Learner(classifier(source is moons, 0), adaptation, seed=0)
                accuracy = [score for score, _ in learner.follow(source, np.arange(2 * TURN), 100)]
                rows.setdefault(name, {})[kind] = np.mean(accuracy[TURN:])
                axis.plot(accuracy, label=kind)
            axis.set(title=f"Rotating {name}", xlabel="time step", ylabel="accuracy")
    show(output / "rotating.csv", "Accuracy during the second turn", pd.DataFrame(rows))


def still(output: Path, seeds: int) -> None:
    rows = {}
    with figure(output / "memory.png", 2) as axes:
        choices = [("residual score", 15, True, axes[0]), ("random", 15, False, axes[1]), ("no memory", 0, True, None)]
        for name, size, chooses, axis in choices:
            learners = [Learner(classifier(True, s), Adaptation(), s, 150, size, chooses) for s in range(seeds)]
            scores = np.array([list(learner.follow(moons, np.zeros(15), 20))[-1] for learner in learners])
            rows[name] = {"accuracy": scores[:, 0].mean(), "log-likelihood": scores[:, 1].mean()}
            rows[name]["its standard error"] = scores[:, 1].std(ddof=1) / np.sqrt(seeds)
            if axis:
                points = moons(400, 0, np.random.default_rng(0))
                axis.scatter(*points["input"].T, c=points["label"], s=4, cmap="coolwarm")
                axis.scatter(*learners[0].memory.examples["input"].T, c="black", marker="x", label="kept")
                axis.set(title=f"Memory: {name}")
    show(output / "memory.csv", "Still two moons, after 15 sets of 20 points", pd.DataFrame(rows).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    add_output_option(parser)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rotating(arguments.output)
    still(arguments.output, arguments.seeds)


if __name__ == "__main__":
    main()
