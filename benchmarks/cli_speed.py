"""Time `cldssm ingest` and `cldssm backtest` as a user runs them, start-up included.

    python -m benchmarks.cli_speed DATA_FOLDER [--rows 1000000]

The folder holds tetouan.csv. The long file is simulated. The server has no worker and room for every row, so an
ingest's time is that of reading, sending and storing durably, without the training that follows it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.processes import Server, cldssm

TETOUAN_CONTROLS = ("temperature", "humidity", "wind_speed", "general_diffuse_flows", "diffuse_flows")
STEPS_A_DAY = 288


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["ingest", "backtest"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        simulated = Path(folder) / "simulated.csv"
        write_simulated(simulated, options.rows)
        files = {
            "Tetouan": [options.data / "tetouan.csv", *(f"--control={name}" for name in TETOUAN_CONTROLS)],
            f"{options.rows:,} rows": [simulated, "--control=heat"],
        }
        subprocess.run([sys.executable, "-c", "import cldssm; cldssm.warm_up(training=True)"], check=True)
        print("| Command | Seconds | Its CPU seconds |\n|---|---|---|")
        measure("`--help`", "--help")
        if options.only != "backtest":
            with Server(folder, no_worker=True, stream_defaults={}, max_backlog_rows=10**8) as server:
                for name, file in files.items():
                    sent = measure(
                        f"`ingest`, {name}", "ingest", *file, "--url", server.url, "--stream", name, "--json"
                    )
                    assert json.loads(sent)["accepted"] == len(file[0].read_bytes().splitlines()) - 1
        if options.only != "ingest":
            for name, file in files.items():
                measure(f"`backtest`, {name}", "backtest", *file, "--json")


if __name__ == "__main__":
    main()
