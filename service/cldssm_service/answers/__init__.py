"""The service's answers, as the server writes them and the client reads them. Nothing here imports Numba or torch."""

from cldssm_service.answers.base import Answer, Readiness, Time
from cldssm_service.answers.incidents import Incident, IncidentList
from cldssm_service.answers.jobs import Job, JobList
from cldssm_service.answers.rows import Anomaly, IngestReport, Trace, UnusedRow, Withdrawal
from cldssm_service.answers.streams import History, StreamInfo, StreamList, StreamSummary

__all__ = [
    "Anomaly",
    "Answer",
    "History",
    "Incident",
    "IncidentList",
    "IngestReport",
    "Job",
    "JobList",
    "Readiness",
    "StreamInfo",
    "StreamList",
    "StreamSummary",
    "Time",
    "Trace",
    "UnusedRow",
    "Withdrawal",
]
