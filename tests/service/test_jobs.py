"""What happens around a job, with a worker that runs only when the test says."""

import asyncio

import pytest

from cldssm import Forecaster
from cldssm_service.worker import claims
from cldssm_service.worker.claims import Learned, LostClaimError, claim_next
from cldssm_service.worker.job import learn_next
from tests.support.api import Api, hourly


@pytest.fixture(params=["sqlite", "redis"])
def service(request, in_process):
    return in_process(
        kept_versions=2, redis_url=request.getfixturevalue("redis_url") if request.param == "redis" else None
    )


@pytest.fixture
def api(service):
    return Api(service.http, "s")


def fail_training(monkeypatch):
    def failing(*_):
        raise FloatingPointError("the loss is not finite")

    monkeypatch.setattr(Forecaster, "learn", failing)
    monkeypatch.setattr(claims, "PAUSE_PER_FAILURE", 0)


def claim(service, **options):
    return service.run(claim_next(service.store, "s", service.config.model_copy(update=options)))


def statuses(api):
    return [job["status"] for job in api.jobs()]


def test_a_job_that_keeps_failing_is_parked_and_can_be_retried(service, api, monkeypatch):
    api.ingest(hourly(0, 30), close=True)
    with monkeypatch.context() as patch:
        fail_training(patch)
        service.work_off("s")
    api.ingest(hourly(30, 60), close=True)
    service.work_off("s")
    assert statuses(api) == ["failed", "done"]
    assert "the loss is not finite" in api.job(1)["error"]
    assert [api.describe()[key] for key in ("rows", "raw_rows", "failed_tasks")] == [60, 30, 1]
    assert 'cldssm_tasks{status="failed"} 1.0' in api.http.get("/metrics").text
    api.call("POST", "/tasks/1/retry", None, 202)
    service.work_off("s")
    assert (statuses(api), api.job(1)["error"]) == (["done", "done"], None)
    assert [api.describe()[key] for key in ("rows", "raw_rows", "failed_tasks")] == [60, 0, 0]
    api.call("POST", "/tasks/1/retry", None, 409)


def test_a_job_that_kills_its_workers_is_parked_and_can_be_discarded(service, api):
    api.ingest(hourly(0, 30), close=True)
    for _ in range(claims.MAX_DEATHS):
        assert claim(service, lease_seconds=-1)
    service.work_off("s")
    assert (api.job(1)["status"], api.describe()["raw_rows"]) == ("failed", 30)
    assert "died" in api.job(1)["error"]
    assert api.call("DELETE", "/tasks/1")["discarded"]
    assert (api.describe()["rows"], api.describe()["raw_rows"]) == (0, 0)


def test_a_worker_that_wakes_after_its_job_was_taken_over_changes_nothing(service, api):
    api.ingest(hourly(0, 30), close=True)
    sleeper = claim(service, lease_seconds=-1)
    service.work_off("s")
    before = api.describe()
    with pytest.raises(LostClaimError):
        service.run(sleeper.finish(Learned(b"stale", published=True)))
    assert api.describe() == before


def test_a_stream_created_again_is_untouched_by_the_old_job(service, api):
    api.ingest(hourly(0, 30), close=True)
    old = claim(service)
    api.delete()
    api.ingest(hourly(100, 120), close=True)
    assert claim(service)
    assert claim(service) is None
    before = api.describe()
    with pytest.raises(LostClaimError):
        service.run(old.finish(Learned(b"stale", published=True)))
    assert api.describe() == before


def test_a_stopping_worker_gives_its_job_back(service, api):
    api.put(training={"steps": 20_000})
    api.ingest(hourly(0, 30), close=True)

    async def stop_while_training():
        stop = asyncio.Event()
        asyncio.get_running_loop().call_later(0.1, stop.set)
        await learn_next(service.store, "s", service.config, stop)

    service.run(stop_while_training())
    assert (api.job(1)["status"], api.job(1)["error"]) == ("queued", None)
    assert claim(service).job.deaths == 0


def test_rows_that_arrive_during_training_are_filtered_under_the_new_model(service, api):
    twin = Api(service.http, "twin")
    for stream in (api, twin):
        stream.ingest(hourly(0, 30), close=True)
    api.ingest(hourly(30, 40))
    assert api.forecast()["pending_tasks"] == 1
    assert service.work("s")
    assert service.work("twin")
    twin.ingest(hourly(30, 40))
    assert api.numbers() == twin.numbers()


def test_a_discarded_task_is_a_gap(service, api):
    twin = Api(service.http, "twin")
    for first in (0, 20, 40):
        api.ingest(hourly(first, first + 20), close=True)
    for first in (0, 40):
        twin.ingest(hourly(first, first + 20), close=True)
        service.work("twin")
    api.call("DELETE", "/tasks/2")
    service.work_off("s")
    assert api.numbers() == twin.numbers()
    assert "rollback" in api.call("DELETE", "/tasks/1", None, 409)["detail"]


def test_a_job_starts_again_if_the_settings_changed_under_it(service, api):
    api.ingest(hourly(0, 30), close=True)
    running = claim(service)
    api.put(200, strength=2)
    assert not service.run(running.finish(Learned(b"from the old settings", published=True)))
    service.work_off("s")
    assert (api.job(1)["status"], api.job(1)["attempts"]) == ("done", 2)


def test_a_rollback_ends_the_running_job(service, api):
    api.ingest(hourly(0, 30), close=True)
    running = claim(service)
    assert api.rollback()["rows"] == 0
    with pytest.raises(LostClaimError):
        service.run(running.finish(Learned(b"undone", published=True)))


def test_the_backlog_is_bounded_while_no_worker_runs(in_process):
    service = in_process(max_backlog_rows=40)
    api = Api(service.http, "s")
    for first in (0, 20):
        api.ingest(hourly(first, first + 20), close=True)
    refused = api.send("POST", "/ingest", hourly(40, 41))
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
    assert api.ingest(hourly(20, 40))["duplicate"] == 20
    service.work("s")
    assert api.ingest(hourly(40, 41))["accepted"] == 1
