"""The experiments of Zhang et al.: forgetting over four tasks, each method's cost, and the speed of learning.

The data folder holds tetouan.csv and london.csv: a `time` column, then the targets, then the controls.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.figures import add_output_option, figure, show
from cldssm.continual import METHODS
from cldssm.members.dssm.model import DeepModel
from cldssm.members.dssm.series import Series
from cldssm.settings import Settings

CONTEXT_ROWS = 50
PAPER_METHODS = ["none", "ewc", "mas", "si", "lwf"]
PUBLISHED = {  # Tables I and II: the mean and standard deviation after each task
    "tetouan": [
        [(26.15, 1.12), (56.21, 5.35), (299.32, 19.74), (463.36, 26.49)],
        [(26.03, 0.98), (25.65, 3.76), (58.41, 4.84), (77.01, 7.52)],
        [(27.28, 1.06), (29.26, 4.04), (55.64, 5.18), (71.87, 6.98)],
        [(27.94, 1.21), (36.44, 4.39), (64.70, 6.59), (101.14, 9.63)],
        [(26.39, 1.10), (27.19, 3.27), (51.77, 4.63), (69.65, 7.26)],
    ],
    "london": [
        [(11.31, 0.67), (13.12, 1.19), (16.21, 1.83), (18.16, 1.89)],
        [(12.01, 0.71), (11.73, 0.95), (13.79, 1.64), (15.34, 1.47)],
        [(10.98, 0.59), (11.95, 1.03), (13.56, 1.36), (15.67, 1.72)],
        [(11.48, 0.54), (12.94, 1.33), (14.62, 1.35), (16.73, 1.64)],
        [(11.74, 0.69), (12.29, 0.97), (13.85, 1.29), (14.79, 1.41)],
    ],
}
SHAPES = {"tetouan": (3, 1e3), "london": (1, 1.0)}  # the number of targets, and the unit of their error


@dataclass(frozen=True)
class Experiment:
    """One series, cut into the paper's four tasks. Each is (first row, end of training, end of test)."""

    rows: Series
    tasks: list[tuple[int, int, int]]
    seed: int

    def model(self, **settings) -> DeepModel:
        names = [f"x{j}" for j in range(self.rows.targets.shape[1])]
        step_days = round(self.rows.days[1] - self.rows.days[0], 9)
        return DeepModel(Settings(targets=names, seed=self.seed, **settings), self.rows.controls.shape[1], step_days)

    def learn(self, model: DeepModel, *numbers: int) -> DeepModel:
        chosen = np.concatenate([np.arange(*self.tasks[number][:2]) for number in numbers])
        return model.learn(self.rows[chosen])[0]

    def error(self, model: DeepModel, number: int) -> float:
        _, origin, end = self.tasks[number]
        state, test = model.start(self.rows[origin - CONTEXT_ROWS : origin], 1), self.rows[origin:end]
        mean, _ = model.forecast(state, origin, test.days, test.controls, [0.5])
        return float(np.nanmean((mean - test.targets) ** 2, axis=0).sum())

    def in_turn(self, method: str) -> list[float]:
        """The mean error after each task, the mean error on the newest task, a close's seconds, and the kilobytes."""
        model, errors, start = self.model(method=method), [], time.process_time()
        for number in range(4):
            model = self.learn(model, number)
            errors.append([self.error(model, earlier) for earlier in range(number + 1)])
        seconds, size = (time.process_time() - start) / 4, sum(array.nbytes for array in model.to_arrays().values())
        return [*map(np.mean, errors), np.mean([row[-1] for row in errors]), seconds, size / 1000]

    def retrained(self) -> float:
        model = self.learn(self.model(method="none", training={"steps": 1000}), *range(4))
        return float(np.mean([self.error(model, number) for number in range(4)]))


def experiments(folder: Path, name: str, seeds: int) -> list[Experiment]:
    table, (targets, unit) = pd.read_csv(folder / f"{name}.csv", parse_dates=["time"], index_col="time"), SHAPES[name]
    days, count = ((table.index - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(), len(table)
    controls = table.iloc[:, targets:].ffill().bfill().to_numpy(float)
    rows = Series(np.arange(count), days, table.iloc[:, :targets].to_numpy(float) / unit, controls)

    def tasks(seed: int) -> list[tuple[int, int, int]]:
        if name == "london":  # four spans of four years
            return [(first, first + 1100, first + 1461) for first in range(count - 4 * 1461, count, 1461)]
        firsts = np.arange(4) * (count // 4) + np.random.default_rng(seed).integers(0, count // 4 - 1800, 4)
        return [(first, first + 1600, first + 1800) for first in firsts.tolist()]

    return [Experiment(rows, tasks(seed), seed) for seed in range(seeds)]


def forgetting(folder: Path, seeds: int, output: Path) -> None:
    with figure(output / "forgetting.png", 2) as axes:
        for axis, name in zip(axes, SHAPES, strict=True):
            runs, table, costs = experiments(folder, name, seeds), {}, {}
            for method in METHODS:
                results = np.array([run.in_turn(method) for run in runs])
                table[method] = [f"{column.mean():.1f} ± {column.std():.1f}" for column in results.T[:5]]
                costs[method] = results[:, 5:].mean(axis=0)
                axis.plot(range(1, 5), results[:, :4].mean(axis=0), marker="o", label=method)
            joint = np.array([run.retrained() for run in runs])
            table["retrained on all"] = ["", "", "", f"{joint.mean():.1f} ± {joint.std():.1f}", ""]
            for method, cells in zip(PAPER_METHODS, PUBLISHED[name], strict=True):
                table[f"paper: {method}"] = [*(f"{mean:.2f} ± {spread:.2f}" for mean, spread in cells), ""]
            axis.set(title=name, xlabel="tasks learned", ylabel="mean squared error so far", xticks=range(1, 5))
            show(output / f"{name}.csv", name, pd.DataFrame(table, index=[*"1234", "own"]).T)
            show(output / f"{name}-cost.csv", "Cost", pd.DataFrame(costs, index=["CPU s per task", "state, kB"]).T)
    print("The units of the paper's Tetouan table are unknown (ours: MW²), and we add calendar features.\n")


def transfer(folder: Path, seeds: int, output: Path) -> None:
    """Each point is a run of its own, since the learning rate's schedule depends on the number of steps."""
    budgets, errors = [5, 15, 45, 135], {}
    for run in experiments(folder, "tetouan", seeds):
        for label in ["fresh", "none", "ewc", "lwf"]:
            method = "none" if label == "fresh" else label
            before = run.model(method=method)
            for number in range(0 if label == "fresh" else 3):
                before = run.learn(before, number)
            models = (run.model(method=method, training={"steps": steps}) for steps in budgets)
            curve = [run.error(run.learn(model.with_arrays(before.to_arrays()), 3), 3) for model in models]
            errors.setdefault(label, []).append(curve)
    table = pd.DataFrame({label: np.mean(curves, axis=0) for label, curves in errors.items()}, index=budgets)
    with figure(output / "transfer.png", 1) as (axis,):
        axis.loglog(table, marker="o", label=list(table))
        axis.set(title="Tetouan, task 4", xlabel="training steps", ylabel="mean squared error")
    show(output / "transfer.csv", "Error on task 4 by training steps", table.T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", choices=["forgetting", "transfer"])
    add_output_option(parser)
    arguments = parser.parse_args()
    for part in (forgetting, transfer):
        if arguments.only in (None, part.__name__):
            part(arguments.data, arguments.seeds, arguments.output)


if __name__ == "__main__":
    main()
