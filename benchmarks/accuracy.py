"""Backtest real series with the default settings, and compare with the peers' recorded scores."""

import argparse

import pandas as pd

from benchmarks.cases import Case, add_case_arguments, geometric_mean, load_cases


def scores(case: Case, blind: bool) -> dict[str, float]:
    score = case.replay(blind).score()
    return score._asdict() | {
        "crps/naive": score.crps / case.peers["naive"]["crps"],
        "crps/chronos2": score.crps / case.chronos(blind)["crps"],
        "mse/lightgbm": float("nan") if blind else score.mse / case.peers["lightgbm"]["mse"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_arguments(parser)
    parser.add_argument("--blind", action="store_true", help="withhold the future controls")
    options = parser.parse_args()
    cases = load_cases(options.data, options.cases)
    table = pd.DataFrame({case.name: scores(case, options.blind) for case in cases}).T
    ratios = table.filter(like="/")
    table.loc["geometric mean"] = ratios.apply(geometric_mean)
    table.loc["of those with times"] = ratios.loc[[c.name for c in cases if c.settings.step]].apply(geometric_mean)
    print(table.round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
