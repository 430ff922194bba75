"""A backtest as JSON."""

import math
from dataclasses import replace
from typing import Any

from cldssm.backtest import Backtest, TableBacktest
from cldssm.backtest.scores import EVERY_STEP, horizon_bands, methods
from cldssm_service.report.findings import Findings


def as_json(findings: Findings) -> dict[str, Any]:
    """The whole table, and then each series in the same form."""
    results = [
        {"series": name} | _found(replace(findings, table=TableBacktest({name: result}))) | _replayed(result)
        for name, result in findings.table.items()
    ]
    worst = list(dict.fromkeys(findings.by_series["series"]))
    return {"overall": _found(findings) | {"worst_first": worst}, "results": results}


def _found(findings: Findings) -> dict[str, Any]:
    table = findings.table
    return _judged(table) | {
        "notes": findings.notes(),
        "by_horizon": [
            {"first": band.start + 1, "last": band.stop, "scores": _scores(table, band)}
            for band in horizon_bands(table.values())
        ],
        "by_target": {name: _scores(table, target=name) for name in table.targets},
        "aggregates": {kind: _judged(aggregated) for kind, aggregated in table.aggregates.items()},
    }


def _judged(table: TableBacktest) -> dict[str, Any]:
    verdict = table.verdict()
    return {
        "outcome": verdict.outcome,
        "verdict": str(verdict),
        **_finite({"crps_ratio": verdict.crps_ratio, "rmse_ratio": verdict.rmse_ratio}),
        "beyond_chance": verdict.beyond_chance,
        "errors": {name: _finite(table.errors(target=name)._asdict()) for name in table.targets},
        "scores": _scores(table),
    }


def _replayed(result: Backtest) -> dict[str, Any]:
    return {
        "steps": len(result.observed.steps),
        "horizon": result.horizon,
        "origins": len(result.origins),
        "season": result.season,
        "future_controls": result.future_controls,
        "tasks_closed": len(result.boundaries),
        "tasks_trained": result.tasks_trained,
        "warnings": result.warnings,
    }


def _scores(table: TableBacktest, steps: slice = EVERY_STEP, target: str | None = None) -> dict[str, Any]:
    return {name: _finite(table.score(name, steps, target)._asdict()) for name in methods(table.values())}


def _finite(figures: dict[str, float]) -> dict[str, float | None]:
    return {name: figure if math.isfinite(figure) else None for name, figure in figures.items()}
