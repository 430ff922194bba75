"""Real servers on free loopback ports, for the tests and the benchmarks."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import redis

START_SECONDS = 300  # the first start compiles the kernels
TINY_TRAINING = {"training": {"steps": 3}}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=START_SECONDS):
    """Poll until `condition` gives something true, and give that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


class Process:
    """A command in a process group of its own, which can be killed and started again."""

    def __init__(self, command, log, env=None):
        self.command, self.log = [str(word) for word in command], Path(log)
        self.env = {key: value for key, value in os.environ.items() if _inherited(key)} | (env or {})
        self.log.parent.mkdir(parents=True, exist_ok=True)

    def launch(self):
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env, start_new_session=True)

    def start(self):
        self.launch()
        wait_until(lambda: self.child.poll() is not None or self.ready(), self.command)
        if self.child.poll() is not None:
            raise RuntimeError(f"{self.command} ended:\n{self.log.read_text()}")

    def ready(self):
        return True

    def children(self):
        listed = subprocess.run(["pgrep", "-P", str(self.child.pid)], capture_output=True, text=True)
        return [int(pid) for pid in listed.stdout.split()]

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()

    def terminate(self):
        """Send SIGTERM, and give the exit code."""
        self.child.terminate()
        return self.child.wait(START_SECONDS)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *error):
        self.kill()


def _inherited(variable):
    return variable == "CLDSSM_CACHE_DIR" or not variable.startswith("CLDSSM_")


class RedisServer(Process):
    """A durable redis-server."""

    def __init__(self, folder, *options):
        self.port, self.folder = free_port(), Path(folder)
        self.url = f"redis://127.0.0.1:{self.port}/0"
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--dir", folder]
        command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, *durable, *options]
        super().__init__(command, self.folder / "redis.log")

    def call(self, *command):
        with redis.Redis("127.0.0.1", self.port, retry=None) as client:
            return client.execute_command(*command)

    def ready(self):
        with suppress(redis.ConnectionError):
            return self.call("PING")


@contextmanager
def redis_cluster(folder, size=3):
    """The URL of a cluster of `size` primaries."""
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(RedisServer(folder / str(n), "--cluster-enabled", "yes", "--cluster-port", free_port()))
            for n in range(size)
        ]
        addresses = [f"127.0.0.1:{node.port}" for node in nodes]
        subprocess.run(
            ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"], check=True, capture_output=True
        )
        wait_until(lambda: all(_cluster_is_up(node) for node in nodes), "the cluster")
        yield f"redis+cluster://{addresses[0]}"


def _cluster_is_up(node):
    return node.call("CLUSTER INFO")["cluster_state"] == "ok"


def options_as_env(**options):
    """CLDSSM_* variables, with quick training unless the options say otherwise."""
    options = {"stream_defaults": TINY_TRAINING, "worker_nice": 0} | options
    return {
        f"CLDSSM_{name.upper()}": json.dumps(value) if isinstance(value, dict | list) else str(value)
        for name, value in options.items()
    }


def cldssm(*arguments):
    return [sys.executable, "-c", "from cldssm_service.cli import main; main()", *arguments]


class Server(Process):
    """`cldssm serve`. The keywords are fields of `ServerConfig`."""

    def __init__(self, folder, **options):
        port, folder = free_port(), Path(folder)
        self.url, self.data_dir = f"http://127.0.0.1:{port}", folder / "data"
        store = {} if "redis_url" in options else {"data_dir": self.data_dir}
        super().__init__(cldssm("serve", "--port", port), folder / "server.log", options_as_env(**store | options))

    def client(self, **options):
        return httpx.Client(**{"base_url": self.url, "timeout": START_SECONDS, "trust_env": False} | options)

    def ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health", trust_env=False, verify=False).is_success


class Worker(Process):
    """`cldssm worker`."""

    def __init__(self, folder, redis_url, **options):
        super().__init__(
            cldssm("worker", "--redis-url", redis_url), Path(folder) / "worker.log", options_as_env(**options)
        )
