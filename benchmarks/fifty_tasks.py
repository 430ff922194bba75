"""Fifty simulated tasks, once with four regimes that return and once with a permanent change halfway."""

import argparse
import time

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.figures import add_output_option, figure, show
from cldssm.continual import METHODS
from cldssm.members.dssm.model import DeepModel
from cldssm.members.dssm.series import Series
from cldssm.settings import Settings

TASKS, ROWS, REGIMES, CONTEXT, HORIZON = 50, 600, 4, 40, 20


def simulated(number: int, returning: bool, test: bool = False) -> Series:
    """A lagged response to a drive. A second control tells returning regimes apart; nothing announces the change."""
    random, regime = np.random.default_rng([number, test]), number % REGIMES if returning else number >= TASKS // 2
    drive = lfilter([0.6], [1, -0.8], random.normal(size=ROWS))
    setting = returning * regime + random.normal(0, 0.25, ROWS)
    response = lfilter([0.4], [1, -0.6], np.sin(drive + regime * np.pi / 2)) + random.normal(0, 0.05, ROWS)
    return Series(number * ROWS + np.arange(ROWS), np.zeros(ROWS), response[:, None], np.column_stack([drive, setting]))


def error(model: DeepModel, rows: Series) -> float:
    misses = []
    for origin in range(CONTEXT, ROWS - HORIZON, HORIZON):
        state, future = model.start(rows[origin - CONTEXT : origin], 1), rows[origin : origin + HORIZON]
        misses.append(model.project(state, future.days, future.controls) - future.targets)
    return float(np.sqrt(np.mean(np.square(misses))))


def close_seconds(model: DeepModel, rows: Series) -> float:
    start = time.process_time()
    model.learn(rows)
    return time.process_time() - start


def run(method: str, returning: bool) -> tuple[list[float], dict[str, float]]:
    """The error on each task before it is learned, and the figures at the end."""
    blank = DeepModel(Settings(targets=["response"], horizon=HORIZON, method=method), 2, 0.0)
    model, ahead, before, sizes = blank, [], [], []
    for number in range(TASKS):
        ahead.append(error(model, simulated(number, returning, test=True)) if number else np.nan)
        before.append(model)
        model, _ = model.learn(simulated(number, returning))
        sizes.append(sum(array.nbytes for array in model.to_arrays().values()))
    last = simulated(TASKS - 1, returning, test=True)
    # In turns, because the machine's speed drifts over a run.
    turns = [[close_seconds(before[n], simulated(n, returning)) for n in (19, TASKS - 1)] for _ in range(5)]
    return ahead, {
        "size 50 / 2": sizes[-1] / sizes[1],
        "time 50 / 20": np.median([late / early for early, late in turns]),
        "before learning, 43-50": np.mean(ahead[-8:]),
        "after task 50": error(model, last),
        "fresh model": error(blank.learn(simulated(TASKS - 1, returning))[0], last),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["none", "lwf"])
    add_output_option(parser)
    arguments = parser.parse_args()
    rows = {}
    with figure(arguments.output / "fifty-tasks.png", 2) as axes:
        for axis, (title, returning) in zip(axes, [("returning", True), ("permanent change", False)], strict=True):
            for method in arguments.methods:
                ahead, rows[f"{title}, {method}"] = run(method, returning)
                axis.plot(range(1, TASKS + 1), ahead, label=method)
            axis.set(title=title, xlabel="task", ylabel="RMSE before learning it", ylim=(0, None))
    show(arguments.output / "fifty-tasks.csv", "Errors are RMSE; the noise alone gives 0.05", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
