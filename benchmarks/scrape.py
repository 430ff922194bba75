"""A fleet that Prometheus writes to and scrapes, and whose first closes fall due together.

python -m benchmarks.scrape [--streams 5000] [--redis]
"""

import argparse
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.serving import resident_bytes
from tests.support.processes import RedisServer, Server
from tests.support.remote_write import HEADERS, packed, series

HISTORY_MINUTES = 300
SAMPLES_PER_WRITE = 2000  # Prometheus's default
TIMEOUT_SECONDS = 10  # likewise
QUERIES = {"lead=PT6H": {"lead": "PT6H"}, "lead=PT6H&above=95": {"lead": "PT6H", "above": 95}}
ROUNDS = 3


class Fleet:
    def __init__(self, http, size):
        self.http, self.size, self.random = http, size, np.random.default_rng(0)
        self.time = (time.time() // 60 - 2 * HISTORY_MINUTES) * 60
        self.names = [f'disk_used{{instance="host{host}"}}' for host in range(size)]

    def write(self, minutes=1):
        """Add rows to every stream. Gives the seconds that the server took."""
        times, hosts = self.time + 60 * np.arange(minutes), SAMPLES_PER_WRITE // minutes
        self.time += 60 * minutes
        encoded = [
            series("disk_used", zip(times, self.random.normal(50, 1, minutes), strict=True), instance=f"host{host}")
            for host in range(self.size)
        ]
        bodies = [packed(*encoded[start : start + hosts]) for start in range(0, self.size, hosts)]
        began = time.perf_counter()
        for body in bodies:
            self.http.post("/api/v1/write", content=body, headers=HEADERS).raise_for_status()
        return time.perf_counter() - began

    def scrape(self, query):
        """After a new row in every stream. Gives the seconds, and how many streams were forecast anew."""
        self.write()
        headers = {"X-Prometheus-Scrape-Timeout-Seconds": str(TIMEOUT_SECONDS)}
        reply = self.http.get("/metrics/forecasts", params=query, headers=headers).raise_for_status()
        return reply.elapsed.total_seconds(), gauge(reply.text, 'cldssm_scraped_streams{outcome="fresh"}')

    def pace(self):
        """Seconds for a row in every stream, and for one forecast."""
        rounds = [self.write() for _ in range(ROUNDS)]
        replies = [self.http.get("/forecast", params={"stream": name}) for name in self.names[:100]]
        return np.median(rounds), np.median([reply.raise_for_status().elapsed.total_seconds() for reply in replies])

    def pending(self):
        return gauge(self.http.get("/metrics").text, 'cldssm_tasks{status="pending"}')


def gauge(text, name):
    return float(re.search(rf"^{re.escape(name)} (.*)", text, re.MULTILINE)[1])


def measure_scrapes(fleet):
    """True if each was whole and in time."""
    whole = True
    for label, query in QUERIES.items():
        seconds, fresh = np.median([fleet.scrape(query) for _ in range(ROUNDS)], axis=0)
        print(f"scrape of {label}: {seconds:.2f} s, with {fresh:,.0f} of {fleet.size:,} streams fresh")
        whole &= seconds < TIMEOUT_SECONDS and fresh == fleet.size
    return whole


def measure_backlog(fleet, seconds):
    idle = fleet.pace()
    fleet.http.post("/batch/close", json={"requests": [{"stream": name} for name in fleet.names]}).raise_for_status()
    began, before = time.perf_counter(), fleet.pending()
    for state, (writing, forecasting) in (("idle", idle), ("learning first closes", fleet.pace())):
        print(f"worker {state}: {fleet.size / writing:,.0f} rows a second, a forecast in {1000 * forecasting:.1f} ms")
    while (left := fleet.pending()) and time.perf_counter() < began + seconds:
        time.sleep(1)
    if left == before:
        print(f"no close was learned in {seconds:g} s")
        return
    each = (time.perf_counter() - began) / (before - left)
    print(f"{before - left:,.0f} closes learned in {each:.2f} s each, so all take {each * fleet.size / 60:.0f} minutes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=5000)
    parser.add_argument("--redis", action="store_true", help="in place of the embedded store")
    parser.add_argument("--backlog-seconds", type=float, default=30, help="how long to watch the worker")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = {"redis_url": stack.enter_context(RedisServer(folder)).url} if options.redis else {}
        server = stack.enter_context(Server(folder, stream_defaults={}, worker_nice=10, **store))
        fleet = Fleet(stack.enter_context(server.client()), options.streams)
        print(f"{HISTORY_MINUTES} rows for each of {fleet.size:,} new streams: {fleet.write(HISTORY_MINUTES):.0f} s")
        whole = measure_scrapes(fleet)
        print(f"API memory: {resident_bytes(server.child.pid) / 1e9:.2f} GB")
        measure_backlog(fleet, options.backlog_seconds)
    sys.exit(not whole)


if __name__ == "__main__":
    main()
