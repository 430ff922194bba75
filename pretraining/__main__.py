"""Draw simulated series on every core, train the combiner's network on them, and write its weights."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from rich.progress import track

from cldssm.combiner.network import WEIGHTS_FILE
from pretraining.drawing import DRILL_SEEDS, SEEDS, drawn
from pretraining.network import Network
from pretraining.training import trained

SERIES_A_SEED, STEPS, STEPS_WITH_DRILLS = 1000, 16_000, 7000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = Network()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        draws = pool.map(partial(drawn, series=SERIES_A_SEED, weights=network.exported()), SEEDS)
        parts = list(track(draws, "Simulating", len(SEEDS)))
    plain = sum(len(part["truth"]) for seed, part in zip(SEEDS, parts, strict=True) if seed not in DRILL_SEEDS)
    examples = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    stages = ({name: array[:plain] for name, array in examples.items()}, STEPS), (examples, STEPS_WITH_DRILLS)
    for shown, steps in stages:
        losses = list(track(trained(network, shown, steps, seed=0), "Training", steps))
    safetensors.numpy.save_file(network.exported()._asdict(), options.output)
    print(f"{len(examples['truth']):,} origins; loss {np.mean(losses[-1000:]):.4f}; wrote {options.output}")


if __name__ == "__main__":
    main()
