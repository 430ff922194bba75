"""Stream sets of real series through the library, score their forecasts, and plot the worst.

A folder holds `NAME.parquet` (unique_id, time, y, controls) for each set, and `cases.json` with its step and controls.
A set that also names its horizon, season, origins and stride is forecast from those origins, and any other from
random ones. `peers.json` may hold Chronos-2's scores.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import geometric_mean
from benchmarks.figures import add_output_option, figure
from cldssm import Forecaster

HORIZONS = {"PT30S": 120, "PT5M": 96, "PT1H": 48, "P1D": 28, "P1W": 13, "P1M": 12, "P3M": 8, "P1Y": 6}
SEASONS = {"PT30S": 1, "PT5M": 288, "PT1H": 24, "P1D": 7, "P1W": 1, "P1M": 12, "P3M": 4, "P1Y": 1}
FORECASTS, MOST_ROWS = 96, 5000
DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class Sample:
    table: pd.DataFrame
    cuts: list[int]  # the row counts after which it is forecast
    scale: float


@dataclass(frozen=True)
class Collection:
    name: str
    step: str
    controls: list[str]
    horizon: int
    samples: list[Sample]

    def truth(self) -> np.ndarray:
        """(forecast, step)"""
        return np.array([s.table.y.to_numpy()[cut : cut + self.horizon] for s in self.samples for cut in s.cuts])

    def losses(self, deciles: np.ndarray) -> np.ndarray:
        """The CRPS (forecast, step) of deciles (forecast, step, 9), in each series' mean change over a season."""
        scales = np.array([sample.scale for sample in self.samples for _ in sample.cuts])
        miss = (self.truth()[..., None] - deciles) / scales[:, None, None]
        return 2 * np.maximum(DECILES * miss, (DECILES - 1) * miss).mean(axis=-1)

    def coverage(self, deciles: np.ndarray) -> float:
        truth = self.truth()
        return float(((deciles[..., 0] <= truth) & (truth <= deciles[..., -1]))[~np.isnan(truth)].mean())

    def forecast(self, **settings) -> np.ndarray:
        """The deciles (forecast, step, 9), with tasks closing as in the service and the true future controls."""
        found = []
        for sample in self.samples:
            model = Forecaster(targets=["y"], controls=self.controls, step=self.step, horizon=self.horizon, **settings)
            for start, cut in zip([0, *sample.cuts], sample.cuts, strict=False):
                model.observe(sample.table[start:cut], learn=True)
                unknown = int(sample.table.y[:cut][::-1].notna().to_numpy().argmax())
                future = sample.table[cut - unknown : cut + self.horizon] if self.controls else None
                found.append(model.forecast(self.horizon + unknown, DECILES, controls=future).quantiles[unknown:, 0])
        return np.array(found)


def load_collections(folder: Path, names: list[str] | None = None) -> list[Collection]:
    specs = json.loads((folder / "cases.json").read_text())
    return [_collection(folder, name, specs[name]) for name in names or specs]


def _collection(folder: Path, name: str, spec: dict) -> Collection:
    step, random = spec["step"], np.random.default_rng(0)
    horizon, season = spec.get("horizon") or HORIZONS[step], spec.get("season") or SEASONS[step]
    tables = [table for _, table in pd.read_parquet(folder / f"{name}.parquet").groupby("unique_id")]
    if "origins" not in spec:
        tables = [tables[k] for k in random.permutation(len(tables)) if tables[k].y.count() > 3 * horizon]
        tables = [table.tail(MOST_ROWS) for table in tables[:FORECASTS]]
    samples = []
    for whole in tables:
        table = whole.drop(columns="unique_id").reset_index(drop=True)
        last = len(table) - horizon
        if "origins" in spec:
            cuts = [last - spec["stride"] * k for k in reversed(range(spec["origins"]))]
        else:
            drawn = random.integers(last * 2 // 3, last + 1, FORECASTS // len(tables))
            cuts = sorted({int(cut) for cut in drawn if not np.isnan(table.y[cut - 1])})
        if cuts and (scale := table.y.diff(season).abs().mean()) > 0:
            samples.append(Sample(table, cuts, scale))
    return Collection(name, step, spec["controls"], horizon, samples)


def plot_worst(path: Path, results: list[tuple[Collection, np.ndarray]], count: int = 5) -> None:
    """Each set's worst forecast, for the sets in which that is furthest above their mean loss."""
    losses = [np.nan_to_num(collection.losses(deciles)).mean(axis=1) for collection, deciles in results]
    order = np.argsort([-loss.max() / loss.mean() for loss in losses])[:count]
    with figure(path, len(order)) as axes:
        for axis, k in zip(axes, order, strict=True):
            (collection, deciles), worst = results[k], losses[k].argmax()
            sample, cut = [(sample, cut) for sample in collection.samples for cut in sample.cuts][worst]
            ahead = np.arange(cut, cut + collection.horizon)
            axis.plot(sample.table.y[max(cut - 4 * len(ahead), 0) : ahead[-1] + 1], "k", linewidth=0.8, label="values")
            axis.plot(ahead, deciles[worst, :, 4], label="median")
            axis.fill_between(ahead, deciles[worst, :, 0], deciles[worst, :, -1], alpha=0.3, label="80%")
            axis.set_title(collection.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("cases", nargs="*", help="default: all")
    add_output_option(parser)
    options = parser.parse_args()
    results = [(each, each.forecast()) for each in load_collections(options.data, options.cases)]
    scores = {each.name: (np.nanmean(each.losses(deciles)), each.coverage(deciles)) for each, deciles in results}
    table = pd.DataFrame(scores, ["crps", "cover80"]).T
    if (peers := options.data / "peers.json").exists():
        table["crps/chronos2"] = table.crps / pd.read_json(peers).loc["chronos2"].str["crps"]
    table.loc["geometric mean"] = table.apply(geometric_mean)
    print(table.round(3).to_string())
    plot_worst(options.output / "worst.png", results)


if __name__ == "__main__":
    main()
