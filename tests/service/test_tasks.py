"""Closing, settings, and the ways back, on a server with a worker."""

import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import START, Api, at, checked, hourly
from tests.support.processes import wait_until


def test_a_learned_task_leaves_a_model_and_none_of_its_rows(api, server):
    rows = hourly(0, 60)
    rows[10]["time"] = odd_time = int(START.timestamp()) + 36_007
    api.ingest(rows, task="winter")

    def on_disk():
        return any(struct.pack("<q", odd_time * 10**6) in path.read_bytes() for path in server.data_dir.iterdir())

    assert on_disk()
    assert api.forecast()["status"] == "warming_up"
    job, state = api.close(), api.describe()
    assert (job["number"], job["name"], job["rows"], job["status"], job["progress"]) == (1, "winter", 60, "done", 1)
    assert job["curves"]["loss"]
    assert (state["rows"], state["raw_rows"], state["open_task"]) == (60, 0, {"name": None, "rows": 0})
    assert state["status"] == api.forecast()["status"] == "ready"
    assert list(state["performance"]) == ["load"]
    assert api.close() == job == api.job(1)
    wait_until(lambda: not on_disk(), "the row to leave the disk", seconds=30)


def test_too_few_rows_are_carried_into_the_next_task(api):
    api.ingest(hourly(0, 3), task="a")
    assert api.close().items() >= {"name": "a", "rows": 3, "rows_needed": 5, "status": "deferred"}.items()
    answer = api.ingest(hourly(3, 8), task="b")
    assert (answer["closed"]["status"], answer["task"]) == ("deferred", "b")
    assert (api.close()["rows"], api.job(1)["name"]) == (8, "b")


def test_a_new_tag_closes_the_open_task_with_the_older_rows_of_its_batch(api):
    api.ingest(hourly(0, 4) + hourly(5, 10), task="a")
    api.ingest(hourly(10, 12))
    answer = api.ingest(hourly(4, 5) + hourly(12, 20), task="b", close=True)
    assert answer["closed"]["name"] == "b"
    assert [(job["name"], job["rows"], job["last_time"]) for job in api.jobs()] == [("a", 12, at(11)), ("b", 8, at(19))]


def test_a_retried_batch_that_closed_its_task_closes_no_later_one(api):
    api.ingest(hourly(0, 10), close=True)
    api.ingest(hourly(10, 20))
    assert api.ingest(hourly(0, 10), close=True)["closed"]["number"] == 1
    assert api.ingest(hourly(10, 12), close=True)["closed"]["last_time"] == at(19)


def test_two_closes_at_once_make_one_job(api):
    api.ingest(hourly(0, 20))
    with ThreadPoolExecutor(4) as pool:
        assert {job["number"] for job in pool.map(lambda _: api.close(), range(4))} == {1}


def test_a_client_that_only_ingests_gets_a_trained_model(api):
    closed = api.ingest(hourly(0, 1200))["closed"]
    assert api.job(closed["number"], wait=300)["status"] == "done"
    assert api.forecast()["status"] == "ready"
    assert 0 < api.describe()["raw_rows"] < 1200


def test_a_schedule_leaves_room_for_late_rows(api):
    api.put(close_every="P1D", lateness="PT6H")
    assert api.ingest(hourly(0, 20) + hourly(21, 29))["closed"] is None
    assert api.ingest(hourly(20, 21))["accepted"] == 1
    api.ingest(hourly(29, 60))
    assert [(job["rows"], job["last_time"]) for job in api.jobs()] == [(24, at(23)), (24, at(47))]


def test_settings_may_change_freely_only_until_the_first_close(api):
    api.ingest(hourly(0, 20, heat=1))
    assert api.put(200, controls=["heat"], step="PT1H")["rows"] == 20
    api.close()
    assert "targets" in api.put(409, targets=["other"], controls=["heat"])["detail"]
    before = api.numbers()
    assert api.put(200, controls=["heat"], auto_close=False)["auto_close"] is False
    assert api.numbers() == before
    assert "unknown key 'horizn'" in api.put(422, horizn=3)["detail"]


def test_withdrawn_rows_leave_no_trace(api, twin):
    for stream in (api, twin):
        stream.learn(hourly(0, 30))
        stream.ingest(hourly(30, 35))
    api.ingest(hourly(35, 40, load=1e6))
    api.call("DELETE", "/rows", None, 422)
    assert api.call("DELETE", "/rows", first=at(35))["withdrawn"] == 5
    assert api.numbers() == twin.numbers()
    assert api.call("DELETE", "/rows", all=True)["withdrawn"] == 5
    assert (api.describe()["rows"], api.describe()["raw_rows"]) == (40, 0)


@pytest.mark.parametrize("name", ["<img src=x>", "a:b{c}", "../x", "=1+1", "50%2F 100% ?#ü", "x/export"])
def test_a_name_stays_text(http, name):
    api = Api(http, name)
    api.ingest([{name: n} for n in range(10)], task=name)
    assert (api.close()["name"], api.describe()["name"], list(api.forecast()["forecast"])) == (name, name, [name])
    assert name in [stream["name"] for stream in checked(http.get("/streams"))["streams"]]
    assert name not in http.get("/metrics").text
    api.delete()
    api.describe(404)


@pytest.mark.parametrize("name", ["..", "a\nb", "x" * 1001])
def test_a_name_against_the_rule_is_refused(http, name):
    assert "000 characters" in Api(http, name).ingest([1], 422)["detail"]


def test_history_is_thinned_to_rows_that_include_its_extremes(api):
    api.learn(hourly(0, 30, idle=None))
    rows = hourly(30, 130)
    rows[37]["load"], rows[80]["load"] = 500, -500
    api.ingest(rows)
    past = checked(api.http.get(f"{api.path}/history", params={"points": 8, "target": "load"}))
    shown = dict(zip(past["rows"]["time"], past["rows"]["values"]["load"], strict=True))
    assert (past["boundaries"], len(shown), shown[at(67)], shown[at(110)]) == ([at(29)], 8, 500, -500)
    assert 0 < len(past["fit"]["time"]) <= 8
    assert set(checked(api.http.get(f"{api.path}/history?target=idle"))["rows"]["values"]["idle"]) == {None}


def test_the_horizon_may_change_at_any_time(api):
    api.learn(hourly(0, 30))
    api.learn(hourly(30, 60))
    api.put(200, horizon=400)
    assert len(api.forecast(horizon=None)["time"]) == 400
    assert api.rollback()["horizon"] == 400
    assert api.learn(hourly(30, 60))["rows"] == 30


def test_a_stream_like_another_forecasts_before_its_first_row(api, twin, http):
    api.put(timezone="Europe/Berlin")
    api.learn(hourly(0, 240))
    created = checked(http.put(twin.path, json={"like": api.name, "horizon": 12}), 201)
    assert [created[key] for key in ("targets", "timezone", "horizon", "rows")] == [["load"], "Europe/Berlin", 12, 0]
    start = twin.numbers()
    assert start[1]["load"]["mean"] == pytest.approx([row["load"] for row in hourly(240, 264)], abs=1.5)
    assert twin.learn(hourly(240, 260, load=50))["rows"] == 20
    twin.rollback()
    assert twin.numbers() == start
    assert (
        Api(http, f"{api.name}-third").ingest(hourly(240, 241), like=api.name)["created"]["timezone"] == "Europe/Berlin"
    )
    assert "no stream" in Api(http, "orphan").ingest([1], 404, like="nobody")["detail"]
