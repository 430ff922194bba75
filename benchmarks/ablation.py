"""Each kind of member alone, and the blend without it, as CRPS over Chronos-2's. Every variant is calibrated."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from unittest import mock

import numpy as np
import pandas as pd
from cldssm.pipeline.members import NAMES, Members

from benchmarks.cases import Case, add_case_arguments, geometric_mean, load_cases
from cldssm.members.dssm.model import DeepModel
from cldssm.pipeline import retuning

KINDS = ["structural", "network", "autoregression", "profile", "trend", "last value"]


def restricted(members: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Blank the others, in place. The blend needs its first member, so the first kept one stands in, or last value."""
    last_value = members[..., NAMES.index("last value")].copy()
    members[..., ~kept] = np.nan
    if not kept[0]:
        stand_in = members[..., kept.argmax()]
        members[..., 0] = np.where(np.isnan(stand_in), last_value, stand_in)
    return members


@contextmanager
def only(kept: np.ndarray) -> Iterator[None]:
    track, project = Members.track, Members.project

    def tracked(*arguments):
        result = track(*arguments)
        restricted(result.members, kept)
        return result

    with mock.patch.multiple(Members, track=tracked, project=lambda *arguments: restricted(project(*arguments), kept)):
        yield


def reusing(function: Callable, results: list) -> Callable:
    """Training and tuning do not depend on the blend, so later variants take the first one's results in turn."""
    calls = count()

    def reused(*arguments):
        if (call := next(calls)) == len(results):
            results.append(function(*arguments))
        return results[call]

    return reused


def ablation(case: Case) -> dict[str, float]:
    masks = {kind: np.array([kind in name for name in NAMES]) for kind in KINDS}
    variants = {"blend": np.ones(len(NAMES), bool)} | {f"{kind} alone": mask for kind, mask in masks.items()}
    variants |= {f"without {kind}": ~mask for kind, mask in masks.items()}
    slow, ratios = {(DeepModel, "learn"): [], (retuning, "tune"): []}, {}
    for label, kept in variants.items():
        with only(kept), ExitStack() as stack:
            for (owner, name), results in slow.items():
                stack.enter_context(mock.patch.object(owner, name, reusing(getattr(owner, name), results)))
            ratios[label] = case.replay().score().crps / case.chronos()["crps"]
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_arguments(parser)
    options = parser.parse_args()
    table = pd.DataFrame({case.name: ablation(case) for case in load_cases(options.data, options.cases)})
    print(table.assign(all=table.apply(geometric_mean, axis=1)).round(2).to_string())


if __name__ == "__main__":
    main()
