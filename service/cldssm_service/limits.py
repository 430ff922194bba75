"""The service's fixed limits. Those that an operator can move are in `ServerConfig`."""

MEBIBYTE = 2**20

MAX_BATCH_ROWS = 250_000
MAX_BODY_VALUES = 4_000_000  # a parsed value takes up to 100 bytes, however short its text
MAX_BATCH_STREAMS = 10_000
MAX_LABELS = 1000  # on one series of a remote write
MAX_SCRAPE_MEBIBYTES = 128
MAX_FORECAST_VALUES = 5_000_000  # in one answer
MAX_PLANNED_ROWS = 20_000
MAX_HELD_TASKS = 256  # queued, running or failed, for one stream
MAX_WAIT_SECONDS = 3600
MAX_HISTORY_POINTS = 10_000
MAX_REPORTED_ROWS = 1000  # errors, and anomalies, in one answer
MAX_LISTED_INCIDENTS = 1000
KEPT_JOBS = 100
KEPT_FAULTS = 10
KEPT_INCIDENTS = 100  # for one stream
RECEIPT_SECONDS = 24 * 3600
