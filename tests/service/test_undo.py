"""Rollback and discard, with a worker that runs only when the test says."""

from dataclasses import replace

import pytest

from cldssm import Forecaster
from cldssm_service.store.base import Change
from cldssm_service.streams.stored import Stored
from cldssm_service.worker import claims
from tests.support.api import Api, at, checked, hourly

CSV = {"Content-Type": "text/csv"}


@pytest.fixture
def service(in_process, monkeypatch):
    """A few training steps may or may not pass the check before publishing, and these tests count versions."""
    learn = Forecaster.learn
    monkeypatch.setattr(Forecaster, "learn", lambda *given: replace(learn(*given), published=True))
    return in_process()


@pytest.fixture
def api(service):
    return Api(service.http, "s")


def wrong(first, end):
    return [row | {"load": 1000 * row["load"]} for row in hourly(first, end)]


def learn(service, api, rows):
    api.ingest(rows)
    api.send("POST", "/tasks/close").raise_for_status()
    service.work_off(api.name)


def versions(api):
    return [version["version"] for version in api.describe()["versions"] if not version["undone"]]


def test_a_rolled_back_week_can_be_sent_again(service, api):
    twin = Api(service.http, "twin")
    for stream in (api, twin):
        learn(service, stream, hourly(0, 60))
    learn(service, api, wrong(60, 228))
    assert api.describe()["rollback"] == {"version": 1, "tasks": 1, "after": at(59), "last_time": at(227)}
    state = api.rollback()
    assert (state["model_version"], state["rows"], state["last_time"]) == (1, 60, at(59))
    assert (api.numbers(), api.job(2)["undone"]) == (twin.numbers(), True)
    for stream in (api, twin):
        learn(service, stream, hourly(60, 228))
    assert api.numbers() == twin.numbers()
    assert api.rollback()["model_version"] == 1


def test_rollbacks_lead_back_to_the_empty_model_and_forward_again(service, api):
    learn(service, api, hourly(0, 30))
    learn(service, api, hourly(30, 60))
    before = api.numbers()
    assert [api.rollback()["model_version"] for _ in range(2)] == [1, 0]
    assert (api.describe()["status"], api.describe()["rows"]) == ("warming_up", 0)
    assert "nothing to undo" in api.rollback(409)["detail"]
    assert api.ingest(hourly(0, 5))["accepted"] == 5
    assert "new rows" in api.rollback(409, version=2)["detail"]
    api.call("DELETE", "/rows", all=True)
    api.rollback(version=2)
    assert (api.numbers(), [job["undone"] for job in api.jobs()]) == (before, [False, False])
    assert "[0, 1, 2]" in api.rollback(404, version=3)["detail"]


@pytest.mark.parametrize("learned", [0, 1, 3, 8])
@pytest.mark.parametrize("batches", [1, 4])
def test_one_rollback_undoes_a_file_however_far_it_is_learned(service, api, learned, batches):
    api.put(close_every="P1D", lateness="PT2H")
    learn(service, api, hourly(0, 24))
    api.ingest(hourly(24, 34))
    before, bad = api.numbers(), wrong(34, 222)
    for start in range(0, len(bad), len(bad) // batches):
        api.ingest(bad[start : start + len(bad) // batches], upload="file" if batches > 1 else None)
    assert api.describe()["pending_tasks"] == 8
    for _ in range(learned):
        service.work("s")
    state = api.rollback()
    assert (state["rows"], state["pending_tasks"], state["model_version"], api.numbers()) == (34, 0, 1, before)
    assert api.ingest(hourly(24, 40))["accepted"] == 6


def test_rows_that_came_since_stay_and_the_hole_waits_to_be_filled(service, api):
    api.put(close_every="P1D", lateness="PT2H")
    learn(service, api, hourly(0, 24))
    api.ingest(wrong(24, 48), close=True)
    service.work_off("s")
    api.ingest(hourly(48, 72))
    assert api.rollback()["raw_rows"] == 24
    assert api.ingest(hourly(72, 78))["closed"] is None
    assert api.ingest(hourly(24, 48))["accepted"] == 24


def test_kept_versions_reach_ever_further_back(service, api):
    for task in range(16):
        learn(service, api, hourly(8 * task, 8 * task + 8))
    kept = versions(api)
    assert (len(kept), kept[2:]) == (5, [14, 15, 16])
    assert kept[0] <= 8
    assert [api.rollback()["model_version"] for _ in range(2)] == [15, 14]
    assert api.rollback(version=kept[0])["last_time"] == at(8 * kept[0] - 1)


def test_a_job_that_fails_is_retried_or_discarded_without_a_trace(service, api, monkeypatch):
    """The jobs fail because the state that they start from is damaged in the store."""
    monkeypatch.setattr(claims, "PAUSE_PER_FAILURE", 0)
    twin = Api(service.http, "twin")
    for stream in (api, twin):
        learn(service, stream, hourly(0, 30))

    def fail(rows):
        stored = service.run(Stored.read(service.store, "s"))
        key = stored.record.present.state
        state = service.run(stored.blob(key))
        number = api.ingest(rows, close=True)["closed"]["number"]
        for blob in (state[:-1], state):
            stamp = service.run(Stored.read(service.store, "s")).stamp
            assert service.run(service.store.commit("s", stamp, Change(put={key: blob})))
            service.work_off("s")
        assert (api.job(number)["status"], "damaged" in api.job(number)["error"]) == ("failed", True)
        return number

    api.call("DELETE", f"/tasks/{fail(wrong(30, 60))}")
    assert api.numbers() == twin.numbers()
    api.call("POST", f"/tasks/{fail(hourly(30, 60))}/retry", None, 202)
    service.work_off("s")
    learn(service, twin, hourly(30, 60))
    assert api.numbers() == twin.numbers()

    passed = fail(wrong(60, 90))
    for stream in (api, twin):
        learn(service, stream, hourly(90, 120))
    api.call("DELETE", f"/tasks/{passed}")
    assert (api.numbers(), api.describe()["rows"]) == (twin.numbers(), 90)


def test_a_table_without_times_counts_once_until_it_is_undone(api):
    def upload(values, **query):
        text = "load\n" + "\n".join(map(str, values))
        return checked(api.http.post("/ingest", content=text, headers=CSV, params={"stream": "s"} | query))

    values = [1.5, 3.5, 2.5] * 4
    assert upload(values, close=True)["accepted"] == 12
    assert (upload(values)["duplicate"], api.describe()["rows"]) == (12, 12)
    api.rollback()
    assert upload(values)["accepted"] == 12
    assert [upload([2.5] * 12)["accepted"] for _ in range(2)] == [12, 12]
