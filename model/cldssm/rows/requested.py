"""Read the rows that come with a forecast request: future controls, and a context."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm.rows.batch import Batch, Rows, concatenate
from cldssm.rows.intake import read_rows
from cldssm.rows.stepping import averaged
from cldssm.settings import Settings
from cldssm.time.durations import SECOND
from cldssm.time.grid import Grid, format_time


def future_controls(
    data: Any, planned: Rows | None, steps: Ints, grid: Grid, settings: Settings, skipped: int = 0
) -> Floats:
    """(step, control): the request's values, else the planned ones, else NaN, which asks for an estimate.

    Rows without times begin after the `skipped` steps, at the first one that is wanted.
    """
    controls = np.full((len(steps), len(settings.controls)), np.nan)
    if planned is not None and len(planned) and (grid.step or not grid.anchor):
        _place(controls, planned.keys, planned.values, steps, grid)
    if data is not None and len(data):
        _place_requested(controls, data, steps, grid, settings, skipped)
    for name in settings.past_controls:
        controls[:, settings.controls.index(name)] = np.nan
    return controls


def context_rows(data: Any, timed: bool, next_step: int, settings: Settings) -> Rows:
    """A context without times is numbered as if it followed the stream's last row."""
    batch = _read_whole(data, settings.columns, settings, "context")
    if not len(batch.values):
        raise InvalidInputError("context has no rows; send at least one, or leave it out")
    if timed != (batch.times is not None):
        raise InvalidInputError(f"context rows must {'have' if timed else 'have no'} times, like this stream's rows")
    keys = next_step + np.arange(len(batch.values)) if batch.times is None else batch.times
    return concatenate([Rows(keys, batch.values, timed)])


def _place_requested(controls: Floats, data: Any, steps: Ints, grid: Grid, settings: Settings, skipped: int) -> None:
    if not settings.controls:
        raise InvalidInputError("this stream has no controls; leave `controls` out, or declare them in its settings")
    # Named rows may be cut from the user's whole table, targets included.
    named = isinstance(data, pd.DataFrame) or (isinstance(data, Sequence) and isinstance(data[0], Mapping))
    latest = None if grid.step else int(steps[0]) * SECOND  # so that step 2000 is not read as a year
    batch = _read_whole(data, settings.controls + settings.targets * named, settings, "controls", latest)
    values = batch.values[:, : len(settings.controls)]
    if batch.times is None or (grid.step is None and grid.anchor):
        places = np.arange(skipped, min(skipped + len(values), len(steps)))
        _fill(controls, places, values[: len(places)])
        return
    keys = batch.times if grid.step else batch.times // SECOND  # step numbers were read as Unix seconds
    order = keys.argsort(kind="stable")
    if not _place(controls, keys[order], values[order], steps, grid):
        first, last = (format_time(key) if grid.step else key for key in grid.keys_of(steps[[0, -1]]).tolist())
        raise InvalidInputError(f"no row of controls matches a future step; their times must lie in {first} to {last}")


def _place(controls: Floats, keys: Ints, values: Floats, steps: Ints, grid: Grid) -> bool:
    numbers, means = averaged(grid.steps_of(keys), values)
    inside = (numbers >= steps[0]) & (numbers <= steps[-1])
    _fill(controls, numbers[inside] - steps[0], means[inside])
    return bool(inside.any())


def _fill(controls: Floats, places: Ints, values: Floats) -> None:
    controls[places] = np.where(np.isnan(values), controls[places], values)


def _read_whole(data: Any, columns: list[str], settings: Settings, name: str, latest: int | None = None) -> Batch:
    """A forecast from part of what was sent would mislead, so any fault refuses the request."""
    batch = read_rows(data, columns, settings.timezone, latest)
    if batch.errors:
        row, column, cause = batch.errors[0]
        raise InvalidInputError(f"{name} row {row}{f', column {column!r}' if column else ''}: {cause}")
    if batch.warnings:
        raise InvalidInputError(f"{name}: {batch.warnings[0]}")
    return batch
