"""What /forecast and /controls take, and what they answer."""

import csv
import io
import json

import pytest

from cldssm import Forecaster
from tests.support.api import Api, at, checked, hourly
from tests.support.processes import TINY_TRAINING


def heated(first, end):
    return [{"time": at(hour), "load": 2.0 * (hour**2 % 7), "heat": hour**2 % 7} for hour in range(first, end)]


def heat(first, end):
    return [{"time": row["time"], "heat": row["heat"]} for row in heated(first, end)]


@pytest.fixture(scope="module")
def ready(http):
    """A stream with a control and one learned task, which the tests leave as it is."""
    api = Api(http, "ready for forecasts")
    api.put(controls=["heat"], horizon=12)
    api.learn(heated(0, 100))
    api.ingest(heated(100, 110))
    return api


def test_the_service_gives_the_numbers_of_the_library(ready):
    forecaster = Forecaster(targets=["load"], controls=["heat"], horizon=12, **TINY_TRAINING)
    forecaster.observe(heated(0, 100))
    forecaster.consolidate()
    forecaster.observe(heated(100, 110))
    expected, answer = forecaster.forecast(12), ready.call("GET", "/forecast")
    assert answer["forecast"]["load"]["mean"] == pytest.approx(expected.mean[:, 0])
    assert answer["forecast"]["load"]["quantiles"]["0.9"] == pytest.approx(expected.quantiles[:, 0, 2])
    assert (answer["origin"], answer["time"]) == (at(109), [at(hour) for hour in range(110, 122)])
    assert (answer["status"], answer["component"], answer["controls"]) == ("ready", "blend", "estimated")


def test_controls_for_some_steps_leave_the_rest_estimated(ready):
    assert ready.forecast(horizon=50, controls=heat(110, 146))["controls"] == "partial"
    assert ready.forecast(horizon=36, controls=heat(110, 146))["controls"] == "given"


def test_controls_that_match_no_future_step_are_refused_with_the_expected_times(ready):
    detail = ready.forecast(422, horizon=5, controls=heat(0, 5))["detail"]
    assert at(110) in detail
    assert at(114) in detail


@pytest.mark.parametrize(
    ("key", "value", "limit"),
    [("horizon", 0, "1"), ("horizon", -1, "1"), ("horizon", 10**9, "10000"), ("quantiles", "nan", "finite")]
    + [("quantiles", value, limit) for value, limit in ((0, "than 0"), (1, "than 1"), (1.5, "than 1"))],
)
def test_a_value_out_of_range_is_refused_with_its_limit(ready, key, value, limit):
    for answer in (ready.call("GET", "/forecast", None, 422, **{key: value}), ready.forecast(422, **{key: value})):
        cause = answer["detail"].partition(". Example")[0]
        assert cause.startswith(key)
        assert limit in cause


def test_quantiles_are_keyed_as_they_were_asked(ready):
    def keys(**query):
        return list(ready.call("GET", "/forecast", **query)["forecast"]["load"]["quantiles"])

    assert keys(quantiles="0.025,0.5") == ["0.025", "0.5"]
    assert keys(level="80,95") == ["0.025", "0.1", "0.5", "0.9", "0.975"]


def test_a_context_leaves_the_live_state_untouched(ready):
    before = ready.numbers()
    answer = ready.forecast(context=heated(20, 40))
    assert (answer["origin"], answer["time"][0], answer["component"]) == (at(39), at(40), "dssm")
    assert ready.numbers() == before


def test_a_forecast_for_an_unknown_or_empty_stream_says_how_to_start(api):
    assert "POST /ingest" in api.forecast(404)["detail"]
    api.put()
    assert "send at least one row" in api.forecast(409)["detail"]


def test_a_first_try_with_curl_succeeds_at_all_three_calls(http, stream):
    form, query = {"Content-Type": "application/x-www-form-urlencoded"}, {"stream": stream}
    checked(http.post("/ingest", content=json.dumps(list(range(10))), headers=form, params=query))
    assert checked(http.post("/tasks/close", params=query), 202)["rows"] == 10
    assert len(checked(http.get("/forecast", params=query | {"horizon": 200}))["forecast"]["value"]["mean"]) == 200


