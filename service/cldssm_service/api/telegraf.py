"""Which of Telegraf's fields are running totals. Line protocol does not say, and a few rows cannot tell."""

import re

from cldssm_service.streams.series import Series

_BY_MEASUREMENT = {
    "cpu": r"time_.*",
    "net": r"(bytes|packets)_(sent|recv)|(err|drop)_(in|out)",
    "diskio": r"(merged_)?(reads|writes)|(read|write)_(bytes|time)|(weighted_)?io_time",
    "kernel": r"context_switches|interrupts|processes_forked|disk_pages_(in|out)",
    "swap": r"in|out",
    "system": r"uptime",
    "procstat": r"cpu_time_.*|(read|write)_(bytes|count)|.*_faults|.*_context_switches",
    "docker_container_cpu": r"usage_(total|system|in_kernelmode|in_usermode)",
    "docker_container_net": r"[rt]x_.*",
    "nginx": r"accepts|handled|requests",
    "redis": r"total_(commands_processed|connections_received|net_.*)|keyspace_(hits|misses)|(expired|evicted)_keys",
    "prometheus": r".*_(total|count|sum)",
}
_PATTERNS = {measurement: re.compile(pattern) for measurement, pattern in _BY_MEASUREMENT.items()}


def cumulative_fields(measurement: str, series: Series) -> list[str]:
    """No suffix counts everywhere, since `swap_total` is a size. `counter` is how a scraped counter may arrive."""
    pattern = _PATTERNS.get(measurement)
    return [field for field in series.fields if field == "counter" or (pattern and pattern.fullmatch(field))]
