"""A panel's backtest, whose forecasts can be had as a long frame."""

import numpy as np
import pandas as pd

from cldssm.backtest import DECILES, MODEL, Backtest, TableBacktest
from cldssm.errors import InvalidInputError
from cldssm.panel.frames import FrameStyle


class PanelBacktest(TableBacktest):
    def __init__(self, table: TableBacktest, style: FrameStyle) -> None:
        super().__init__(table, table.skipped)
        self._style = style

    def to_pandas(self, aggregate: str | None = None) -> pd.DataFrame:
        """A row for each value that was scored, with the last time seen as `cutoff` and the truth as `y`."""
        if aggregate is not None and aggregate not in self.aggregates:
            raise InvalidInputError(f"this backtest has not scored the aggregate {aggregate!r}")
        table = self if aggregate is None else self.aggregates[aggregate]
        frames = [_scored_rows(result) for result in table.values()]
        return self._style.labelled(pd.concat(frames, ignore_index=True), list(table), list(map(len, frames)))


def _scored_rows(result: Backtest) -> pd.DataFrame:
    origin, target, step = np.nonzero(~np.isnan(result.truth).swapaxes(1, 2))
    grid, (mean, deciles) = result.observed.grid, result.predictions[MODEL]
    keys = {"time": grid.keys_of(result.steps[origin, step]), "cutoff": grid.keys_of(result.origins[origin])}
    times = {name: pd.to_datetime(one, unit="us", utc=True) if grid.step else one for name, one in keys.items()}
    values = {"y": result.truth, "mean": mean} | {f"q{level}": deciles[..., k] for k, level in enumerate(DECILES)}
    scored = {name: array[origin, step, target] for name, array in values.items()}
    return pd.DataFrame(times | {"target": np.array(result.targets)[target]} | scored)
