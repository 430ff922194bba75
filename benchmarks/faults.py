"""Kill APIs, workers and Redis at random moments while clients ingest, close and roll back; then audit the streams.

    python -m benchmarks.faults --store redis --kills 100

The audit replays each stream's acknowledged rows through the library, with the same task boundaries. The service's
forecast matches it only if no row was lost or counted twice and every task was learned exactly once.
Now and then a client closes a batch in the wrong unit and rolls it back, which must leave no trace.
"""

import argparse
import json
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import numpy as np

import cldssm
from cldssm_service.config import ServerConfig
from cldssm_service.server import serve
from cldssm_service.worker import work_until_stopped
from tests.support.api import Api, hourly
from tests.support.processes import START_SECONDS, RedisServer, free_port, wait_until

# A fork of a warm process starts at once, so the kills fall on work and not on imports.
FORK = multiprocessing.get_context("fork")
DEFAULTS = {"training": {"steps": 2}, "horizon": 8}
CLIENTS = 4
BATCHES_PER_STREAM = 60
CLOSE_CHANCE = 0.04
MISTAKE_CHANCE = 0.03
CLIENT_PAUSE = 0.05
KILL_PAUSE = (0.0, 0.8)
BATCHES_PER_KILL = 12  # so that a slow machine is not killed faster than it works


class Forked:
    def __init__(self, target, config):
        self.target, self.config = target, config

    def launch(self):
        self.child = FORK.Process(target=self.target, args=(self.config,))
        self.child.start()

    def kill(self):
        self.child.kill()
        self.child.join()


class Replicas(httpx.BaseTransport):
    """Sends each request to any replica, and again to any other until one answers it."""

    def __init__(self, ports, seed):
        self.ports, self.random, self.retries = ports, random.Random(seed), 0
        self.transport = httpx.HTTPTransport(verify=False)

    def handle_request(self, request):
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            request.url = request.url.copy_with(port=self.random.choice(self.ports))
            with suppress(httpx.TransportError):
                reply = self.transport.handle_request(request)
                reply.read()
                if reply.status_code not in (429, 503):
                    return reply
            self.retries += 1
            time.sleep(CLIENT_PAUSE)
        raise TimeoutError("no replica answered")

    def close(self):
        self.transport.close()


def connect(replicas):
    return httpx.Client(transport=replicas, base_url="http://127.0.0.1", timeout=START_SECONDS)


def rows_of(timed, first, end):
    return hourly(first, end) if timed else [{"load": row["load"]} for row in hourly(first, end)]


def make_and_undo_a_mistake(api, timed, first, wait):
    """The rollback names its version, so that it can be sent again. It comes before or after the learning."""
    good = api.send("POST", "/tasks/close", wait=START_SECONDS - 10).json()
    state = api.describe()
    if state["raw_rows"] or not good["published"] or good["model_version"] != state["model_version"]:
        return
    rows = [row | {"load": 1000 * row["load"]} for row in rows_of(timed, first, first + 12)]
    job = api.ingest(rows, key=f"wrong {state['tasks_closed']}", close=True)["closed"]
    api.job(job["number"], wait=wait)
    api.rollback(version=state["model_version"])


def run_client(number, ports, seed, stop, progress):
    """Gives the acknowledged rows by stream, and the number of retries. Odd clients send times, and the rest keys."""
    chance, replicas, timed, sent = random.Random(f"{seed} {number}"), Replicas(ports, number), number % 2 == 1, {}
    with connect(replicas) as http:
        while not stop.is_set():
            api, first = Api(http, f"{number}-{len(sent)}"), 0
            for _ in range(BATCHES_PER_STREAM):
                end = first + chance.randint(1, 12)
                key = None if timed else str(first)
                api.ingest(rows_of(timed, first, end), key=key, close=chance.random() < CLOSE_CHANCE)
                sent[api.name], first = (timed, end), end
                progress.value += 1
                if chance.random() < CLOSE_CHANCE:
                    api.send("POST", "/tasks/close").raise_for_status()
                if chance.random() < MISTAKE_CHANCE:
                    make_and_undo_a_mistake(api, timed, end, wait=chance.choice([0, START_SECONDS - 10]))
                if stop.wait(CLIENT_PAUSE):
                    break
    return sent, replicas.retries


