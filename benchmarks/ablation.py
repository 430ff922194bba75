"""What each member adds: CRPS without it over CRPS with all, so above 1 it helps.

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
    parser.add_argument("--members", nargs="+", choices=NAMES, default=NAMES, help="those to leave out in turn")
    options = parser.parse_args()
    cases = (load_cases if options.long else load_collections)(options.data, options.cases)
    variants = {"with all": []} | {name: [name] for name in options.members} | {"every member": NAMES}
    table = pd.DataFrame({case.name: {label: crps(case, names) for label, names in variants.items()} for case in cases})
    ratios = (table / table.loc["with all"]).T.drop(columns="with all")
    ratios.loc["geometric mean"] = ratios.apply(geometric_mean)
    print(ratios.round(3).to_string())


if __name__ == "__main__":
    main()
