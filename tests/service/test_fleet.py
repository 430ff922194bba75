"""Many streams, as agents write them."""

import time

import pytest

from cldssm_service.streams.live import Live
from cldssm_service.streams.stored import CHECKPOINT, Stored
from tests.support.api import SECONDS, Api, at, checked, hourly, send_lines, write_hourly


def listed(service, **query):
    return checked(service.http.get("/streams", params=query))


def names(answer):
    return [stream["name"] for stream in answer["streams"]]


@pytest.mark.parametrize("cache_mb", [1024, 1])
def test_rows_written_together_give_what_each_stream_would_alone(in_process, cache_mb):
    service, other = in_process(cache_mb=cache_mb), in_process()
    fleet, alone = [f"m,host={number}" for number in range(12)], Api(service.http, "alone")
    alone.ingest(hourly(0, 40))
    write_hourly(service, dict.fromkeys(fleet, (0, 30)))
    for hour in range(30, 40):
        write_hourly(other if hour % 4 == 0 else service, dict.fromkeys(fleet, (hour - (hour == 35), hour + 1)))
    service.settle()
    assert (len(service.streams.cache) < len(fleet)) == (cache_mb == 1)
    assert {stream["last_time"] for stream in listed(in_process())["streams"]} == {at(39)}
    assert all(Api(service.http, name).numbers() == alone.numbers() for name in fleet)


@pytest.mark.parametrize("cached", [True, False])
def test_closes_that_fall_due_are_made_in_the_background(in_process, cached):
    service = in_process(stream_rules=[{"match": "m*", "settings": {"close_every": "P1D", "lateness": "PT1H"}}])
    write_hourly(service, {"m": (0, 20)})
    if not cached:
        service.forget()
    write_hourly(service, {"m": (20, 26)})
    service.settle()
    assert [job["last_time"] for job in Api(service.http, "m").jobs()] == [at(23)]


def test_a_checkpoint_changes_no_forecast_and_goes_with_its_rows(in_process):
    service = in_process()
    api, twin = Api(service.http, "s"), Api(service.http, "twin")

    def checkpoint():
        stored = service.run(Stored.read(service.store, "s"))
        return service.run(service.store.blob("s", stored.stamp.id, CHECKPOINT))

    twin.ingest(hourly(0, 610))
    expected = twin.numbers()
    for first, end in ((0, 600), (600, 605), (605, 610)):
        api.ingest(hourly(first, end))
        service.forget()
    assert (api.numbers(), bool(checkpoint())) == (expected, True)
    api.ingest(hourly(300, 301, load=50))
    twin.ingest(hourly(300, 301, load=50))
    expected = twin.numbers()
    service.forget()
    assert api.numbers() == expected
    api.call("DELETE", "/rows", first=at(100))
    assert checkpoint() is None


def test_a_full_backlog_costs_only_its_own_stream(in_process):
    service = in_process(max_backlog_rows=10)
    full = Api(service.http, "full")
    full.ingest(hourly(0, 10), close=True)
    write_hourly(service, {"a": (0, 1), "full": (10, 11), "z": (0, 1)})
    assert [Api(service.http, name).describe()["rows"] for name in ("a", "full", "z")] == [1, 10, 1]
    before = full.describe()
    assert "wait to be learned" in before["faults"]["recent"][0]
    write_hourly(service, {"full": (10, 11)}, status=429)
    assert full.describe() == before


def test_work_is_sized_by_the_steps_between_rows(in_process):
    service = in_process()
    api = Api(service.http, "s")
    api.ingest(hourly(0, 20))
    live = service.streams.cache.get("s")
    dense, sparse = ([{"time": at(20 + gap * n), "load": 1} for n in range(100)] for gap in (1, 250))
    work = [live.work_for(live.forecaster.review(live.forecaster.read(rows)).rows) for rows in (dense, sparse)]
    assert work == [pytest.approx(100, abs=100), pytest.approx(25_000, rel=0.01)]


