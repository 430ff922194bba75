import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cldssm import Forecaster
from cldssm_service.client import Client, IngestReport, ServiceError, UnavailableError, payloads


@pytest.fixture
def client(server_url):
    with Client(server_url) as client:
        yield client


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(payloads, "_BATCH_ROWS", 50)


def hourly(rows=200, start="2024-01-01", tz=None):
    random = np.random.default_rng(0)
    index = pd.date_range(start, periods=rows, freq="h", tz=tz)
    return pd.DataFrame({"load": 5 + random.random(rows), "heat": random.random(rows)}, index)


@contextmanager
def faulty_proxy(upstream, faults):
    """Passes requests on, after one fault each: "lost" drops the real answer, and a status is answered instead."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.path)
            body, fault = self.rfile.read(int(self.headers["Content-Length"])), faults.pop(0) if faults else None
            reply = httpx.Response(fault, json={"detail": "not now"}) if isinstance(fault, int) else None
            headers = {name: value for name, value in self.headers.items() if name == "Idempotency-Key"}
            reply = reply or httpx.post(
                upstream + self.path, content=body, headers=headers, trust_env=False, timeout=60
            )
            if fault != "lost":
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", seen
        finally:
            proxy.shutdown()


def test_a_frame_gives_the_librarys_forecast(client, stream, small_batches):
    frame, sizes = hourly(230, tz="Europe/Berlin"), []
    report = client.ingest(frame[:220], stream, controls=["heat"], progress=sizes.append)
    assert (report.accepted, report.created["targets"], sizes) == (220, ["load"], [50, 50, 50, 50, 20])
    forecaster = Forecaster(targets=["load"], controls=["heat"])
    forecaster.observe(frame[:220])
    forecast = client.forecast(stream, 10, level=[80], controls=frame[220:][["heat"]])
    expected = forecaster.forecast(10, level=[80], controls=frame[220:][["heat"]]).to_pandas()
    assert_frame_equal(forecast, expected, rtol=1e-5)
    assert forecast.attrs["controls"] == "given"


@pytest.mark.parametrize("shape", [lambda frame: frame, lambda frame: frame.reset_index(names="ts").to_dict("records")])
def test_shuffled_rows_are_not_made_late_by_a_close_between_batches(client, stream, small_batches, shape):
    client.put_stream(stream, ["load", "heat"], close_every="P3D", training={"steps": 1})
    frame = hourly().sample(frac=1, random_state=0)
    frame.iloc[77, 0], frame.iloc[78, 0] = np.inf, np.nan
    report = client.ingest(shape(frame), stream)
    assert (report.accepted, report.late, [error.row for error in report.errors]) == (199, 0, [77])
    assert client.wait(report.closed, stream).status == "done"


def test_local_times_newest_first_keep_the_repeated_hour(client, stream, small_batches):
    client.put_stream(stream, ["load", "heat"], timezone="Europe/Berlin")
    assert client.ingest(hourly(120, "2024-10-25", "Europe/Berlin").tz_localize(None)[::-1], stream).accepted == 120


def test_a_close_follows_the_last_batch(client, stream, small_batches):
    report = client.ingest(np.arange(120.0), stream, close=True)
    assert client.wait(report.closed, stream).rows == 120
    assert [job.number for job in client.jobs(stream)] == [client.close_task(stream).number]


def test_withdrawing_and_stored_controls(client, stream):
    frame = hourly(30)
    client.ingest(frame, stream, controls=["heat"])
    assert client.withdraw(stream, first=frame.index[20]) == 10
    assert client.store_controls(frame[20:][["heat"]], stream).accepted == 10
    assert client.forecast(stream, 10).attrs["controls"] == "given"


def test_a_lost_answer_counts_once_even_without_times(client, server_url, stream):
    with faulty_proxy(server_url, [503, "lost", 429]) as (url, seen), Client(url) as unlucky:
        assert unlucky.ingest([1.0, 2.0, 3.0], stream).accepted == 3
    assert (len(seen), client.stream(stream).rows) == (4, 3)


def test_what_could_happen_twice_is_not_sent_again(server_url, stream):
    with faulty_proxy(server_url, ["lost"]) as (url, seen), Client(url) as unlucky, pytest.raises(UnavailableError):
        unlucky.rollback(stream)
    assert len(seen) == 1


def test_retries_end(server_url):
    with faulty_proxy(server_url, [503] * 99) as (url, seen), Client(url, retry_seconds=0.2) as unlucky:
        with pytest.raises(UnavailableError, match="not now"):
            unlucky.ingest([1.0])
        assert len(seen) > 1


def test_a_refusal_carries_its_status_and_cause(client, stream):
    assert client.find_stream(stream) is None
    client.put_stream(stream, ["load"])
    with pytest.raises(ServiceError, match="not a number") as refusal:
        client.ingest([{"load": "oops"}], stream)
    assert refusal.value.status == 422


def test_the_api_key_comes_from_the_environment(start_server, monkeypatch):
    url = start_server(api_key="a-key-for-this-test", no_worker=True).url
    with Client(url) as stranger, pytest.raises(ServiceError) as refusal:
        stranger.streams()
    assert refusal.value.status == 401
    monkeypatch.setenv("CLDSSM_API_KEY", "a-key-for-this-test")
    with Client(url) as client:
        job = client.ingest(np.arange(20.0), close=True).closed
        with pytest.raises(TimeoutError, match="is a worker running"):
            client.wait(job, timeout=0)
        assert client.discard_task(job.number).discarded


def test_a_printed_answer_is_short():
    errors = [{"row": row, "column": "load", "cause": "not a number"} for row in range(1000)]
    shown = repr(IngestReport(stream="plant", errors=errors, warnings=["look"]))
    assert "errors=<1000 entries>, warnings=['look']" in shown


def test_a_question_gives_the_librarys_frame(client, stream):
    frame = hourly(tz="Europe/Berlin")
    settings = {"targets": list(frame), "timezone": "Europe/Berlin"}
    client.put_stream(stream, **settings)
    client.ingest(frame, stream)
    forecaster = Forecaster(**settings)
    forecaster.observe(frame)
    keys = {"start": pd.Timestamp("2024-01-11"), "aggregate": "mean", "every": "P1D", "below": 10, "samples": 2}
    keys |= {"explain": True, "times": "local", "quantiles": np.array([0.1], np.float32)}
    assert_frame_equal(client.forecast(stream, "P2D", **keys), forecaster.forecast("P2D", **keys).to_pandas())
    with pytest.raises(ServiceError, match="finite"):
        client.forecast(stream, above=np.nan)
    assert client.withdraw(stream, all=True) == len(frame)


def test_a_pattern_stands_for_many_streams_unless_it_is_a_name(client, stream):
    first, second, empty, match = (f"{stream}/{ending}" for ending in ("a", "[a]", "c", "*"))
    client.ingest([1.0] * 10, first)
    client.ingest([2.0] * 10, second)
    client.put_stream(empty, ["value"])
    with pytest.warns(UserWarning, match="at least one row"):
        frame = client.forecast(match, 2)
    assert frame.groupby("stream")["mean"].mean().to_dict() == pytest.approx({first: 1, second: 2}, rel=0.01)
    assert (list(frame)[:3], list(frame.attrs["failed"])) == (["stream", "time", "target"], [empty])
    assert client.forecast(second, 2).attrs["stream"] == second
    client.delete_stream(empty)
    assert {name: job.status for name, job in client.close_tasks(match).items()} == {first: "done", second: "done"}
    assert {name for name, _ in client.export_streams(match)} == set(client.delete_streams(match)) == {first, second}
    with pytest.raises(ServiceError, match="no stream matches"):
        client.forecast(match)


def test_one_rollback_undoes_a_whole_ingest_and_a_sibling_forecasts_at_once(client, stream, small_batches):
    client.put_stream(stream, list(hourly()), close_every="P2D")
    client.wait(client.ingest(hourly(), stream, close=True).closed, stream)
    assert client.put_stream(f"{stream}-new", like=stream).targets == list(hourly())
    assert client.forecast(f"{stream}-new", 2)["mean"].notna().all()
    assert len(client.jobs(stream)) > 2
    assert client.rollback(stream).rows == 0
    assert client.ingest(hourly(), stream).accepted == len(hourly())


def test_incidents_and_streams_come_in_pages(client, stream):
    values = np.random.default_rng(0).normal(size=1000)
    values[900] = 50
    for ending in "ab":
        client.ingest(values, f"{stream}/{ending}")
    found = client.anomalies(match=f"{stream}/*")
    assert {one.stream for one in found.incidents if one.time == 900} == {f"{stream}/a", f"{stream}/b"}
    assert not client.anomalies(match=f"{stream}/*", after=found.next).incidents
    page = client.stream_page(match=f"{stream}/*", limit=1)
    later = client.stream_page(match=f"{stream}/*", after=page.next)
    assert [one.name for one in page.streams + later.streams] == [f"{stream}/a", f"{stream}/b"]