def run_clients(ports, seed, stop, progress, result):
    with ThreadPoolExecutor(CLIENTS) as pool:
        outcomes = list(pool.map(lambda number: run_client(number, ports, seed, stop, progress), range(CLIENTS)))
    result.write_text(json.dumps(outcomes))


def audit(ports, name, timed, acknowledged):
    """The stream's jobs, if it is as it should be on every replica."""
    with connect(Replicas(ports, 0)) as http:
        api = Api(http, name)
        jobs = [api.job(job["number"], wait=START_SECONDS - 10) for job in api.jobs()]
        assert all(job["status"] == "done" for job in jobs), (name, jobs)
        state = api.describe()
    every_job, jobs = jobs, [job for job in jobs if not job["undone"]]
    assert state["rows"] == acknowledged == sum(job["rows"] for job in jobs) + state["raw_rows"], (name, state)
    reference, first = cldssm.Forecaster(targets=["load"], **DEFAULTS), 0
    for job in jobs:
        reference.observe(rows_of(timed, first, first := first + job["rows"]))
        reference.consolidate()
    reference.observe(rows_of(timed, first, acknowledged))
    for port in ports:
        with connect(Replicas([port], 0)) as http:
            served = Api(http, name).forecast(horizon=8)["forecast"]["load"]["mean"]
        np.testing.assert_array_equal(served, reference.forecast(8).mean[:, 0], err_msg=name)
    return every_job


def deploy(store, folder, stack):
    """Two APIs and two workers on one store. Gives the processes by kind, and the APIs' ports."""
    ports, processes = [free_port(), free_port()], []
    options = {"stream_defaults": DEFAULTS, "lease_seconds": 2, "log_level": "error"}
    if store == "redis":
        processes.append(("redis", redis := stack.enter_context(RedisServer(folder))))
        options["redis_url"] = redis.url
    else:
        options["data_dir"] = folder
    forks = [("api", Forked(serve, ServerConfig(port=port, no_worker=True, **options))) for port in ports]
    forks += [("worker", Forked(work_until_stopped, ServerConfig(worker_nice=0, **options))) for _ in range(2)]
    for _, process in forks:
        process.launch()
        stack.callback(process.kill)
    return processes + forks, ports


def run(store, kills, seed):
    chance, killed, stop = random.Random(seed), Counter(), FORK.Event()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        progress = FORK.RawValue("q", 0)
        processes, ports = deploy(store, folder, stack)
        clients = FORK.Process(
            target=run_clients, args=(ports, seed, stop, progress, folder / "sent.json"), daemon=True
        )
        clients.start()
        while killed.total() < kills:
            for kind, process in chance.sample(processes, len(processes))[: kills - killed.total()]:
                wait_until(lambda: progress.value >= BATCHES_PER_KILL * (killed.total() + 1), "the clients")
                time.sleep(chance.uniform(*KILL_PAUSE))
                process.kill()
                process.launch()
                killed[kind] += 1
        stop.set()
        clients.join()
        outcomes = json.loads((folder / "sent.json").read_text())
        streams = {name: sent for by_name, _ in outcomes for name, sent in by_name.items()}
        jobs = [job for name, sent in streams.items() for job in audit(ports, name, *sent)]
    return {
        "store": store,
        "kills": dict(killed),
        "streams": len(streams),
        "rows": sum(rows for _, rows in streams.values()),
        "retried_requests": sum(retries for _, retries in outcomes),
        "tasks": len(jobs),
        "rollbacks": sum(job["undone"] for job in jobs),
        "tasks_taken_over": sum(job["attempts"] > 1 for job in jobs),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=["redis", "sqlite"], nargs="+", default=["redis", "sqlite"])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cldssm.warm_up(training=True)
    for store in options.store:
        print(json.dumps(run(store, options.kills, options.seed)), flush=True)


if __name__ == "__main__":
    main()
