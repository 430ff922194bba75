"""The page's charts, as Plotly figures. No user's text goes into one, because Plotly reads markup in its labels."""

from typing import Any

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.backtest import LAST_VALUE, MODEL, PAST_VALUES, SEASONAL_NAIVE, Backtest, TableBacktest
from cldssm.time.zones import to_local

Figure = dict[str, Any]

_COLOURS = {MODEL: "#2f7de1", SEASONAL_NAIVE: "#e08a1e", LAST_VALUE: "#9a7fd1", PAST_VALUES: "#2aa198"}
_TRUTH, _BAND, _GRID = "#7d8590", "rgba(47,125,225,0.2)", "rgba(125,133,144,0.18)"
_SCORED_FROM = {"text": " scored from here", "textposition": "end", "textangle": 0, "xanchor": "left", "yanchor": "top"}
_CURVE_BANDS = 24
_OVERVIEW_POINTS = 2000


def by_horizon(result: TableBacktest, figure_of_merit: str) -> Figure:
    table = result.by_horizon(_CURVE_BANDS)
    traces = [
        _line((rows["first"] + rows["last"]) / 2, rows[figure_of_merit], str(name), _COLOURS[str(name)])
        | {"mode": "lines" if len(rows) > 1 else "markers"}
        for name, rows in table.groupby("method", sort=False)
    ]
    figure = _figure(traces, "steps ahead")
    figure["layout"]["yaxis"]["rangemode"] = "tozero"
    if figure_of_merit == "cover80":
        figure["layout"]["yaxis"] |= {"range": [0, 1.02], "tickformat": ".0%"}
        figure["layout"]["shapes"] = [_rule("paper", 0, 1, "y", 0.8, 0.8)]
    return figure


def overview(result: Backtest, target: int) -> Figure:
    """The whole series with its extremes kept, the ends of the tasks, and the origins."""
    observed = result.observed
    values = observed.values[:, target]
    parts = np.array_split(np.arange(len(values)), min(len(values), _OVERVIEW_POINTS // 2))
    low, high = np.nan_to_num(values, nan=np.inf), np.nan_to_num(values, nan=-np.inf)
    kept = np.unique([(part[low[part].argmin()], part[high[part].argmax()]) for part in parts])
    origins = _line(
        _times(result, result.origins), observed.latest(result.origins)[:, target], "forecast made", _COLOURS[MODEL]
    )
    series = _line(_times(result, observed.steps[kept]), values[kept], "observed", _TRUTH, width=1)
    figure = _figure([series, origins | {"mode": "markers", "marker": {"size": 5}}])
    ends = _times(result, np.array(result.boundaries, np.int64))
    figure["layout"]["shapes"] = [_rule("x", end, end, "paper", 0, 1) for end in ends]
    return figure


def examples(result: Backtest, target: int, rival: str) -> dict[str, Figure]:
    """The forecasts with the median, the lowest and the highest error."""
    misses = np.abs(result.truth - result.predictions[MODEL].mean)[:, :, target]
    scored = np.flatnonzero(~np.isnan(misses).all(axis=1))
    ranked = scored[np.nanmean(misses[scored], axis=1).argsort()].tolist()
    places = {"Typical": len(ranked) // 2, "Best": 0, "Worst": -1}
    return {f"{label} forecast": _fan(result, ranked[place], target, rival) for label, place in places.items()}


def _fan(result: Backtest, origin: int, target: int, rival: str) -> Figure:
    steps = result.origins[origin] + np.arange(-result.horizon // 2, result.horizon + 1)
    times = _times(result, steps)
    ahead = times[-result.horizon :]
    mean, deciles = (part[origin, :, target] for part in result.predictions[MODEL])
    traces = [
        _line(ahead, deciles[:, -1], "90%", _BAND, width=0) | {"showlegend": False},
        _line(ahead, deciles[:, 0], "10%", _BAND, width=0)
        | {"showlegend": False, "fill": "tonexty", "fillcolor": _BAND},
        _line(ahead, result.predictions[rival].mean[origin, :, target], rival, _COLOURS[rival], width=1),
        _line(times, result.observed.at(steps)[:, target], "observed", _TRUTH, width=1.5),
        _line(ahead, mean, MODEL, _COLOURS[MODEL]),
    ]
    figure = _figure([trace | {"mode": "lines" if result.horizon > 1 else "markers"} for trace in traces])
    if first := int(np.isnan(result.truth[origin, :, target]).argmin()):
        figure["layout"]["shapes"] = [_rule("x", ahead[first], ahead[first], "paper", 0, 1) | {"label": _SCORED_FROM}]
    return figure


def _times(result: Backtest, steps: Ints) -> list[Any]:
    grid = result.observed.grid
    if grid.step is None:
        return list(steps.tolist())
    return list(np.datetime_as_string(to_local(grid.keys_of(steps), grid.timezone).view("M8[us]"), "ms").tolist())


def _line(x: Any, y: "Floats | Any", name: str, colour: str, width: float = 2) -> dict[str, Any]:
    values = [None if np.isnan(value) else value for value in np.asarray(y, float).tolist()]
    return {"x": list(x), "y": values, "name": name, "mode": "lines", "line": {"color": colour, "width": width}}


def _rule(xref: str, x0: Any, x1: Any, yref: str, y0: float, y1: float) -> dict[str, Any]:
    line = {"color": _TRUTH, "width": 1, "dash": "dot"}
    return {"type": "line", "xref": xref, "x0": x0, "x1": x1, "yref": yref, "y0": y0, "y1": y1, "line": line}


def _figure(traces: list[dict[str, Any]], x_title: str = "") -> Figure:
    axis = {"gridcolor": _GRID, "zeroline": False, "automargin": True}
    layout = {
        "xaxis": axis | {"title": {"text": x_title}},
        "yaxis": dict(axis),
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": _TRUTH},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    return {"data": traces, "layout": layout}