def test_the_first_rule_that_matches_shapes_a_new_stream(in_process):
    rules = [
        {"match": "cpu,host=test*", "ignore": True},
        {"match": "cpu,*", "settings": {"targets": ["busy"], "horizon": 7}},
        {"match": "*", "settings": {"timezone": "Europe/Berlin"}},
    ]
    service = in_process(stream_rules=rules)
    Api(service.http, "cpu,host=test2").put(targets=["idle", "busy"])
    send_lines(
        service, "\n".join(f"{name} busy=1,idle=2" for name in ("cpu,host=test1", "cpu,host=test2", "cpu,host=a", "m"))
    )
    assert names(listed(service)) == ["cpu,host=a", "cpu,host=test2", "m"]
    chosen, declared, other = (Api(service.http, name).describe() for name in names(listed(service)))
    assert (chosen["targets"], chosen["horizon"], chosen["timezone"], chosen["faults"]["count"]) == (
        ["busy"],
        7,
        "UTC",
        0,
    )
    assert (declared["rows"], other["timezone"], other["targets"]) == (1, "Europe/Berlin", ["busy", "idle"])
    assert Api(service.http, "json").ingest([1])["created"]["timezone"] == "Europe/Berlin"
    assert "ignores" in Api(service.http, "cpu,host=test3").ingest([1], 409)["detail"]


def test_telegrafs_running_totals_are_forecast_through_a_restart_of_their_host(in_process):
    service = in_process()
    lines = [
        f"net,host=a bytes_recv={1000 * (minute % 90)}i,speed=100i {SECONDS + 60 * minute}" for minute in range(100)
    ]
    send_lines(service, "\n".join(lines))
    api = Api(service.http, "net,host=a")
    assert api.describe()["counters"] == ["bytes_recv"]
    assert api.forecast(horizon=10)["forecast"]["bytes_recv"]["mean"][-1] == pytest.approx(19_000, rel=0.05)


def test_the_list_leads_to_what_needs_attention_page_by_page(in_process):
    service, now = in_process(), int(time.time())
    send_lines(service, "\n".join(f"live,n={n} load=1 {now - 60 * ago}" for n in range(4) for ago in (2, 1, 0)))
    write_hourly(service, {"old": (0, 3)})
    service.settle()
    replica = in_process()
    first = listed(replica, sort="attention", limit=3)
    assert (names(first), first["total"], first["counts"]["stale"]) == (["old", "live,n=0", "live,n=1"], 5, 1)
    assert [first["streams"][0][key] for key in ("state", "last_time")] == ["stale", at(2)]
    second = listed(replica, sort="attention", limit=3, after=first["next"])
    assert (names(second), second["next"]) == (["live,n=2", "live,n=3"], None)
    assert names(listed(replica, match="*=[23]")) == names(second)
    assert names(listed(replica, concern="stale")) == ["old"]
    assert len(replica.streams.cache) == 0
    assert "`next`" in checked(replica.http.get("/streams?after=x"), 422)["detail"]


def test_a_cached_stream_holds_one_state_and_answers_as_one_that_holds_all(in_process, monkeypatch):
    service, replica = in_process(), in_process()

    def life(name):
        api, seen, weights = Api(service.http, name), [], []
        api.ingest(hourly(0, 60), close=True)
        service.work_off(name)
        second_in_its_hour = f"{name} load=4 {SECONDS + 3600 * 119 + 60}"
        for event in (
            lambda: api.ingest(hourly(60, 70)),
            lambda: api.ingest(hourly(55, 58) + hourly(58, 59, load=3) + hourly(70, 71)),
            lambda: checked(service.http.get(f"{api.path}/history")) | {"stream": None},
            lambda: api.ingest(hourly(65, 66, load=40)),
            lambda: write_hourly(service, {name: (71, 120)}),
            lambda: send_lines(service, second_in_its_hour).status_code,
            lambda: write_hourly(service, {name: (120, 170)}),
            lambda: Api(replica.http, name).ingest(hourly(100, 101, load=1)),
            lambda: write_hourly(service, {name: (170, 220)}),
            lambda: api.close(202, wait=0)["rows"],
            lambda: api.numbers(context=hourly(300, 330)),
            lambda: api.put(200, horizon=30)["state_bytes"],
            lambda: api.rollback()["rows"],
        ):
            answer = event()
            seen.append((answer | {"stream": None} if isinstance(answer, dict) else answer, api.numbers()))
            weights.append(service.streams.cache.get(name).weight)
        return seen, weights

    lean, weights = life("lean")
    monkeypatch.setattr(Live, "shed", lambda _: None)
    whole, whole_weights = life("whole")
    assert lean == whole
    assert (lean[1][0]["duplicate"], lean[1][0]["late"]) == (3, 1)
    light = [weight < 0.7 * whole_weights[0] for weight in weights]
    assert [place for place, is_light in enumerate(light) if not is_light] == [3, 5, 7]
