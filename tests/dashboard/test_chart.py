"""What a stream's page shows."""

import re
from datetime import date, datetime, timedelta
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.dashboard.page import enter, press, saved_rows, traces
from tests.support.api import Api, at, hourly

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
HOUR = 3_600_000  # on the chart's axis


def place(time):
    return datetime.fromisoformat(time).timestamp() * 1000


def time_shown(page):
    return page.evaluate("() => chart.layout.xaxis.range")


def test_the_chart_and_the_figures_are_the_services(visit, api):
    api.put(targets=["load", "flat"], horizon=24, timezone="Asia/Tokyo")
    api.learn(hourly(0, 300, flat=7))
    rows = hourly(300, 400, flat=7)
    rows[50]["load"] = 500
    api.ingest(rows)
    page = visit(api.name)
    drawn, forecast = traces(page, "Observed", 100), api.forecast()["forecast"]["load"]
    assert drawn["Observed"]["y"] == [row["load"] for row in rows]
    assert drawn["Forecast"]["y"] == forecast["mean"]
    assert drawn["80%"]["y"] == forecast["quantiles"]["0.9"] + forecast["quantiles"]["0.1"][::-1]
    assert drawn["Incident"]["y"] == drawn["Anomaly"]["y"] == [500]
    assert page.evaluate("() => chart.layout.shapes[0].x0") == drawn["Fit"]["x"][-1] == place(at(299))
    band = api.describe()["performance"]["load"][0]
    expect(page.locator("#accuracy tbody tr").first).to_contain_text(f"{band['coverage']:.0%}")
    expect(page.locator("#tiles")).to_contain_text("against seasonal naive")
    heaviest = max(band["weights"], key=band["weights"].get)
    label = re.compile(f"{heaviest} {band['weights'][heaviest]:.0%}")
    expect(page.locator(".stack").first).to_have_attribute("aria-label", label)

    api.close()
    page.get_by_role("combobox", name="Target").select_option("flat")
    expect(page.locator("#tiles")).to_contain_text("Next flat7")
    expect(page.locator("#tiles")).to_contain_text("Version 2")
    expect(page.locator("#incidents")).to_contain_text("2024-01-15 23:00load500")  # another target's, and learned


@pytest.mark.parametrize(
    ("change", "clock"),
    [("2024-03-31T01:00:00Z", ["00:00", "01:00", "03:00"]), ("2024-10-27T01:00:00Z", ["01:00", "02:00", "02:00"])],
)
def test_time_moves_evenly_while_the_clock_changes(visit, api, change, clock):
    api.put(timezone="Europe/Berlin", horizon=2)
    first = round((place(change) - place(at(0))) / HOUR) - 12
    api.ingest(hourly(first, first + 24))
    page = visit(api.name, address={"range": f"{place(change) - 2.5 * HOUR:.0f}_{place(change) + 5 * HOUR:.0f}"})
    line = traces(page, "Observed", 24)["Observed"]
    assert {later - earlier for earlier, later in pairwise(line["x"])} == {HOUR}
    assert [text[:5] for text in page.locator(".xtick text").all_text_contents()[:3]] == clock


def test_a_saved_file_holds_the_chart_with_local_dates(visit, api):
    api.put(targets=["other", "=load"], timezone="Europe/Berlin", horizon=30)
    days = [str(date(2024, 3, 1) + timedelta(day)) for day in range(32)]
    api.ingest([{"time": day, "other": 1, "=load": n % 7} for n, day in enumerate(days[:29])])
    page = visit(api.name, address={"target": "=load"})
    enter(page, "Steps", "3")
    drawn = traces(page, "Forecast", 3)["Forecast"]
    page.context.set_offline(True)  # so the file cannot be another forecast
    saved = [(row["time"], row["target"], float(row["mean"])) for row in saved_rows(page)]
    assert saved == [(day, "'=load", mean) for day, mean in zip(days[29:], drawn["y"], strict=True)]


def test_a_spike_among_many_rows_is_drawn_at_its_height(visit, api):
    api.put(auto_close=False)
    rows = hourly(0, 30_000)
    rows[12_345]["load"] = 500
    api.ingest(rows)
    page = visit(api.name, address={"range": "all"})
    line = page.wait_for_function("() => chart.data?.find(t => t.name === 'Observed')").json_value()
    assert None not in line["y"]
    assert line["x"][line["y"].index(500)] == place(at(12_345))
    assert page.evaluate("() => chart.layout.yaxis.range[1]") > 500


