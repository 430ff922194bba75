"""Online forecasting with a continual-learning deep state-space model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cldssm.errors import CldssmError, ConflictError, InvalidInputError, StateFormatError

if TYPE_CHECKING:
    from cldssm.forecast import Forecast
    from cldssm.forecaster import Forecaster
    from cldssm.panel import Panel
    from cldssm.settings import Settings
    from cldssm.warming import warm_up

__all__ = [
    "CldssmError",
    "ConflictError",
    "Forecast",
    "Forecaster",
    "InvalidInputError",
    "Panel",
    "Settings",
    "StateFormatError",
    "warm_up",
]

# Loaded on first use, so that the client and `--help` do not wait for Numba.
_MODULES = {
    "Forecast": "forecast",
    "Forecaster": "forecaster",
    "Panel": "panel",
    "Settings": "settings",
    "warm_up": "warming",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cldssm' has no attribute {name!r}")
    return getattr(import_module(f"cldssm.{_MODULES[name]}"), name)