def test_stored_controls_act_like_given_ones(api):
    api.ingest(heated(0, 60), controls=["heat"])
    given, blind = api.numbers(controls=heat(60, 84)), api.numbers()
    api.call("POST", "/controls", {"controls": [{"time": at(hour), "heat": 99} for hour in range(50, 70)]})
    api.call("POST", "/controls", {"controls": heat(60, 84)})
    answer = api.call("POST", "/controls", {"controls": [{"time": at(60), "heat": None}, {"time": "x", "heat": 1}]})
    assert (answer["accepted"], answer["rejected"], answer["stored"]) == (1, 1, 24)
    assert api.numbers() == given != blind
    assert "need times" in api.call("POST", "/controls", {"controls": [{"heat": 1}]}, 422)["detail"]


def test_csv_holds_the_same_numbers_and_no_formula(api):
    api.ingest([{"=1+1": -n, 'a,"b"': n} for n in range(10)])
    reply = api.send("GET", "/forecast", horizon=2, format="csv")
    header, *lines = csv.reader(io.StringIO(reply.text))
    assert header == ["time", "target", "mean", "q0.1", "q0.5", "q0.9"]
    assert [line[:2] for line in lines] == [["10", "'=1+1"], ["11", "'=1+1"], ["10", 'a,"b"'], ["11", 'a,"b"']]
    assert [float(line[2]) for line in lines[:2]] == api.forecast(horizon=2)["forecast"]["=1+1"]["mean"]


def test_an_answer_over_the_limit_is_refused(api):
    api.ingest([[0] * 10])
    levels = [n / 100 for n in range(1, 100)]
    assert "5,000,000" in api.forecast(422, horizon=10_000, quantiles=levels)["detail"]


def test_every_key_means_the_same_in_a_query_a_body_a_batch_and_csv(api, http):
    api.put(targets=["load", "idle", "other"], timezone="Asia/Kolkata")
    api.ingest(hourly(0, 100, other=1))
    keys = {"start": "2024-01-06", "horizon": "P2D", "target": ["load", "idle"], "times": "local", "explain": True}
    keys |= {"aggregate": "sum", "every": "P1D", "above": 240, "samples": 3}
    answer = api.call("GET", "/forecast", **keys)
    batch = checked(http.post("/batch/forecast", json={"requests": [{"stream": api.name} | keys]}))
    assert answer["forecast"] == api.forecast(**keys)["forecast"] == batch["results"][0]["result"]["forecast"]
    assert answer["time"] == ["2024-01-06T00:30:00+05:30", "2024-01-07T00:30:00+05:30"]
    assert (answer["steps"], list(answer["forecast"])) == ([24, 24], ["load", "idle"])
    load = answer["forecast"]["load"]
    assert load["mean"] == pytest.approx([240, 240], rel=0.05)
    assert [sum(parts) for parts in zip(*load["effects"].values(), strict=True)] == pytest.approx(load["mean"])
    first = next(csv.DictReader(io.StringIO(api.send("GET", "/forecast", format="csv", **keys).text)))
    assert (first["time"], first["steps"]) == (answer["time"][0], "24")
    shown = [float(first[column]) for column in ("reached", "effect_rest", "sample_3")]
    assert shown == [load["reached"][0], load["effects"]["rest"][0], load["samples"][2][0]]


def test_a_plain_answer_has_none_of_the_other_keys(ready):
    answer = ready.forecast()
    assert list(answer["forecast"]["load"]) == ["mean", "quantiles"]
    assert not {"steps", "timezone"} & set(answer)


def test_samples_count_towards_the_size_of_an_answer(ready):
    assert "5,000,000" in ready.forecast(422, horizon=1000, samples=10_000)["detail"]
    assert len(ready.forecast(horizon=1000, samples=10_000, aggregate="max")["forecast"]["load"]["samples"]) == 10_000


def test_the_network_alone_has_totals_and_effects_too(ready):
    steps = ready.forecast(component="dssm", explain=True)["forecast"]["load"]
    total = ready.forecast(component="dssm", aggregate="sum")["forecast"]["load"]
    assert total["mean"] == pytest.approx([sum(steps["mean"])])
    assert sum(steps["quantiles"]["0.1"]) < total["quantiles"]["0.1"][0] < total["mean"][0]
    assert {"level", "heat", "rest"} <= set(steps["effects"])
