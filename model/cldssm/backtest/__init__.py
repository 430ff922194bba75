"""Replay a table through a `Forecaster`, and score its forecasts beside two baselines."""

from cldssm.backtest.replay import backtest
from cldssm.backtest.scores import DECILES, LAST_VALUE, MODEL, SEASONAL_NAIVE, Backtest, Predictions, Score

__all__ = ["DECILES", "LAST_VALUE", "MODEL", "SEASONAL_NAIVE", "Backtest", "Predictions", "Score", "backtest"]
