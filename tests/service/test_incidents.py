"""The feed of incidents."""

import pytest

from tests.support.api import SECONDS, Api, at, checked, hourly, send_lines, write_hourly


def feed(service, **query):
    return checked(service.http.get("/anomalies", params=query))


def raised(answer):
    return [(incident["stream"], incident["time"]) for incident in answer["incidents"]]


def with_spike(api, hour, end):
    api.ingest(hourly(0, hour) + hourly(hour, hour + 1, load=500) + hourly(hour + 1, end))


def test_an_event_is_one_incident_through_closes_restarts_and_moves(in_process):
    service = in_process()
    api = Api(service.http, "s")
    api.ingest(hourly(0, 300))
    start = feed(service)
    for hour in range(300, 303):
        api.ingest(hourly(hour, hour + 1, load=500 + hour))
    first = feed(service, after=start["next"])
    (incident,) = first["incidents"]
    assert [incident[key] for key in ("target", "time", "last_time", "value")] == ["load", at(300), at(302), 800]
    assert checked(service.http.get("/streams"))["streams"][0]["state"] == "alarming"
    api.ingest(hourly(303, 400), close=True)
    service.work_off("s")
    service.forget()
    assert (api.describe()["open_incidents"], feed(service, after=first["next"])["incidents"]) == (0, [])
    Api(service.http, "moved").import_(api.export())
    assert raised(feed(service)) == [("s", at(300)), ("moved", at(300))]
    api.rollback()
    api.rollback()
    assert raised(feed(service)) == [("moved", at(300))]


def test_the_feed_is_in_the_order_raised_and_can_be_narrowed(in_process):
    service = in_process()
    for name, hour in (("a,x", 320), ("b,x", 300), ("b,y", 310)):
        with_spike(Api(service.http, name), hour, 330)
    assert raised(feed(service)) == [("a,x", at(320)), ("b,x", at(300)), ("b,y", at(310))]
    assert raised(feed(service, match="*,x")) == [("a,x", at(320)), ("b,x", at(300))]
    assert raised(feed(service, stream="b,y")) == [("b,y", at(310))]
    assert raised(feed(service, newest=2)) == [("a,x", at(320)), ("b,y", at(310))]
    Api(service.http, "b,y").call("DELETE", "/rows", first=at(310))
    assert raised(feed(service, match="b*")) == [("b,x", at(300))]


@pytest.mark.parametrize("cached", [True, False])
def test_an_agents_spike_is_raised_whether_or_not_its_model_is_in_memory(in_process, cached):
    service = in_process()
    write_hourly(service, {"m": (0, 300)})
    if not cached:
        service.forget()
    send_lines(service, f"m load=500 {SECONDS + 3600 * 300}")
    service.settle()
    assert raised(feed(service)) == [("m", at(300))]
