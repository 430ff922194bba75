"""What each member adds. They are taken away one after another, from the last, until only the bank is left.

A figure is the CRPS without the member over the CRPS just before it was taken away, so above 1 it helps.

The folder is one of `benchmarks.corpus`, or with --long one of `benchmarks.accuracy`.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.cases import Case, add_case_arguments, geometric_mean, load_cases
from benchmarks.corpus import Collection, load_collections
from cldssm.members.registry import MEMBERS

NAMES = [kind.name for kind in MEMBERS]


def crps(case: Case | Collection, without: list[str]) -> float:
    if isinstance(case, Collection):
        return float(np.nanmean(case.losses(case.forecast(without=without))))
    return replace(case, settings=case.settings.model_copy(update={"without": without})).replay().score().crps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_arguments(parser)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--first", type=int, default=len(NAMES), help="how many members to take away")
    options = parser.parse_args()
    cases = (load_cases if options.long else load_collections)(options.data, options.cases)
    removed = NAMES[::-1][: options.first]
    table = pd.DataFrame({case.name: [crps(case, removed[:k]) for k in range(len(removed) + 1)] for case in cases})
    ratios = (table / table.shift()).iloc[1:].set_axis(removed).T
    ratios.loc["geometric mean"] = ratios.apply(geometric_mean)
    print(ratios.round(3).to_string())


if __name__ == "__main__":
    main()
