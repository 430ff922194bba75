"""Real processes: the compose file's, a cluster, and their ends."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.api import Api, checked, hourly
from tests.support.processes import START_SECONDS, Process, free_port, options_as_env, wait_until


@pytest.fixture(scope="module")
def compose(pytestconfig):
    command = ["docker-compose", "--file", pytestconfig.rootpath / "docker-compose.yml", "--profile", "prometheus"]
    command += ["config", "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True, env={"PATH": os.environ["PATH"]}).stdout)


def test_the_compose_file_publishes_only_on_loopback(compose):
    services = compose["services"]
    assert [(name, port["host_ip"]) for name in services for port in services[name].get("ports", [])] == [
        ("api", "127.0.0.1"),
        ("prometheus", "127.0.0.1"),
    ]
    assert [name for name in services if not services[name].get("profiles")] == ["api", "redis", "worker"]
    assert Path(services["prometheus"]["volumes"][0]["source"], "prometheus.yml").exists()
    assert services["redis"]["volumes"][0]["source"] in compose["volumes"]
    for build in (services["api"]["build"], services["worker"]["build"]):
        lines = [line.split() for line in Path(build["context"], build["dockerfile"]).read_text().splitlines()]
        assert ["USER", "10001"] in lines
        assert all(
            Path(build["context"], path).exists() for line in lines if line[:1] == ["COPY"] for path in line[1:-1]
        )


class Container(Process):
    """A service of the compose file as a local process, with its names, ports and paths mapped to this machine's."""

    def __init__(self, service, mapping, log):
        def local(text):
            for inside, outside in mapping.items():
                if inside in text:
                    return text.replace(inside, outside)
            return text

        env = {name: local(value) for name, value in service.get("environment", {}).items()}
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        super().__init__(map(local, service["command"]), log, options_as_env(lease_seconds=5) | env | path)
        self.check = [local(word) for word in service["healthcheck"]["test"][1:]]

    def ready(self):
        return subprocess.run(self.check, env=self.env, capture_output=True).returncode == 0


@pytest.fixture
def deployment(compose, tmp_path):
    redis_port, api_port = free_port(), free_port()
    mapping = {
        "redis:6379": f"127.0.0.1:{redis_port}",
        "valkey-cli -p 6379": f"redis-cli -p {redis_port}",
        "valkey-server": "redis-server",
        "6379": str(redis_port),
        "8000": str(api_port),
        "0.0.0.0": "127.0.0.1",
        "/data": str(tmp_path),
        "/tmp/alive": str(tmp_path / "alive"),
    }
    parts = {
        name: Container(compose["services"][name], mapping, tmp_path / name) for name in ("redis", "worker", "api")
    }
    parts["redis"].command += ["--bind", "127.0.0.1"]
    with ExitStack() as stack:
        for part in parts.values():
            stack.enter_context(part)
        client = httpx.Client(base_url=f"http://127.0.0.1:{api_port}", timeout=START_SECONDS, trust_env=False)
        yield parts, Api(stack.enter_context(client), "s")


def test_the_compose_services_work_together_outlast_redis_and_stop_cleanly(deployment):
    parts, api = deployment
    api.learn(hourly(0, 30))
    api.ingest(hourly(30, 40))
    before = api.numbers()

    parts["redis"].child.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: api.send("GET", "/forecast").status_code, range(8))) == {503}
    parts["redis"].kill()
    for refused in (api.http.get("/health"), api.send("GET", "/forecast"), api.send("POST", "/ingest", hourly(40, 41))):
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert "cldssm_store_up 0.0" in api.http.get("/metrics").text
    parts["redis"].start()
    assert api.numbers() == before
    assert api.close()["status"] == "done"

    api.put(200, training={"steps": 20_000})
    api.ingest(hourly(40, 60), close=True)
    wait_until(lambda: api.job(3)["status"] == "running", "the training")
    assert parts["worker"].terminate() == 0
    assert api.job(3)["status"] == "queued"
    assert parts["api"].terminate() == 0
    for name in ("api", "worker"):
        assert "stopped" in [json.loads(line) for line in parts[name].log.read_text().splitlines()][-1]["message"]


def test_on_a_cluster_the_server_replaces_its_dead_worker_and_replicas_agree(start_server, cluster_url, in_process):
    server = start_server(redis_url=cluster_url)
    (worker,) = server.children()
    os.kill(worker, signal.SIGKILL)
    with server.client() as http, ThreadPoolExecutor(4) as pool:
        api, replica = Api(http, "a:b{c}"), Api(in_process(redis_url=cluster_url).http, "a:b{c}")
        sent = pool.map(lambda hour: api.ingest(hourly(hour, hour + 1)), range(0, 80, 2))
        for hour in range(1, 80, 2):
            replica.ingest(hourly(hour, hour + 1))
        assert len(list(sent)) == 40
        assert (api.close()["rows"], replica.describe()["raw_rows"]) == (80, 0)
        assert api.numbers() == replica.numbers()
        assert checked(http.get("/streams"))["streams"][0]["status"] == "ready"
        api.delete()
    assert server.terminate() == 0
    assert "worker stopped" in server.log.read_text()
