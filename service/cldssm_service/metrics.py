"""Prometheus metrics. No label holds a user's text, so their number is bounded."""

from prometheus_client import Counter, Gauge, Histogram

from cldssm_service.answers import IngestReport

ROW_OUTCOMES = ("accepted", "updated", "duplicate", "late", "rejected")
SECONDS_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

REQUESTS = Counter("cldssm_requests", "Requests that this process answered.", ["route", "status"])
REQUEST_SECONDS = Histogram("cldssm_request_seconds", "Time to answer.", ["route"], buckets=SECONDS_BUCKETS)
ROWS = Counter("cldssm_rows", "Rows that this process received.", ["outcome"])
ANOMALIES = Counter("cldssm_anomalies", "Anomalous values that this process reported.")
LINE_FAULTS = Counter("cldssm_line_faults", "Faults in what the InfluxDB and remote write routes received.")
CACHED_STREAMS = Gauge("cldssm_cached_streams", "Streams in this process's memory.")
CACHE_BYTES = Gauge("cldssm_cache_bytes", "Their estimated size.")
STORE_UP = Gauge("cldssm_store_up", "Whether the store answered this scrape.")
STREAMS = Gauge("cldssm_streams", "Streams in the store.")
TASKS = Gauge("cldssm_tasks", "Tasks of all streams that are not yet learned.", ["status"])

_ROWS_BY_OUTCOME = {outcome: ROWS.labels(outcome) for outcome in ROW_OUTCOMES}


def count_rows(answer: IngestReport) -> None:
    for outcome, counter in _ROWS_BY_OUTCOME.items():
        if count := getattr(answer, outcome):
            counter.inc(count)
    if answer.anomalies:
        ANOMALIES.inc(len(answer.anomalies))
