"""The processor time of the closes that a day of a one-minute metric causes, alone or beside another checkout."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cldssm import Forecaster

ROWS_A_DAY = 1440
TASK_ROWS = [1024, 1024, 2048, 4096, 8192, 8192]  # of the automatic closes; all later ones are as large as the last
METRICS = 3


def metric(seed: int) -> pd.DataFrame:
    """A daily wave, a wandering level, noise and a few bursts."""
    random, minutes = np.random.default_rng(seed), np.arange(sum(TASK_ROWS))
    wave = 15 * np.sin(2 * np.pi * (minutes / ROWS_A_DAY + random.random()))
    level = lfilter([0.3], [1, -0.995], random.normal(size=len(minutes)))
    noise = random.normal(size=len(minutes)) + 20 * (random.random(len(minutes)) < 0.002)
    times = pd.date_range("2024-01-01", periods=len(minutes), freq="min")
    return pd.DataFrame({"time": times, "cpu": 40 + wave + level + noise})


def close_seconds(rows: pd.DataFrame, sizes: list[int]) -> list[float]:
    forecaster, seconds = Forecaster(targets=["cpu"], auto_close=False), []
    for size, end in zip(sizes, np.cumsum(sizes), strict=True):
        forecaster.observe(rows[end - size : end])
        start = time.process_time()
        forecaster.consolidate()
        seconds.append(time.process_time() - start)
    return seconds


def seconds_a_day() -> dict[str, float]:
    close_seconds(metric(0), [64, 64])  # loads torch and the kernels
    seconds = np.mean([close_seconds(metric(seed), TASK_ROWS) for seed in range(METRICS)], axis=0)
    return {
        "the first day": seconds[0],
        f"the first {sum(TASK_ROWS) // ROWS_A_DAY} days": seconds.sum() * ROWS_A_DAY / sum(TASK_ROWS),
        "any later day": seconds[-1] * ROWS_A_DAY / TASK_ROWS[-1],
    }


def seconds_in(checkout: Path) -> dict[str, float]:
    environment = os.environ | {"PYTHONPATH": str(checkout / "model")}
    command = [sys.executable, "-P", __file__, "--json"]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="another checkout of the project")
    parser.add_argument("--json", action="store_true", help="print only this checkout's seconds, as JSON")
    options = parser.parse_args()
    if options.json:
        print(json.dumps(seconds_a_day()))
        return
    table = pd.DataFrame({"this": seconds_a_day()})
    if options.against:
        table["other"] = pd.Series(seconds_in(options.against))
        table["ratio"] = table.this / table.other
    print("Processor seconds of closes, for each day of a one-minute metric", table.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
