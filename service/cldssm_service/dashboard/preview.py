"""How a file would be read. A stream's columns are hard to change later, so the user sees this before any is made."""

from fastapi import APIRouter, Request, Response

from cldssm_service import limits
from cldssm_service.api.bodies import read_body, read_query, streams_of
from cldssm_service.api.ingest_routes import REPEATABLE
from cldssm_service.api.replies import reply
from cldssm_service.api.requests import CsvQuery
from cldssm_service.api.uploads import read_upload

router = APIRouter()


@router.post("/dashboard/preview")
async def preview(request: Request) -> Response:
    """Takes what `POST /ingest` takes for a file, and changes nothing."""
    query = CsvQuery.model_validate(read_query(request, REPEATABLE))
    _, ingests = await read_upload(streams_of(request), await read_body(request), query)
    rejected, warnings, notes = ingests[0].remarks
    return reply(
        {
            "streams": [one.stream for one in ingests],
            "rows": sum(len(one.observations) for one in ingests),
            "rejected": len(rejected),
            "errors": [error._asdict() for error in rejected[: limits.MAX_REPORTED_ROWS]],
            "warnings": warnings,
            "notes": notes,
        }
    )
