"""Remote write and the scrape of forecasts."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from cldssm_service.prometheus.labels import parts_of, series_name, shard_of
from tests.support.api import START, Api, checked, hourly
from tests.support.neighbours import DOCKER, Prometheus
from tests.support.processes import wait_until
from tests.support.remote_write import HEADERS, STALE, packed, series, write

HURRIED = {"X-Prometheus-Scrape-Timeout-Seconds": "1e-9"}


def minutes(values):
    return [(START.timestamp() + 60 * minute, value) for minute, value in enumerate(values)]


def noise(count):
    return np.random.default_rng(0).normal(50, 1, count).tolist()


def names(http):
    return [stream["name"] for stream in checked(http.get("/streams"))["streams"]]


def scrape(http, headers=None, **query):
    reply = http.get("/metrics/forecasts", params=query, headers=headers)
    assert reply.status_code == 200, reply.text
    return {family.name: family.samples for family in text_string_to_metric_families(reply.text)}


def outcomes(gauges):
    return {sample.labels["outcome"]: sample.value for sample in gauges["cldssm_scraped_streams"] if sample.value}


def test_a_series_is_a_stream_and_a_retry_adds_nothing(in_process):
    http = in_process(stream_rules=[{"match": "go_*", "ignore": True}]).http
    sent = [
        series("load", minutes([*noise(20), STALE]), job="node", instance='a"b\\', empty=""),
        series("requests_total", minutes(range(0, 2000, 100))),
        series("go_threads", minutes([1])),
        series("cldssm_forecast", minutes([1]), stream="load"),
        series("only_an_exemplar", []),
    ]
    write(http, *sent)
    write(http, *sent)
    write(http)
    assert names(http) == ['load{instance="a\\"b\\\\",job="node"}', "requests_total"]
    load, requests = (Api(http, name).describe() for name in names(http))
    assert (load["targets"], load["counters"], load["last_time"]) == (["value"], [], "2024-01-01T00:19:00Z")
    assert (requests["counters"], requests["rows"]) == (["value"], 20)


def test_the_status_tells_the_sender_whether_to_retry(in_process, monkeypatch):
    service, good = in_process(max_body_mb=1), series("good", minutes([1, 2]))
    http = service.http
    for body, headers, status in [
        (b"not snappy", {}, 400),
        (packed(good[:-3]), {}, 400),
        (packed(bytes(2**20 + 1)), {}, 413),
        (packed(*(series("m", [(0, 1)], n=str(n)) for n in range(10_001))), {}, 413),
        (packed(good), {"Content-Encoding": "zstd"}, 415),
        (packed(good), {"Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}, 415),
    ]:
        checked(http.post("/api/v1/write", content=body, headers=HEADERS | headers), status)
    with monkeypatch.context() as patch:
        patch.setattr("cldssm_service.store.sqlite.reserve.LEAST_FREE_BYTES", 2**60)
        write(http, good, status=503)
    assert names(http) == []
    refusal = write(http, series("", [(0, 1)]), series("m", [(0, 1)], ("a", "1"), a="2"), good, status=400)
    assert "2 series are invalid" in refusal.text
    assert names(http) == ["good"]


@given(st.dictionaries(st.sampled_from(["a", "b_1", "job"]), st.text('an\\"\n,={} é', max_size=6), max_size=4))
def test_a_name_gives_its_labels_back(labels):
    assert parts_of(series_name("a:metric", labels)) == ("a:metric", labels)


def test_gauges_carry_a_streams_own_labels_and_agree_with_its_forecast(in_process):
    http = in_process().http
    write(http, series("rpc", minutes([*noise(300), 500]), instance='a"\nb', quantile="0.99"))
    lines = (f"disk,mount-point=/my\\ disk used={used},free={100 - used} {at:.0f}" for at, used in minutes(noise(300)))
    http.post("/api/v2/write?precision=s", content="\n".join(lines)).raise_for_status()
    Api(http, "empty").put()
    gauges = scrape(http, lead="PT1H", above=52)
    assert outcomes(gauges) == {"fresh": 2, "unable": 1}
    disk, rpc = "disk,mount-point=/my\\ disk", names(http)[-1]
    assert [(sample.labels, sample.value) for sample in gauges["cldssm_incident_open"]] == [
        ({"stream": disk, "metric": "disk", "mount_point": "/my disk", "target": "used"}, 0),
        ({"stream": disk, "metric": "disk", "mount_point": "/my disk", "target": "free"}, 0),
        ({"stream": rpc, "metric": "rpc", "instance": 'a"\nb', "exported_quantile": "0.99", "target": "value"}, 1),
    ]
    assert [sample.value > 6 for sample in gauges["cldssm_anomaly_score"]] == [False, False, True]
    assert gauges["cldssm_forecast_origin_seconds"][0].value == START.timestamp() + 299 * 60
    used = Api(http, disk).call("GET", "/forecast", horizon=60, above=52)["forecast"]["used"]
    quantiles = {sample.labels["quantile"]: sample.value for sample in gauges["cldssm_forecast"][:3]}
    assert quantiles == pytest.approx({level: values[-1] for level, values in used["quantiles"].items()})
    reached = gauges["cldssm_reached_probability"][0]
    assert (reached.value, reached.labels["lead"], reached.labels["above"]) == (used["reached"][-1], "PT1H", "52")
    plain = scrape(http, match="rpc*", lead=1, quantiles="0.99")
    assert (len(plain["cldssm_forecast"]), plain["cldssm_reached_probability"]) == (1, [])


def test_a_scrape_that_runs_out_of_time_goes_on_where_the_last_one_ended(in_process, monkeypatch):
    monkeypatch.setattr("cldssm_service.prometheus.scrape.AT_ONCE", 2)
    http = in_process().http
    apis = [Api(http, name) for name in "abc"]
    for api in apis:
        api.ingest(hourly(0, 10))
    assert outcomes(scrape(http, HURRIED)) == {"fresh": 2, "waiting": 1}
    earlier = scrape(http, HURRIED)
    assert outcomes(earlier) == {"fresh": 2, "repeated": 1}
    apis[0].delete()
    apis[1].ingest(hourly(10, 11))
    origins = [
        [sample.value for sample in gauges["cldssm_forecast_origin_seconds"]] for gauges in (earlier, scrape(http))
    ]
    assert origins[1] == [origins[0][1] + 3600, origins[0][2]]


@contextmanager
def node_exporter(used):
    """Serves the size and the free room of disks. `used` gives their percentages, by mount point."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            for mount, percent in used(time.time()).items():
                for kind, value in (("size", 100), ("avail", 100 - percent)):
                    self.wfile.write(f'node_filesystem_{kind}_bytes{{mountpoint="{mount}"}} {value}\n'.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_real_prometheus_writes_scrapes_and_fires_for_the_filling_disk(server, http, tmp_path):
    """With the compose profile's files, in which each minute becomes a second."""

    def used(at):
        jitter = np.sin(at**2) / 50
        return {"/filling": min(40 + max(at - began + 120, 0) / 5, 94) + jitter, "/calm": 40 + jitter}

    def disks():
        return [name for name in names(http) if name.startswith("node:disk_used:percent")]

    def firing():
        found = prometheus.query('ALERTS{alertname="DiskWillFill", alertstate="firing"}')
        return [(alert["metric"]["mountpoint"], alert["metric"]["instance"]) for alert in found]

    began, config = time.time(), (DOCKER / "prometheus" / "prometheus.yml").read_text()
    (tmp_path / "rules.yml").write_text((DOCKER / "prometheus" / "rules.yml").read_text().replace("10m", "1s"))
    with node_exporter(used) as node:
        local = {"api:8000": server.url.removeprefix("http://"), "node-exporter:9100": node}
        for shipped, here in (local | {": 1m": ": 1s", ": 5s": ": 100ms", "PT6H": "PT6M"}).items():
            config = config.replace(shipped, here)
        hashmod = {"source_labels": ["instance"], "modulus": 10**9, "target_label": "shard", "action": "hashmod"}
        config = config.replace("job_name: cldssm\n", f"job_name: cldssm\n    metric_relabel_configs: [{hashmod}]\n")
        with Prometheus(tmp_path, config) as prometheus:
            wait_until(lambda: len(disks()) == 2, "Prometheus's write", 120)
            for name in disks():  # the past that Prometheus was not there for
                metric, labels = parts_of(name)
                first = datetime.fromisoformat(Api(http, name).describe()["first_time"]).timestamp()
                past = [(at, used(at)[labels["mountpoint"]]) for at in first - np.arange(600, 0, -1)]
                write(http, series(metric, past, **labels))
            wait_until(lambda: firing() == [("/filling", node)], "the alert", 120)
            assert f'node:disk_used:percent{{instance="{node}",job="node",mountpoint="/calm"}}' in disks()
            hashed = prometheus.query("cldssm_store_up")[0]["metric"]
            assert int(hashed["shard"]) == shard_of(f'm{{instance="{hashed["instance"]}"}}', 10**9)
            for panel in json.loads((DOCKER / "grafana-dashboard.json").read_text())["panels"]:
                for target in panel["targets"]:
                    assert prometheus.query(target["expr"].replace("$metric", metric).replace("$instance", ".*"))
    for name in disks():
        Api(http, name).delete()


def test_shards_divide_the_streams_by_instance(in_process):
    http, instances = in_process().http, [f"host{n}:9100" for n in range(12)]
    write(http, *(series(metric, minutes([1, 2, 3]), instance=one) for one in instances for metric in "ab"))
    shards = [scrape(http, lead=1, shard=shard, shards=3)["cldssm_incident_open"] for shard in range(3)]
    assert sorted(sample.labels["stream"] for shard in shards for sample in shard) == names(http)
    assert sum(len({sample.labels["instance"] for sample in shard}) for shard in shards) == len(instances)
    assert all(shards)
    checked(http.get("/metrics/forecasts?shard=3&shards=3"), 422)
