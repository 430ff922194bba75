"""The dashboard at `/`: static files that use the HTTP API."""

from cldssm_service.dashboard.assets import router

__all__ = ["router"]
