"""Fixtures that every part of the suite shares. A process start is slow, so prefer the shared server."""

from contextlib import ExitStack
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from tests.support.processes import RedisServer, Server, redis_cluster

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """An empty, durable Redis."""
    redis_server.call("FLUSHALL")
    return redis_server.url


@pytest.fixture(scope="session")
def cluster_url(tmp_path_factory):
    """A Redis Cluster of three nodes."""
    with redis_cluster(tmp_path_factory.mktemp("cluster")) as url:
        yield url


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `cldssm serve` on the embedded store, with its worker and a few training steps for each task."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def server_url(server):
    return server.url


@pytest.fixture(scope="session")
def http(server):
    """An httpx client of the shared server."""
    with server.client() as client:
        yield client


@pytest.fixture
def stream():
    """A stream name that no other test uses."""
    return uuid4().hex


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts a server for this test alone: `start_server(api_key="k", no_worker=True).url`."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Server(tmp_path_factory.mktemp("server"), **options))
