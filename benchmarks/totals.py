"""How often the 80% intervals of totals and peaks hold the truth.

`panels` takes a folder of long tables (NAME.parquet, with unique_id, time and y) and their steps in cases.json, and
asks for the sum and the largest value of each horizon. `days` takes a case of the accuracy benchmark, and asks at
09:00 for the next day's.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import load_cases
from cldssm import Forecaster

HORIZONS = {"P1Y": 6, "P3M": 8, "P1M": 12, "P1W": 13, "P1D": 28, "PT1H": 48}
FINE_HORIZON = 96  # for shorter steps
LONGEST_HISTORY = 6000
ORIGINS = 8
AGGREGATES = ("sum", "max")

Trial = tuple[Forecaster, dict, np.ndarray]  # a stream at an origin, the keys of the question, and the true steps


def feed(forecaster: Forecaster, table: pd.DataFrame, train: bool) -> None:
    forecaster.follow(forecaster.review(forecaster.read(table)).rows, train=lambda: train)


def panel_trials(table: pd.DataFrame, step: str, series: int, train: bool) -> Iterator[Trial]:
    """Origins a horizon apart, in the last third of series that are spread over the table."""
    horizon, groups = HORIZONS.get(step, FINE_HORIZON), [one for _, one in table.groupby("unique_id", sort=False)]
    for place in np.unique(np.linspace(0, len(groups) - 1, series).astype(int)):
        rows, sent = groups[place][["time", "y"]][-LONGEST_HISTORY:], 0
        forecaster = Forecaster(targets=["y"], step=step, horizon=horizon)
        cuts = range(len(rows) - horizon, 2 * len(rows) // 3, -horizon - 1)[: ORIGINS * max(series // len(groups), 1)]
        for cut in reversed(cuts):
            known = rows["y"].to_numpy()[cut - 1 : cut + horizon]
            if not np.isnan(known).any():
                feed(forecaster, rows[sent:cut], train)
                sent = cut
                yield forecaster, {}, known[1:]


def day_trials(folder: Path, name: str, train: bool) -> Iterator[Trial]:
    """Every day after the first four weeks, with the true controls."""
    (case,) = load_cases(folder, [name])
    table, forecaster, sent = case.table, Forecaster(case.settings), 0
    local = pd.to_datetime(table["time"], utc=True).dt.tz_convert(case.settings.timezone)
    dates = local.dt.tz_localize(None).dt.normalize()
    for cut in np.flatnonzero((local.dt.hour == 9) & (local.dt.minute == 0))[28:-2]:
        feed(forecaster, table[sent:cut], train)
        sent, day = cut, dates[cut] + pd.Timedelta(days=1)
        tomorrow = table[dates == day]
        keys = {"start": day, "horizon": "P1D", "target": case.settings.targets[0]}
        keys["controls"] = table.loc[cut : tomorrow.index[-1]] if case.settings.controls else None
        yield forecaster, keys, tomorrow[keys["target"]].to_numpy()


def coverage(trials: Iterator[Trial]) -> dict[str, float]:
    """With that of single steps, which limits what paths can do."""
    held = []
    for forecaster, keys, truth in trials:
        truths = {None: truth} | {name: getattr(truth, name)() for name in AGGREGATES}
        held.append({})
        for name, value in truths.items():
            low, high = forecaster.forecast(quantiles=[0.1, 0.9], aggregate=name, **keys).quantiles[:, 0].T
            held[-1][name or "steps"] = np.mean((low <= value) & (value <= high))
    return {"forecasts": len(held), **pd.DataFrame(held).mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["panels", "days"])
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cases", nargs="*", help="default: all")
    parser.add_argument("--series", type=int, default=12, help="of each panel")
    parser.add_argument("--no-training", dest="train", action="store_false", help="close tasks without the network")
    options = parser.parse_args()
    specs, lines = json.loads((options.data / "cases.json").read_text()), {}
    for name in options.cases or specs:
        if options.kind == "days":
            lines[name] = coverage(day_trials(options.data, name, options.train))
        else:
            table = pd.read_parquet(options.data / f"{name}.parquet")
            lines[name] = coverage(panel_trials(table, specs[name]["step"], options.series, options.train))
    table = pd.DataFrame(lines).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
