"""What /ingest takes, and what it answers."""

import gzip
import json

import pytest

from tests.support.api import Api, at, checked, hourly

CSV = {"Content-Type": "text/csv"}


def counts(answer):
    return {key: answer[key] for key in ("accepted", "updated", "duplicate", "late", "rejected") if answer[key]}


def test_the_first_ingest_creates_the_stream_and_says_what_it_chose(api):
    answer = api.ingest(hourly(0, 3, spare=None, heat=2), controls=["heat"], task="winter")
    assert (answer["created"]["targets"], answer["created"]["controls"]) == (["load", "spare"], ["heat"])
    assert (answer["stream"], answer["task"], answer["closed"]) == (api.name, "winter", None)
    assert api.ingest(hourly(3, 4))["created"] is None
    state = api.describe()
    assert (state["rows"], state["raw_rows"], state["step"]) == (4, 4, "PT1H")
    assert (state["first_time"], state["last_time"]) == (at(0), at(3))
    assert state["open_task"] == {"name": "winter", "rows": 4}


@pytest.mark.parametrize(("rows", "targets"), [([1.5, 1.7], ["value"]), ([[1, 2], [3, 4]], ["x0", "x1"])])
def test_a_bare_array_is_the_observations(api, rows, targets):
    assert api.call("POST", "/ingest", rows)["created"]["targets"] == targets
    assert api.forecast(horizon=2)["time"] == [2, 3]


def test_a_first_request_may_use_other_names(http, stream):
    body = {"stream": stream, "task_id": 7, "observations": [{"ds": "2024-01-01", "y": 1}]}
    answer = checked(
        http.post("/ingest", content=gzip.compress(json.dumps(body).encode()), headers={"Content-Encoding": "gzip"})
    )
    assert (answer["stream"], answer["task"], answer["created"]["targets"]) == (stream, "7", ["y"])


def test_an_unknown_key_is_refused_with_an_example_that_works(api):
    for detail in (api.ingest([1], 422, tsak="a")["detail"], api.call("POST", "/ingest", [1], 422, tsak="a")["detail"]):
        assert "unknown key 'tsak'" in detail
    api.describe(404)
    assert api.call("POST", "/ingest", json.loads(detail[detail.index("{") :]))["accepted"] == 1
    assert "disagree" in api.ingest([1], 422, stream="another")["detail"]


def test_a_faulty_row_does_not_sink_its_batch(api):
    body = '[{"v": 1}, {"v": NaN}, {"v": Infinity}, {"v": 1e400}, {"v": "many"}, {"v": "12.5"}]'
    answer = checked(api.http.post("/ingest", content=body, params={"stream": api.name}))
    assert counts(answer) == {"accepted": 3, "rejected": 3}
    assert [(error["row"], error["column"]) for error in answer["errors"]] == [(2, "v"), (3, "v"), (4, "v")]


def test_a_batch_of_nothing_but_rejected_rows_changes_nothing(api):
    assert "time" in api.ingest([{"time": "never", "load": 1}], 422)["detail"]
    api.describe(404)
    api.ingest(hourly(0, 10), task="a")
    before = api.describe()
    assert "did you mean 'load'" in api.ingest([{"time": at(10), "laod": 1}], 422, task="b", close=True)["detail"]
    assert api.describe() == before


def test_a_correction_replaces_only_its_non_null_values(api, twin):
    api.ingest(hourly(0, 20, heat=1))
    assert counts(api.ingest([{"time": at(19), "load": None, "heat": 2}])) == {"updated": 1}
    twin.ingest(hourly(0, 19, heat=1) + hourly(19, 20, heat=2))
    assert api.numbers() == twin.numbers()


def test_rows_of_a_closed_task_are_duplicates_or_late(api):
    api.learn(hourly(0, 5) + hourly(6, 20))
    answer = api.ingest(hourly(4, 6))
    assert counts(answer) == {"duplicate": 1, "late": 1}
    assert answer["errors"][0]["row"] == 1
    assert api.describe()["rows"] == 19


def test_a_key_makes_a_retry_harmless(api):
    first = api.ingest(list(range(10)), key="one", close=True)
    api.ingest([10], key="two")
    assert api.ingest(list(range(10)), key="one", close=True) == first
    assert "another request" in api.ingest([11], 422, key="two")["detail"]
    state = api.describe()
    assert (state["rows"], state["tasks_closed"], state["open_task"]["rows"]) == (11, 1, 1)
    api.delete()
    assert api.ingest([11], key="two")["accepted"] == 1


def test_a_spike_is_reported(api):
    api.ingest(hourly(0, 200))
    (anomaly,) = api.ingest([{"time": at(200), "load": 5000}])["anomalies"]
    assert (anomaly["time"], anomaly["target"], anomaly["value"]) == (at(200), "load", 5000)
    assert 5 < anomaly["expected"] < 15


