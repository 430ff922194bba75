"""Limits on bodies, streams and memory."""

import gzip
import json
import resource
import sys
from pathlib import Path

import pytest

from cldssm_service.limits import MAX_BATCH_ROWS, MEBIBYTE
from tests.support.api import Api, checked, hourly

OVER = 33 * MEBIBYTE
HEADROOM = 200 * MEBIBYTE


@pytest.fixture
def capped(server):
    """The shared server may grow by only so much."""
    if sys.platform != "linux":
        pytest.skip("only Linux can cap another process")
    pid = server.child.pid
    used = int(Path(f"/proc/{pid}/statm").read_text().split()[5]) * resource.getpagesize()
    before = resource.prlimit(pid, resource.RLIMIT_DATA, (used + HEADROOM, resource.RLIM_INFINITY))
    yield
    resource.prlimit(pid, resource.RLIMIT_DATA, before)


OVERSIZED = {
    "declared": (lambda: b" " * OVER, {}, 413, "32 MiB"),
    "chunked": (lambda: (b" " * MEBIBYTE for _ in range(300)), {}, 413, "32 MiB"),
    "compressed": (lambda: gzip.compress(b" " * MEBIBYTE) * 2000, {"Content-Encoding": "gzip"}, 413, "32 MiB"),
    "nested": (lambda: b"[" * 100_000, {}, 422, "recursion limit"),
    "tiny values": (lambda: b"[" + b"[]," * 10_000_000 + b"[]]", {}, 413, "4,000,000 values"),
    "rows": (lambda: b"[" + b"1," * MAX_BATCH_ROWS + b"1]", {}, 422, "250000"),
    "columns": (lambda: b"[[" + b"1," * 300 + b"1]]", {}, 422, "256"),
    "sparse": (lambda: json.dumps([dict.fromkeys(range(40), 1)] + [{}] * 200_000), {}, 413, "4,000,000 values"),
    "not gzip": (lambda: b"[1]", {"Content-Encoding": "gzip"}, 422, "gzip"),
}


@pytest.mark.usefixtures("capped")
@pytest.mark.parametrize("kind", OVERSIZED)
def test_oversized_input_is_refused_under_a_memory_cap(api, kind):
    body, headers, status, limit = OVERSIZED[kind]
    reply = api.http.post("/ingest", content=body(), headers=headers, params={"stream": api.name})
    assert limit in checked(reply, status)["detail"]
    api.describe(404)


def test_the_number_of_streams_is_bounded(in_process):
    http = in_process(max_streams=1).http
    first, second = Api(http, "first"), Api(http, "second")
    first.ingest([1])
    for refusal in (second.ingest([1], 409), second.put(409), second.import_(first.export(), 409)):
        assert "CLDSSM_MAX_STREAMS" in refusal["detail"]
    first.delete()
    second.ingest([1])


def test_the_cache_is_bounded_and_eviction_changes_no_forecast(in_process):
    service = in_process(cache_mb=2)
    apis = [Api(service.http, str(number)) for number in range(40)]
    apis[0].ingest(hourly(0, 30))
    before = apis[0].numbers()
    for api in apis[1:]:
        api.ingest([1])
    assert "0" not in service.streams.cache
    assert apis[0].numbers() == before


def test_corrections_do_not_make_the_log_grow(in_process):
    service = in_process()
    api = Api(service.http, "s")
    for load in range(30):
        api.ingest(hourly(0, 500, load=load))
    assert len(service.run(service.store.read("s")).entries) <= 11
    assert api.forecast()["forecast"]["load"]["mean"][0] == pytest.approx(29)
