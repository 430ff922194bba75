"""A stream's recent past, in a size that a chart can take."""

import asyncio

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm_service.answers import History, Trace
from cldssm_service.streams.live import Live
from cldssm_service.streams.showing import show_anomalies, show_times
from cldssm_service.streams.streams import Streams


async def history(streams: Streams, name: str, targets: list[str], points: int) -> History:
    return await streams.run(name, lambda live: asyncio.to_thread(_history, live, targets, points))


def _history(live: Live, targets: list[str], points: int) -> History:
    known = live.record.settings.targets
    if unknown := [target for target in targets if target not in known]:
        raise InvalidInputError(f"the stream has no target {unknown[0]!r}; choose among {known}")
    columns = {target: known.index(target) for target in targets or known}
    past, timed = live.forecaster.history(), live.timed
    anomalies = [anomaly for anomaly in past.anomalies if anomaly.target in columns]
    return History(
        stream=live.stored.name,
        fit=_trace(past.fit_keys, past.fit, timed, columns, points),
        rows=_trace(past.rows.keys, past.rows.values, timed, columns, points),
        anomalies=show_anomalies(anomalies, timed),
        boundaries=show_times(past.boundaries, timed),
    )


def _trace(keys: Ints, values: Floats, timed: bool, columns: dict[str, int], points: int) -> Trace:
    chosen = values[:, list(columns.values())]
    rows = np.arange(len(keys)) if len(keys) <= points else _extreme_rows(chosen, points)
    return Trace(time=show_times(keys[rows], timed), values=dict(zip(columns, chosen[rows].T.tolist(), strict=True)))


def _extreme_rows(values: Floats, points: int) -> Ints:
    """The rows where a column is lowest or highest in each of equal runs, so that a spike keeps its height."""
    count, width = values.shape
    length = -(-count // max(points // (2 * width), 1))
    runs = np.pad(values, ((0, -count % length), (0, 0)), constant_values=np.nan).reshape(-1, length, width)
    places = np.stack([np.nan_to_num(side, nan=np.inf).argmin(axis=1) for side in (runs, -runs)])
    return np.unique(places + np.arange(0, count, length)[:, None])[-points:]
