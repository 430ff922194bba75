"""Read the body of a remote write."""

from typing import Any

import cramjam
from google.protobuf.message import DecodeError

from cldssm.errors import InvalidInputError
from cldssm_service import limits
from cldssm_service.errors import TooLargeError
from cldssm_service.prometheus.gauges import GAUGES
from cldssm_service.prometheus.labels import series_name
from cldssm_service.prometheus.messages import TimeSeries, WriteRequest
from cldssm_service.streams.agent_rows import AgentRows
from cldssm_service.streams.names import fitted_name

TARGET = "value"
COUNTER_ENDINGS = ("_total", "_count", "_sum")
MICROSECONDS_PER_MILLISECOND = 1000


def parse_write(packed: bytes, limit: int) -> tuple[dict[str, AgentRows], list[str]]:
    """The series by stream, and why each invalid one is invalid. `limit` is in unpacked bytes."""
    try:
        if cramjam.snappy.decompress_raw_len(packed) > limit:
            raise TooLargeError(f"the body is over the limit of {limit // limits.MEBIBYTE} MiB; send smaller batches")
        return _series_in(WriteRequest.FromString(bytes(cramjam.snappy.decompress_raw(packed))).timeseries)
    except (cramjam.DecompressionError, DecodeError) as error:
        raise InvalidInputError(f"the body is not a WriteRequest in snappy's block format ({error})") from None


def _series_in(encoded: list[bytes]) -> tuple[dict[str, AgentRows], list[str]]:
    found: dict[str, AgentRows] = {}
    invalid, samples = [], 0
    for sent in map(TimeSeries.FromString, encoded):
        samples += len(sent.samples) or 1
        _check_count(samples, limits.MAX_BATCH_ROWS, "samples")
        try:
            _add(found, sent)
        except InvalidInputError as error:
            invalid.append(str(error))
        _check_count(len(found), limits.MAX_BATCH_STREAMS, "series")
    return found, invalid


def _add(found: dict[str, AgentRows], sent: Any) -> None:
    _check_count(len(sent.labels), limits.MAX_LABELS, "labels on a series")
    labels = {label.name: label.value for label in sent.labels}
    repeated, metric = len(labels) < len(sent.labels), labels.pop("__name__", "")
    if repeated or not metric or "" in labels:
        raise InvalidInputError(
            f"{series_name(metric, labels)[:200]} needs __name__, and a distinct name for each label"
        )
    # Our own gauges come back from a Prometheus that sends all it has, and each would beget more without end.
    if sent.samples and metric not in GAUGES:
        name = fitted_name(series_name(metric, {key: value for key, value in labels.items() if value}))
        if name not in found:
            found[name] = AgentRows(counters=[TARGET] if metric.endswith(COUNTER_ENDINGS) else [])
        for sample in sent.samples:  # a stale marker is a NaN, and so a missing value
            found[name].add(sample.timestamp * MICROSECONDS_PER_MILLISECOND, TARGET, sample.value)


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TooLargeError(f"over {limit:,} {what}; send fewer in a request")
