"""The error over a new series' first eight rows, when it starts `like` a sibling and when it starts blank.

Each series of a panel in turn is the newcomer, and the one before it in the file is its sibling. The sibling has
seen only the rows before the newcomer's start. A panel is a Parquet file with `unique_id`, `time` and `y`.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from cldssm import Forecaster

FIRST_ROWS, SIBLING_ROWS = 8, 2000


def misses(model: Forecaster, rows: pd.DataFrame) -> tuple[float, float]:
    """After each of the first rows: the mean absolute error of the next value, and of the next eight."""
    errors = []
    for count in range(1, FIRST_ROWS + 1):
        model.observe(rows[count - 1 : count])
        errors.append(abs(model.forecast(FIRST_ROWS).mean[:, 0] - rows.y[count : count + FIRST_ROWS].to_numpy()))
    return np.nanmean([error[0] for error in errors]), np.nanmean(errors)


def pair_errors(older: pd.DataFrame, newer: pd.DataFrame, random: np.random.Generator) -> np.ndarray | None:
    """(like or blank, span), in standard deviations of the newer series."""
    start = int(random.integers(len(newer) // 2, len(newer) - 2 * FIRST_ROWS))
    rows = newer[start : start + 2 * FIRST_ROWS]
    history = older[older.time < rows.time.iloc[0]][-SIBLING_ROWS:]
    if len(history) < 4 * FIRST_ROWS or rows.y.isna().any() or not newer.y.std():
        return None
    sibling = Forecaster(targets=["y"], horizon=FIRST_ROWS)
    sibling.observe(history)
    blank = Forecaster(targets=["y"], horizon=FIRST_ROWS, step=sibling.summary().step)
    return np.array([misses(Forecaster(like=sibling), rows), misses(blank, rows)]) / newer.y.std()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panels", type=Path, nargs="+")
    parser.add_argument("--pairs", type=int, default=100, help="at most, for each panel")
    options = parser.parse_args()
    print("Mean absolute error with `like` over that of a blank start")
    for path in options.panels:
        random = np.random.default_rng(0)
        series = [own[["time", "y"]] for _, own in pd.read_parquet(path).groupby("unique_id", sort=False)]
        pairs = list(pairwise(own for own in series if len(own) > 8 * FIRST_ROWS))[: options.pairs]
        like, blank = np.stack([own for pair in pairs if (own := pair_errors(*pair, random)) is not None], axis=2)
        for span, ours, theirs in zip(("next row", "next eight"), like, blank, strict=True):
            counts = f"better in {(ours < theirs).sum()} and worse in {(ours > theirs).sum()} of {len(ours)} series"
            print(f"{path.stem:20} {span:11} {ours.mean() / theirs.mean():.2f}, {counts}")


if __name__ == "__main__":
    main()
