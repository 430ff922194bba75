"""Write the tables and plots of the continual-learning benchmarks."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure


def add_output_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, default=Path("build/figures"), help="folder for the tables and plots")


@contextmanager
def figure(path: Path, panels: int) -> Iterator[Any]:
    """A row of panels, saved on leaving."""
    canvas = Figure(figsize=(4.2 * panels, 3), layout="constrained")
    axes = canvas.subplots(1, panels, squeeze=False)[0]
    yield axes
    axes[0].legend(frameon=False, fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas.savefig(path, dpi=80)


def show(path: Path, title: str, table: pd.DataFrame) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path)
    print(title, table.round(3).to_string(), "", sep="\n", flush=True)
