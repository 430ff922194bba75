"""Behind a real nginx, with the manual's configuration."""

import re
from urllib.parse import urljoin

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Api, checked, hourly
from tests.support.neighbours import Nginx, recipe
from tests.support.processes import START_SECONDS, RedisServer, Server


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as redis:
        options = {"redis_url": redis.url, "no_worker": True, "allowed_hosts": "forecasts.example"}
        with Server(tmp_path_factory.mktemp("a"), **options) as a, Server(tmp_path_factory.mktemp("b"), **options) as b:
            yield a, b


@pytest.fixture
def proxied(replicas, tmp_path):
    with (
        Nginx(tmp_path, recipe(*replicas)) as nginx,
        httpx.Client(base_url=f"{nginx.url}/forecasts", timeout=START_SECONDS, trust_env=False) as http,
    ):
        yield http


def cached_streams(server):
    with server.client() as http:
        families = text_string_to_metric_families(http.get("/metrics").text)
    return next(family.samples[0].value for family in families if family.name == "cldssm_cached_streams")


def test_replicas_divide_the_streams_between_their_caches(replicas, proxied):
    before = [cached_streams(replica) for replica in replicas]
    for n in range(30):
        api = Api(proxied, f"disk,path=/var/{n}")
        api.ingest(hourly(0, 10))
        assert api.describe()["rows"] == 10
        api.numbers()
    gained = [cached_streams(replica) - old for replica, old in zip(replicas, before, strict=True)]
    assert sum(gained) == 30
    assert min(gained) > 0


@pytest.mark.parametrize("page", ["/", "/docs", "/redoc"])
def test_the_pages_find_their_files_under_the_prefix(proxied, page):
    reply = proxied.get(page).raise_for_status()
    links = re.findall(r"""(?:src=|<link [^>]*href=|url: |spec-url=)["']([^"']+)""", reply.text)
    assert len(links) >= 3
    for link in links:
        proxied.get(urljoin(str(reply.url), link)).raise_for_status()
    description = proxied.get("/openapi.json")
    assert urljoin(str(description.url), description.json()["servers"][0]["url"]) == str(proxied.base_url)


@pytest.mark.parametrize("host", ["$http_host", "$host", "127.0.0.1"])
def test_the_dashboard_may_write_however_the_proxy_rewrites_the_host(replicas, tmp_path, stream, host):
    with Nginx(tmp_path, recipe(*replicas).replace("$http_host", host)) as nginx:
        for site, status in (("forecasts.example", 200), ("other.example", 403)):
            headers = {"Host": f"forecasts.example:{nginx.port}", "Origin": f"http://{site}:{nginx.port}"}
            url = f"{nginx.url}/forecasts/ingest?stream={stream}"
            checked(httpx.post(url, content="[1]", headers=headers, trust_env=False, verify=False), status)
