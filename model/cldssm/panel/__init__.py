"""Many series in one long frame."""

from cldssm.panel.backtests import PanelBacktest
from cldssm.panel.panel import Panel

__all__ = ["Panel", "PanelBacktest"]
