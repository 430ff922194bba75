"""Time `cldssm ingest` and `cldssm backtest` as a user runs them, start-up included.

The server has no worker and room for every row, so an ingest's time is that of reading, sending and storing durably,
without the training that follows it.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.processes import Server, cldssm

TETOUAN_CONTROLS = ("temperature", "humidity", "wind_speed", "general_diffuse_flows", "diffuse_flows")
STEPS_A_DAY = 288
ROWS = 1_000_000


def write_simulated(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    heat = random.normal(size=rows)
    load = 50 + 9 * np.sin(np.arange(rows) * 2 * np.pi / STEPS_A_DAY) + heat + random.normal(size=rows)
    times = pd.date_range(end="2024-01-01", periods=rows, freq="5min")
    pd.DataFrame({"load": load, "heat": heat}, times).round(3).to_csv(path, index_label="time")


def measure(label: str, *arguments: object) -> bytes:
    """Run one command, print its cost, and give its output."""
    started = time.perf_counter()
    with subprocess.Popen(cldssm(*map(str, arguments)), stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"| {label} | {seconds:.1f} | {cpu:.1f} |", flush=True)
    return output


def run(folder: Path, tetouan: Path | None) -> None:
    write_simulated(folder / "simulated.csv", ROWS)
    files = {"Tetouan": [tetouan, *(f"--control={name}" for name in TETOUAN_CONTROLS)]} if tetouan else {}
    files[f"{ROWS:,} simulated rows"] = [folder / "simulated.csv", "--control=heat"]
    subprocess.run([sys.executable, "-c", "import cldssm; cldssm.warm_up(training=True)"], check=True)
    print("| Command | Seconds | Its CPU seconds |\n|---|---|---|")
    measure("`--help`", "--help")
    with Server(folder, no_worker=True, stream_defaults={}, max_backlog_rows=10**8) as server:
        for name, file in files.items():
            sent = measure(f"`ingest`, {name}", "ingest", *file, "--url", server.url, "--stream", name, "--json")
            assert json.loads(sent)["accepted"] == len(file[0].read_bytes().splitlines()) - 1
    for name, file in files.items():
        measure(f"`backtest`, {name}", "backtest", *file, "--json")
