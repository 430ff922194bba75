"""Time the service over HTTP, on simulated rows with three targets and five controls. Linux only.

Every write is durable: SQLite with synchronous=FULL, Redis with appendfsync always.
"""

import asyncio
import json
import random
import sys
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np

from benchmarks.serving import Connection, body, content_length, request, resident_bytes, written_bytes
from cldssm_service.config import ServerConfig
from tests.support.processes import RedisServer, Server, wait_until

TASK_ROWS = 4368
OPEN_ROWS = 1000
SINGLE_ROWS = 1000
BATCH_ROWS = 1000
BATCHES = 20
STREAMS = 1000
ROOMY_CACHE_MB = 4096  # holds them all
CLIENTS = 64
LOAD_SECONDS = 5
FORECAST = "/forecast?horizon=200&stream={}"
NICE = ServerConfig.model_fields["worker_nice"].default


def show(what, value, unit):
    print(f"{what:72}{value:12,.{0 if value >= 100 else 2}f} {unit}", flush=True)


def show_median(what, seconds):
    show(what, 1000 * np.median(seconds), "ms")


def start_up(folder):
    """With an empty kernel cache, as after an install, and then with a full one."""
    for cache in ("empty", "full"):
        server = Server(folder / cache, cache_dir=folder / "kernels", no_worker=True)
        started = time.perf_counter()
        with server, Connection(server.url) as http:
            show(f"start until /health answers, {cache} kernel cache", time.perf_counter() - started, "s")
            show_median("  the first /ingest", http.seconds("POST", "/ingest", body(0, 10)))
            show_median("  the first /forecast", http.seconds("GET", FORECAST.format("default")))


def trained_stream(folder):
    """The export of a stream that has learned one task."""
    with Server(folder / "trainer") as server, Connection(server.url) as http:
        http.create("s", auto_close=False)
        http.call("POST", "/ingest?stream=s", body(0, TASK_ROWS))
        assert json.loads(http.call("POST", "/tasks/close?stream=s&wait=300"))["status"] == "done"
        return http.call("GET", "/streams/s/export")


def one_store(folder, trained, store):
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(folder)) if store == "Redis" else None
        options = {"redis_url": redis.url} if redis else {}
        server, floor = Server(folder, no_worker=True, **options), Server(folder / "floor")
        floor.command = [sys.executable, "-m", "benchmarks.speed.empty_route", str(urlsplit(floor.url).port), folder]
        floor.command += options.values()
        http, bare = (stack.enter_context(Connection(stack.enter_context(one).url)) for one in (server, floor))
        print(store)
        for name in ("single", "batch"):
            http.call("POST", f"/streams/{name}/import", trained)
        single_rows(http, bare)
        bytes_per_row(http, (redis or server).child.pid)
        batches(http)


def single_rows(http, bare):
    """In turns, so that both meet the same machine."""
    rows = [body(step, step + 1) for step in range(TASK_ROWS, TASK_ROWS + 2 * SINGLE_ROWS)]
    turns = [[one.seconds("POST", "/ingest?stream=single", row) for one in (http, bare)] for row in rows[:SINGLE_ROWS]]
    ours, floor = np.median(turns, axis=0)
    show_median("  one-row /ingest", ours)
    show_median("  an empty route and one durable write", floor)
    show("  their ratio", ours / floor, "x")
    show_median(
        "  GET /forecast?horizon=200 right after a new row", fresh_forecasts(http, "single", rows[SINGLE_ROWS:])
    )


def fresh_forecasts(http, name, rows):
    seconds = []
    for row in rows:
        http.call("POST", f"/ingest?stream={name}", row)
        seconds.append(http.seconds("GET", FORECAST.format(name)))
    return seconds


def bytes_per_row(http, pid):
    """The same rows, into states of different sizes."""
    for horizon, hidden in ((200, 32), (2000, 128)):
        name = f"size-{horizon}"
        http.create(name, horizon=horizon, model={"hidden": hidden}, step="PT10M")
        before = written_bytes(pid)
        for step in range(300):
            http.call("POST", f"/ingest?stream={name}", body(step, step + 1))
        written = (written_bytes(pid) - before) / 300
        state = json.loads(http.call("GET", f"/streams/{name}"))["state_bytes"]
        show(f"  written for a one-row /ingest, with a state of {state:,} bytes", written, "bytes")


