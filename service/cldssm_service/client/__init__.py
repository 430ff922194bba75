"""A typed client of the service that takes and returns pandas frames. It imports neither torch nor Numba."""

from cldssm_service.answers import Incident, IncidentList, IngestReport, Job, StreamInfo, StreamSummary
from cldssm_service.client.client import Client
from cldssm_service.client.transport import ServiceError, UnavailableError

__all__ = [
    "Client",
    "Incident",
    "IncidentList",
    "IngestReport",
    "Job",
    "ServiceError",
    "StreamInfo",
    "StreamSummary",
    "UnavailableError",
]
