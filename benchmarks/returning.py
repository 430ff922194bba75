"""What the live forecast gains from the network's memory, in the first days after a simulated regime returns."""

import argparse

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cldssm import Settings
from cldssm.backtest import backtest

REGIMES, ROUNDS, ROWS, HORIZON = 3, 4, 1008, 24
SPANS = {"days 1-2": range(4, 48, 4), "days 3-7": range(48, 168, 12), "later": range(168, ROWS - HORIZON, 100)}


def simulated(random: np.random.Generator) -> pd.DataFrame:
    """An hourly load. Each regime has its own daily shape and response to the weather, and a setting reveals it."""
    hours = np.arange(REGIMES * ROUNDS * ROWS)
    regime, weather = hours // ROWS % REGIMES, lfilter([0.3], [1, -0.95], random.normal(size=len(hours)))
    shape = np.sin(2 * np.pi * (hours / 24 + regime / 3)) + 0.5 * np.sin(2 * np.pi * hours / 12 * (1 + regime % 2))
    noise = lfilter([0.1], [1, -0.7], random.normal(size=len(hours)))
    columns = {"load": 10 + shape + np.sin(weather + 2 * regime) + noise, "weather": weather}
    columns["setting"] = regime + random.normal(0, 0.15, len(hours))
    return pd.DataFrame(columns | {"time": pd.date_range("2020-01-01", periods=len(hours), freq="h")})


def errors(table: pd.DataFrame, method: str) -> dict[str, float]:
    """The mean absolute error from origins in each span of a returned regime. Every spell is one task."""
    returns, offsets = range(REGIMES * ROWS, len(table), ROWS), [at for span in SPANS.values() for at in span]
    result = backtest(
        table,
        Settings(targets=["load"], controls=["weather", "setting"], horizon=HORIZON, method=method),
        origins=[start + offset for start in returns for offset in offsets],
        closes=list(range(ROWS, len(table), ROWS)),
        future_controls=True,
    )
    misses = abs(result.predictions["cldssm"].mean - result.truth).reshape(len(returns), len(offsets), -1)
    return {name: misses[:, np.isin(offsets, span)].mean() for name, span in SPANS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    tables = [simulated(np.random.default_rng(seed)) for seed in range(parser.parse_args().seeds)]
    rows = {method: pd.DataFrame(errors(table, method) for table in tables).mean() for method in ("none", "lwf")}
    print("Mean absolute error; the noise alone gives 0.11", pd.DataFrame(rows).T.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