def batches(http):
    bodies = [body(TASK_ROWS + n * BATCH_ROWS, TASK_ROWS + (n + 1) * BATCH_ROWS) for n in range(BATCHES)]
    seconds = sum(http.seconds("POST", "/ingest?stream=batch", content) for content in bodies)
    show("  /ingest in batches of 1,000", BATCHES * BATCH_ROWS / seconds, "rows/s")


def many_streams(folder, trained):
    print(f"{STREAMS:,} trained streams on Redis")
    with RedisServer(folder) as redis, ExitStack() as stack:
        options = {"redis_url": redis.url, "no_worker": True, "cache_mb": ROOMY_CACHE_MB}
        servers = [stack.enter_context(Server(folder / n, **options)) for n in "ab"]
        first, second = (stack.enter_context(Connection(server.url)) for server in servers)
        for number in range(STREAMS):
            first.call("POST", f"/streams/{number}/import", trained)
        before = resident_bytes(servers[1].child.pid)
        show_median(
            "  forecast of an uncached stream", [second.seconds("GET", FORECAST.format(n)) for n in range(STREAMS)]
        )
        show("  memory for each cached stream", (resident_bytes(servers[1].child.pid) - before) / STREAMS / 1000, "kB")
        for number in range(20):
            first.call("POST", f"/streams/open-{number}/import", trained)
            first.call("POST", f"/ingest?stream=open-{number}", body(TASK_ROWS, TASK_ROWS + OPEN_ROWS))
        seconds = [second.seconds("GET", FORECAST.format(f"open-{number}")) for number in range(20)]
        show_median(f"  forecast of an uncached stream with {OPEN_ROWS:,} open rows", seconds)
        for count in (1, 2):
            rate = asyncio.run(load([server.url for server in servers[:count]]))
            show(f"  {CLIENTS} clients, each forecast computed anew, {count} API process(es)", rate, "forecasts/s")


async def load(urls):
    """The horizon varies around 200, so that no forecast is the one that a stream remembers."""

    async def client(number):
        address, chance, answered = urlsplit(urls[number % len(urls)]), random.Random(number), 0
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while time.perf_counter() - started < LOAD_SECONDS:
            writer.write(
                request("GET", f"/forecast?horizon={chance.randint(150, 250)}&stream={chance.randrange(STREAMS)}")
            )
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.split()[1] == b"200"
            await reader.readexactly(content_length(head))
            answered += 1
        writer.close()
        return answered

    started = time.perf_counter()
    return sum(await asyncio.gather(*map(client, range(CLIENTS)))) / (time.perf_counter() - started)


def while_training(folder, trained):
    rows = [body(step, step + 1) for step in range(TASK_ROWS, TASK_ROWS + 4 * SINGLE_ROWS)]
    with Server(folder, worker_nice=NICE) as server, Connection(server.url) as http:

        def job():
            return json.loads(http.call("GET", "/tasks/1?stream=other"))

        http.call("POST", "/streams/s/import", trained)
        wait_until(lambda: "worker ready" in server.log.read_text(), "the worker")
        idle = np.percentile(fresh_forecasts(http, "s", rows[: len(rows) // 2]), 99)
        http.create("other", auto_close=False, training={"steps": 20_000})
        http.call("POST", "/ingest?stream=other&close=true", body(0, TASK_ROWS))
        wait_until(lambda: job()["progress"] > 0, "the training")
        busy = np.percentile(fresh_forecasts(http, "s", rows[len(rows) // 2 :]), 99)
        assert job()["status"] == "running"
    show("99th percentile of a forecast after a new row, idle", 1000 * idle, "ms")
    show("  while the worker trains", 1000 * busy, "ms")
    show("  their ratio", busy / idle, "x")


def run(folder):
    trained = trained_stream(folder)
    start_up(folder / "start")
    for store in ("SQLite", "Redis"):
        one_store(folder / store, trained, store)
    many_streams(folder / "streams", trained)
    while_training(folder / "training", trained)
