"""Which of Telegraf's fields are running totals. Line protocol does not say, and a few rows cannot tell."""

import re

from cldssm_service.streams.agent_rows import AgentRows

_BY_MEASUREMENT = {
    "cpu": r"time_.*",
    "net": r"(bytes|packets)_(sent|recv)|(err|drop)_(in|out)|(ip|icmp.*|tcp|udp.*)_(in|out).*|tcp_retranssegs",
    "diskio": r"(merged_)?(reads|writes)|(read|write)_(bytes|time)|(weighted_)?io_time",
    "kernel": r"context_switches|interrupts|processes_forked|disk_pages_(in|out)",
    "pressure": r"total",
    "swap": r"in|out",
    "system": r"uptime",
    "procstat": r"cpu_time.*|(disk_)?(read|write)_(bytes|count)|.*_faults|.*_context_switches",
    "docker_container_cpu": r"usage_(total|system|in_kernelmode|in_usermode)|throttling_.*",
    "docker_container_blkio": r"io_service(d|_bytes)_recursive_.*",
    "docker_container_mem": r"(total_)?pg(fault|majfault|pgin|pgout)",
    "docker_container_net": r"[rt]x_.*",
    "nginx": r"accepts|handled|requests",
    "redis": r"total_(commands_processed|connections_received|net_.*)|rejected_connections|keyspace_(hits|misses)"
    r"|(expired|evicted)_keys|used_cpu_.*|uptime",
    "redis_cmdstat": r"calls|usec",
    "prometheus": r".*_(total|count|sum)",
}
_PATTERNS = {measurement: re.compile(pattern) for measurement, pattern in _BY_MEASUREMENT.items()}


def cumulative_fields(measurement: str, series: AgentRows) -> list[str]:
    """No suffix counts everywhere, since `swap_total` is a size. `counter` is how a scraped counter may arrive."""
    pattern = _PATTERNS.get(measurement)
    return [field for field in series.fields if field == "counter" or (pattern and pattern.fullmatch(field))]
