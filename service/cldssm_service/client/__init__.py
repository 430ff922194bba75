"""A typed client of the service that takes and returns pandas frames. It imports neither torch nor Numba."""

from cldssm_service.client.answers import IngestReport, Job, StreamInfo, StreamSummary
from cldssm_service.client.client import Client
from cldssm_service.client.transport import ServiceError, UnavailableError

__all__ = ["Client", "IngestReport", "Job", "ServiceError", "StreamInfo", "StreamSummary", "UnavailableError"]
