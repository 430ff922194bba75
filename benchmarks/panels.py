"""`Panel` beside MLForecast with LightGBM and StatsForecast's AutoETS and Croston: error and time, in one run.

Each case is a long Parquet file (`unique_id`, `time`, `y`, controls) that `cases.json` beside it describes. Every
method runs in a process of its own. The peers ask for pandas 2, so give them an environment:

    python -m venv peers && peers/bin/pip install statsforecast mlforecast lightgbm pyarrow
    python -m benchmarks.panels DATA/orange_juice.parquet DATA/car_parts.parquet --peers-python peers/bin/python
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.panel_methods import DECILES, METHODS, Case

CRPS_FLOOR, CRPS_GOAL, TIME_GOAL = 1.0, 0.9, 0.5


def scores(case: Case, forecasts: np.ndarray) -> dict[str, float]:
    """Errors are in units of each series' mean absolute change over a season. Missing truths are skipped."""
    truth = np.array([future["y"].to_numpy().reshape(-1, case.horizon) for _, future in case.splits()])
    changes = case.table.groupby("unique_id")["y"].agg(lambda y: y.diff(case.season).abs().mean())
    miss = ((truth[..., None] - forecasts) / changes.to_numpy()[:, None, None])[~np.isnan(truth)]
    return {
        "crps": 2 * np.maximum(DECILES * miss[:, 1:], (DECILES - 1) * miss[:, 1:]).mean(),
        "rmse": np.sqrt(np.mean(miss[:, 0] ** 2)),
        "cover80": np.mean((miss[:, 1] >= 0) & (miss[:, -1] <= 0)),
    }


def measured(python: str, method: str, path: Path, spec: dict) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        output, started = Path(folder) / "result.npz", time.perf_counter()
        subprocess.run([python, "-m", "benchmarks.panel_methods", method, path, json.dumps(spec), output], check=True)
        whole = time.perf_counter() - started
        with np.load(output) as result:
            timing = {"seconds": float(result["seconds"]), "with imports": whole}
            return scores(Case.read(path, spec), result["forecasts"]) | timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path, help="Parquet files")
    parser.add_argument("--peers-python", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--horizon", type=int, default=8, help="for a case that names none")
    parser.add_argument("--consolidate", action="store_true", help="also run a Panel that trains its deep models")
    options, holds = parser.parse_args(), True
    usual = {"horizon": options.horizon, "stride": options.horizon, "origins": 2, "season": 1}
    names = [name for name in METHODS if options.consolidate or "consolidated" not in name]
    for index, path in enumerate(options.cases):
        spec = usual | json.loads(path.with_name("cases.json").read_text())[path.stem]
        if not index:
            measured(sys.executable, "Panel", path, spec)  # so that the kernels are compiled
        pythons = {name: sys.executable if name.startswith("Panel") else options.peers_python for name in names}
        table = pd.DataFrame({name: measured(python, name, path, spec) for name, python in pythons.items()}).T
        crps = table.loc["Panel", "crps"] / table["crps"][~table.index.str.startswith("Panel")].min()
        seconds = table.loc["Panel", "seconds"] / table["seconds"].filter(like="AutoETS").min()
        print(path.stem, table.round(3).to_string(), sep="\n")
        print(f"CRPS / the best peer's {crps:.3f} (floor {CRPS_FLOOR}, goal {CRPS_GOAL})")
        print(f"seconds / the faster AutoETS's {seconds:.2f} (goal {TIME_GOAL})\n", flush=True)
        holds &= crps <= CRPS_FLOOR
    raise SystemExit(not holds)


if __name__ == "__main__":
    main()
