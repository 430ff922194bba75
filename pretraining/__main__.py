"""Draw simulated series on every core, train the combiner's network on them, and write its weights."""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import safetensors.numpy
import torch
from rich.progress import track

from cldssm.combiner.network import WEIGHTS_FILE
from pretraining.drawing import is_drill, mapped, stored
from pretraining.network import Network
from pretraining.training import trained

SERIES_A_SEED = 1000
# Training ends with a short and gentle stage in which each drill is shown several times.
LAST_SHARE, LAST_PACE, DRILL_REPEATS = 1 / 16, 0.08, 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE, help="where the weights go")
    parser.add_argument("--seeds", type=int, default=160, help=f"each gives {SERIES_A_SEED} series, and about 90 MB")
    parser.add_argument("--steps", type=int, default=24_000, help="of training")
    parser.add_argument("--examples", type=Path, help="a folder that keeps the seeds' examples for the next run")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network, seeds = Network(), range(1, options.seeds + 1)
    with TemporaryDirectory() as scratch:
        folder = options.examples or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            places = pool.map(partial(stored, series=SERIES_A_SEED, weights=network.exported(), folder=folder), seeds)
            parts = [mapped(place) for place in track(places, "Simulating", len(seeds))]
        losses = list(track(trained(network, parts, options.steps, seed=0), "Training", options.steps))
        drilled = [
            part for seed, part in zip(seeds, parts, strict=True) for _ in range(DRILL_REPEATS if is_drill(seed) else 1)
        ]
        last_steps = math.ceil(LAST_SHARE * options.steps)
        list(track(trained(network, drilled, last_steps, seed=1, pace=LAST_PACE), "Drilling", last_steps))
    safetensors.numpy.save_file(network.exported()._asdict(), options.output)
    origins = sum(len(part["truth"]) for part in parts)
    print(f"{origins:,} origins; loss {np.mean(losses[-1000:]):.4f}; wrote {options.output}")


if __name__ == "__main__":
    main()
