"""Time and memory for fleets of one-minute metrics, written as Telegraf writes them. Linux only.

    python -m benchmarks.fleet --streams 500 5000 20000 --store sqlite redis

Each stream gets a history, and then a row a round. A round is `written` when its rows are durable, and `judged` when
the spikes planted in it are in the feed of incidents. Past the cache the second comes later than the first.
"""

import argparse
import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.serving import resident_bytes
from tests.support.processes import RedisServer, Server

ROUNDS = 5
LINES = 1000  # in a write, as Telegraf's default
SPIKES = 10
BATCHES = 30
STREAMS_PER_HISTORY = 100
PATIENCE_SECONDS = 600


class Fleet:
    def __init__(self, http, streams, history):
        self.http, self.streams, self.minute = http, streams, history
        self.start = int(time.time()) // 60 * 60 - 60 * (history + ROUNDS)
        self.random, self.cursor = np.random.default_rng(0), {}
        for first in range(0, streams, STREAMS_PER_HISTORY):
            hosts = range(first, min(first + STREAMS_PER_HISTORY, streams))
            self.write([self.line(host, minute) for minute in range(history) for host in hosts])

    def line(self, host, minute, spike=False):
        return f"cpu,host=h{host} v={50 + self.random.normal() + 500 * spike:.2f} {self.start + 60 * minute}"

    def write(self, lines):
        self.http.post("/api/v2/write?precision=s", content="\n".join(lines)).raise_for_status()

    def round(self, spiked):
        """The seconds until it is written, and until it is judged."""
        lines = [self.line(host, self.minute, host in spiked) for host in range(self.streams)]
        self.minute, began = self.minute + 1, time.perf_counter()
        for first in range(0, self.streams, LINES):
            self.write(lines[first : first + LINES])
        written, awaited = time.perf_counter() - began, {f"cpu,host=h{host}" for host in spiked}
        while awaited := awaited - self.newly_alarming():
            if time.perf_counter() > began + PATIENCE_SECONDS:
                raise TimeoutError(f"never reported: {awaited}")
            time.sleep(0.01)
        return written, time.perf_counter() - began

    def newly_alarming(self):
        feed = self.http.get("/anomalies", params=self.cursor).raise_for_status().json()
        self.cursor = {"after": feed["next"]}
        return {incident["stream"] for incident in feed["incidents"]}

    def seconds_to_list(self):
        began = time.perf_counter()
        self.http.get("/streams?sort=attention&limit=50").raise_for_status()
        return time.perf_counter() - began


def measure(store, streams, history, options):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if store == "redis":
            options = options | {"redis_url": stack.enter_context(RedisServer(folder)).url}
        server = stack.enter_context(Server(folder, no_worker=True, **options))
        fleet = Fleet(stack.enter_context(server.client(timeout=PATIENCE_SECONDS)), streams, history)
        spikes = fleet.random.permutation(streams)[: ROUNDS * SPIKES].reshape(ROUNDS, -1)
        written, judged = np.median([fleet.round(set(spiked.tolist())) for spiked in spikes], axis=0)
        return {
            "store": store,
            "streams": streams,
            "microseconds_per_row_written": round(1e6 * written / streams),
            "microseconds_per_row_judged": round(1e6 * judged / streams),
            "list_milliseconds": round(1000 * np.median([fleet.seconds_to_list() for _ in range(5)])),
            "api_mb": round(resident_bytes(server.child.pid) / 1e6),
        }


def one_target_in_batches():
    """`/ingest` of one stream with one target, in turns with River's model in this process. It needs river."""
    from river.time_series import SNARIMAX

    model, random, turns = SNARIMAX(p=3, d=0, q=1), np.random.default_rng(0), []
    start = int(time.time()) - 60 * BATCHES * LINES
    with tempfile.TemporaryDirectory() as folder, Server(folder, no_worker=True) as server, server.client() as http:
        for batch in range(BATCHES):
            values = random.normal(50, 1, LINES).round(2).tolist()
            times = np.datetime_as_string((start + 60 * (batch * LINES + np.arange(LINES))).astype("M8[s]")).tolist()
            body = json.dumps([{"time": time, "v": value} for time, value in zip(times, values, strict=True)])
            began = time.perf_counter()
            http.post("/ingest", content=body).raise_for_status()
            sent = time.perf_counter()
            for value in values:
                model.forecast(1)
                model.learn_one(value)
            turns.append((sent - began, time.perf_counter() - sent))
    ours, rivers = LINES / np.median(turns, axis=0)
    return {"rows_per_second": round(ours), "river": round(rivers), "ratio": round(ours / rivers, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, nargs="+", default=[500, 5000, 20_000])
    parser.add_argument("--store", choices=["sqlite", "redis"], nargs="+", default=["sqlite", "redis"])
    parser.add_argument("--history", type=int, default=300, help="rows of each stream before the first round")
    parser.add_argument("--cache-mb", type=int, help="default: the server's")
    parser.add_argument("--batches", action="store_true", help="time one stream's batches against River instead")
    asked = parser.parse_args()
    if asked.batches:
        print(json.dumps(one_target_in_batches()))
        return
    options = {"cache_mb": asked.cache_mb} if asked.cache_mb else {}
    for store in asked.store:
        for streams in asked.streams:
            print(json.dumps(measure(store, streams, asked.history, options)), flush=True)


if __name__ == "__main__":
    main()
