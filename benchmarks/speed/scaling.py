"""Ten times the rows, horizon, targets and streams, in the library: how time and peak memory grow."""

import tracemalloc
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import cldssm
from benchmarks.speed.simulation import TASK_ROWS, TETOUAN, Shape, seconds
from cldssm import Forecaster

Job = Callable[[], Callable[[], object]]  # prepares, and gives the work to measure


def cost(job: Job) -> tuple[float, float]:
    """Milliseconds, and the megabytes that Python and NumPy allocate at the peak."""
    elapsed, work = min(seconds(job()) for _ in range(2)), job()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1000 * elapsed, peak / 1e6


def jobs(shape: Shape = TETOUAN, rows: int = TASK_ROWS, horizon: int = 200, streams: int = 10) -> dict[str, Job]:
    table = shape.table(TASK_ROWS + rows)
    saved, later = shape.trained(table[:TASK_ROWS]).snapshot(), table[TASK_ROWS:]

    def observe() -> Callable[[], object]:
        forecaster = Forecaster.restore(saved)
        return lambda: forecaster.observe(later)

    def close() -> Callable[[], object]:
        forecaster = Forecaster.restore(saved)
        forecaster.observe(later)
        return forecaster.consolidate

    def forecast() -> Callable[[], object]:
        forecaster = Forecaster.restore(saved)
        forecaster.forecast(horizon)
        return lambda: forecaster.forecast(horizon)

    def load() -> Callable[[], object]:
        return lambda: [Forecaster.restore(saved) for _ in range(streams)]

    return {"observe": observe, "close": close, "forecast": forecast, "load": load}


def run(_folder: Path) -> None:
    cldssm.warm_up(training=True)
    changes = {
        "rows": (jobs(rows=10 * TASK_ROWS), ["observe", "close"]),
        "horizon": (jobs(horizon=2000), ["forecast"]),
        "targets": (jobs(shape=Shape(30, 5)), ["observe", "close", "forecast"]),
        "streams": (jobs(streams=100), ["load"]),
    }
    usual, lines = {name: cost(job) for name, job in jobs().items()}, {}
    for what, (larger, names) in changes.items():
        for name in names:
            (time, memory), (more_time, more_memory) = usual[name], cost(larger[name])
            lines[f"{name}, 10 × {what}"] = time, more_time, more_time / time, memory, more_memory, more_memory / memory
    print(pd.DataFrame(lines, index=["ms", "then", "ratio", "MB", "then", "ratio"]).T.round(1).to_string())
