"""Closed by default."""

import pytest

from cldssm_service.config import ServerConfig
from cldssm_service.errors import StartupError
from cldssm_service.server import serve
from cldssm_service.worker import run_worker
from tests.support.api import checked


def test_with_a_key_only_health_and_static_pages_are_open(in_process):
    service = in_process(api_key="secret")
    http, openapi = service.http, service.app.openapi()
    for path in ("/health", "/docs", "/openapi.json"):
        assert http.get(path).status_code == 200
    routes = [(verb, path) for path, verbs in openapi["paths"].items() for verb in verbs if path != "/health"]
    for header in ("", "Bearer", "Bearer secre", "Bearer secrets", "Basic secret", "Bearer sécret"):
        for verb, path in routes:
            reply = http.request(verb, path.format(name="s", number=1), headers={"Authorization": header.encode()})
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert checked(http.post("/api/v2/write"), 401)["code"] == "unauthorized"
    for scheme in ("Bearer", "Token"):
        checked(http.get("/streams", headers={"Authorization": f"{scheme} secret", "Host": "forecasts.example"}))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "API:8000"}, 200),
        ({"Host": "other.example:8000", "Origin": "http://other.example:8000"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "127.0.0.1:8000", "Origin": "https://proxy"}, 200),
        ({"Host": "proxy", "Origin": "https://proxy:8443"}, 200),
        ({"Host": "proxy:8443", "Origin": "https://proxy:3000"}, 403),
    ],
)
def test_without_a_key_a_page_from_elsewhere_is_refused(in_process, headers, status):
    http = in_process(allow_unauthenticated=True, allowed_hosts="api, proxy").http
    checked(http.post("/ingest", content="[1]", headers=headers), status)
    assert len(checked(http.get("/streams"))["streams"]) == (status == 200)


@pytest.mark.parametrize(
    ("start", "options", "remedy"),
    [
        (serve, {"host": "0.0.0.0"}, "--allow-unauthenticated"),
        (serve, {"stream_defaults": {"horizn": 3}}, "unknown key 'horizn'"),
        (serve, {"stream_rules": [{"match": "a*", "settings": {"horizon": 0}}]}, "rule for 'a.'.*horizon"),
        (serve, {"redis_url": "redis://127.0.0.1:1"}, "choose one"),
        (run_worker, {}, "--redis-url"),
    ],
)
def test_an_unsafe_or_wrong_set_up_does_not_start(tmp_path, monkeypatch, start, options, remedy):
    monkeypatch.setattr("cldssm_service.server.configure_logging", lambda level: None)
    with pytest.raises(StartupError, match=remedy):
        start(ServerConfig(data_dir=tmp_path, **options))


def test_the_variable_that_kubernetes_sets_for_a_service_is_not_the_port(monkeypatch):
    monkeypatch.setenv("CLDSSM_PORT", "tcp://10.96.0.17:80")
    assert (ServerConfig().port, ServerConfig(port=9000).port) == (8000, 9000)