def test_the_address_holds_the_view(visit, api):
    api.ingest(hourly(0, 100, flat=7))
    page = visit(api.name)
    traces(page, "Observed", 100)
    whole, box = time_shown(page), page.locator("#chart").bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 100, steps=3)
    page.mouse.up()
    expect(page.get_by_role("button", name="Recent")).to_have_attribute("aria-pressed", "false")
    zoomed = time_shown(page)
    assert whole[0] < zoomed[0] < zoomed[1] < whole[1]
    api.ingest(hourly(100, 110, flat=7))
    page.reload()
    traces(page, "Observed", 110)
    assert time_shown(page) == zoomed
    page.locator("#chart").press("ArrowRight")
    page.wait_for_function("first => chart.layout.xaxis.range[0] > first", arg=zoomed[0])
    enter(page, "Steps", "3")
    traces(page, "Forecast", 3)
    page.go_back()
    page.go_back()
    traces(page, "Forecast", 200)
    expect(page.get_by_label("Steps", exact=True)).to_have_value("200")
    assert time_shown(page) == zoomed

    page.context.set_offline(True)
    page.get_by_role("combobox", name="Target").select_option("flat")
    expect(page.locator("#tiles")).to_contain_text("Next flat–")
    expect(page.locator("#chart")).to_be_hidden()
    page.context.set_offline(False)
    assert set(traces(page, "Observed", 110)["Observed"]["y"]) == {7}


def test_totals_a_threshold_and_effects_are_the_services(visit, api):
    api.put(timezone="Europe/Berlin", horizon=48, controls=["<b>heat"])
    api.ingest([row | {"<b>heat": n % 5, "load": row["load"] + n % 5} for n, row in enumerate(hourly(0, 300))])
    page = visit(api.name)

    page.get_by_role("combobox", name="Show").select_option("Totals")
    days = api.forecast(horizon=48, aggregate="sum", every="P1D")
    assert traces(page, "Totals", 3)["Totals"]["y"] == days["forecast"]["load"]["mean"]
    expect(page.locator("#verdict")).to_contain_text("Total of 2024-01-14 00:00 to 2024-01-14 23:00, 24 steps")
    saved = [(row["time"], row["steps"]) for row in saved_rows(page)]
    assert saved[:2] == [("2024-01-13T13:00:00+01:00", "11"), ("2024-01-14T00:00:00+01:00", "24")]

    page.get_by_role("combobox", name="Show").select_option("Threshold")
    enter(page, "Threshold", "15")
    risk = api.forecast(horizon=48, above=15)["forecast"]["load"]
    drawn = traces(page, "Beyond it at that step", 48)
    assert drawn["Beyond it at that step"]["y"] == risk["probability"]
    assert drawn["Beyond it at least once by then"]["y"] == risk["reached"]
    enter(page, "Threshold", "1000")
    expect(page.locator("#verdict")).to_contain_text("load goes above 1,000 by 2024-01-15 12:00 is under 1%")

    page.get_by_role("combobox", name="Show").select_option("Effects")
    forecast = traces(page, "level", 48)["forecast"]["y"]
    parts = page.evaluate("() => chart.data.filter(t => t.name !== 'forecast').map(t => t.y)")
    assert [sum(step) for step in zip(*parts, strict=True)] == pytest.approx(forecast)
    assert "heat" not in page.evaluate("() => JSON.stringify([chart.data, chart.layout])")
    page.locator("#chart").hover(position={"x": 400, "y": 60})
    expect(page.locator("#readout")).to_contain_text("<b>heat: ")


def test_a_stream_with_no_rows_one_row_or_no_times(visit, api):
    api.put()
    page = visit(api.name, address={"search": api.name})
    expect(page.get_by_text("This stream has no rows yet.")).to_be_visible()
    api.ingest(hourly(0, 1))
    assert traces(page, "Observed", 1)["Observed"]["x"] == [0]
    untimed = Api(api.http, f"{api.name}-untimed")
    untimed.ingest([1, 2, None, 4])
    page.get_by_role("link", name=untimed.name).click()
    drawn = traces(page, "Observed", 4)
    assert (drawn["Observed"]["y"], drawn["Forecast"]["x"][0]) == ([1, 2, None, 4], 4)
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    page.go_back()
    expect(page.get_by_text("There is no stream")).to_be_visible()


@pytest.mark.parametrize("name", ["<img src=x> a:b{c} %{y} =1+1 &amp;#?[a]", "../" + "x" * 150])
def test_names_stay_text_and_fit_a_dark_phone(visit, api, name):
    odd = Api(api.http, f"{name}{api.name}")
    odd.ingest([{name: hour % 5} for hour in range(40)], task=name, close=True)
    page = visit(odd.name, address={"search": odd.name}, color_scheme="dark", **PHONE)
    expect(page.get_by_role("heading", level=1)).to_have_text(odd.name)
    for part in ("#tiles", "#target", "#jobs", "#streams [aria-current]"):
        expect(page.locator(part)).to_contain_text(name)
    assert name not in page.evaluate("() => JSON.stringify([chart.data, chart.layout])")
    assert page.evaluate("() => chart.data.find(t => t.name === 'Observed').line.color") == "#e6eaf0"
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    page.goto(page.url.replace("#stream=", "#unused="))
    expect(page.locator("#fleet")).to_contain_text(odd.name)
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
