"""Replay a table through a `Forecaster`, and score its forecasts beside simple baselines."""

from cldssm.backtest.replay import backtest
from cldssm.backtest.schedule import Schedule
from cldssm.backtest.scores import (
    DECILES,
    LAST_VALUE,
    MODEL,
    PAST_VALUES,
    SEASONAL_NAIVE,
    Backtest,
    Errors,
    Predictions,
    Score,
)
from cldssm.backtest.table import TableBacktest
from cldssm.backtest.verdict import Verdict, judge

__all__ = [
    "DECILES",
    "LAST_VALUE",
    "MODEL",
    "PAST_VALUES",
    "SEASONAL_NAIVE",
    "Backtest",
    "Errors",
    "Predictions",
    "Schedule",
    "Score",
    "TableBacktest",
    "Verdict",
    "backtest",
    "judge",
]
