"""The dashboard at `/`: static files that use the HTTP API, and a preview of an upload."""

from fastapi import APIRouter

from cldssm_service.dashboard import assets, preview

router = APIRouter(include_in_schema=False)
router.include_router(assets.router)
router.include_router(preview.router)
