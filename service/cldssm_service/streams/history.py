"""A stream's recent past, in a size that a chart can take."""

import asyncio

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.errors import InvalidInputError
from cldssm_service.answers import History, Trace
from cldssm_service.streams.cache import Streams
from cldssm_service.streams.live import Live
from cldssm_service.streams.showing import show_anomalies, show_times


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
    """Means over equal runs of rows, each at the time of its last row."""
    if not len(keys):
        return Trace(time=[], values={target: [] for target in columns})
    edges = np.linspace(0, len(keys), min(points, len(keys)) + 1).round().astype(np.int64)
    chosen = values[:, list(columns.values())]
    sums = np.add.reduceat(np.nan_to_num(chosen), edges[:-1])
    counts = np.add.reduceat(~np.isnan(chosen), edges[:-1], dtype=np.int64)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    return Trace(time=show_times(keys[edges[1:] - 1], timed), values=dict(zip(columns, means.T.tolist(), strict=True)))