def test_controls_that_the_stream_does_not_have_are_refused(api):
    api.ingest(hourly(0, 3, heat=1))
    assert "PUT /streams" in api.ingest(hourly(3, 4, heat=1), 409, controls=["heat"])["detail"]


def test_a_csv_body_gives_the_same_stream_as_json(api, twin):
    rows = hourly(0, 30, heat=1.5)
    lines = [f"{row['time']};{row['load']};{row['heat']}".replace(".", ",") for row in rows]
    text = "\r\n".join(["when;load;heat", *lines, f"{at(30)};broken;1"])
    query = {"stream": api.name, "task": "file", "control": "heat"}
    answer = checked(api.http.post("/ingest", content=text, headers=CSV, params=query))
    assert (counts(answer), answer["task"], answer["notes"]["time"]) == (
        {"accepted": 30, "rejected": 1},
        "file",
        ["when"],
    )
    assert answer["errors"][0]["row"] == 32
    twin.ingest(rows, controls=["heat"])
    assert api.numbers() == twin.numbers()
    other_zone = api.http.post("/ingest", content=text, headers=CSV, params=query | {"timezone": "Asia/Tokyo"})
    assert "timezone" in checked(other_zone, 409)["detail"]


def test_a_long_table_makes_a_stream_for_each_series(http, stream):
    text = "unique_id,ds,y\n" + "".join(f"{name},{at(hour)},{hour}\n" for name in "ab" for hour in range(5))
    results = checked(http.post("/ingest", content=text, headers=CSV, params={"stream": stream}))["results"]
    assert [(one["stream"], one["result"]["accepted"]) for one in results] == [(f"{stream}/a", 5), (f"{stream}/b", 5)]
    assert Api(http, f"{stream}/b").describe()["targets"] == ["y"]


def test_many_streams_in_one_call_succeed_or_fail_alone(api, twin, http):
    def call(verb, *requests, **options):
        results = checked(http.post(f"/batch/{verb}", json={"requests": requests}, **options))["results"]
        return [one["status"] for one in results], [one["result"] or one["detail"] for one in results]

    good, bad = {"stream": api.name}, {"stream": twin.name}
    batch = [good | {"observations": [1] * 6}, bad | {"observations": ["x"]}, good | {"observations": [2] * 6}]
    for _ in range(2):
        assert call("ingest", *batch, headers={"Idempotency-Key": "k"})[0] == [200, 422, 200]
    statuses, (job, _) = call("close", good, bad, params={"wait": 300})
    assert (statuses, job["status"], job["rows"]) == ([200, 404], "done", 12)
    statuses, (detail, answer) = call("forecast", bad, good | {"horizon": 24})
    assert (statuses, answer["forecast"]) == ([404, 200], api.forecast()["forecast"])
    assert "POST /ingest" in detail


def test_a_dry_run_answers_as_the_send_does_and_stores_nothing(api):
    def upload(rows, **query):
        text = "time,load,note\n" + "".join(f"{row['time']},{row['load']},{row.get('note', '')}\n" for row in rows)
        return checked(api.http.post("/ingest", content=text, headers=CSV, params={"stream": api.name} | query))

    assert upload(hourly(0, 10), dry_run=True, close=True)["created"]["targets"] == ["load"]
    api.describe(404)
    upload(hourly(0, 5) + hourly(6, 10), close=True, decimal=".")
    assert api.describe()["file_options"] == {"stream": api.name, "decimal": "."}
    rows = hourly(4, 12, note="any text")
    preview = upload(rows, dry_run=True)
    assert (counts(preview), api.describe()["rows"]) == ({"accepted": 2, "duplicate": 5, "late": 1}, 9)
    assert (preview["first_time"], preview["sample"]["time"][-2:]) == (at(4), [at(10), at(11)])
    assert preview == upload(rows)


def test_a_new_series_among_known_ones_gets_their_roles(http, stream):
    def upload(names, first, **query):
        rows = [f"{name},{at(hour)},{hour},{hour % 2}\n" for name in names for hour in range(first, first + 5)]
        text = "unique_id,ds,y,price\n" + "".join(rows)
        return checked(http.post("/ingest", content=text, headers=CSV, params={"stream": stream} | query))["results"]

    upload("b", 0, control="price", timezone="Europe/Berlin")
    new, known = (one["result"]["created"] for one in upload("ab", 5))
    assert (new["targets"], new["controls"], new["timezone"], known) == (["y"], ["price"], "Europe/Berlin", None)


def test_a_late_batch_closes_nothing(api):
    api.learn(hourly(10, 20))
    assert api.ingest(hourly(0, 10), close=True)["closed"] is None
