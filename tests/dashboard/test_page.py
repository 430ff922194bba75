"""What the dashboard shows."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import Api, hourly

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


def traces(page, observed):
    """The chart's traces by name, once it holds so many observed rows."""
    page.wait_for_function("n => chart.data?.find(t => t.name === 'Observed').y.length === n", arg=observed)
    return {trace["name"]: trace for trace in page.evaluate("() => chart.data")}


def time_shown(page):
    return page.evaluate("() => chart.layout.xaxis.range")


def test_the_chart_and_the_figures_are_the_services(visit, api):
    api.put(targets=["load", "flat"], horizon=24, timezone="Asia/Tokyo")
    api.learn(hourly(0, 300, flat=7))
    rows = hourly(300, 400, flat=7)
    rows[50]["load"] = 500
    api.ingest(rows)
    page = visit(api.name)
    drawn, forecast = traces(page, 100), api.forecast()["forecast"]["load"]
    assert drawn["Observed"]["y"] == [row["load"] for row in rows]
    assert drawn["Forecast"]["y"] == forecast["mean"]
    assert drawn["80%"]["y"] == forecast["quantiles"]["0.9"] + forecast["quantiles"]["0.1"][::-1]
    assert drawn["Anomaly"]["y"] == [500]
    boundary = page.evaluate("() => chart.layout.shapes[0].x0")
    assert boundary == drawn["Fit"]["x"][-1] == "2024-01-13T20:00:00.000"  # hour 299 on the stream's clock
    expect(page.locator("#anomalies td").first).to_have_text("2024-01-15 23:00")
    band = api.describe()["performance"]["load"][0]
    expect(page.locator("#accuracy tbody tr").first).to_contain_text(f"{band['coverage']:.0%}")
    heaviest = max(band["weights"], key=band["weights"].get)
    label = re.compile(f"{heaviest} {band['weights'][heaviest]:.0%}")
    expect(page.locator(".stack").first).to_have_attribute("aria-label", label)

    page.get_by_role("combobox", name="Target").select_option("flat")
    expect(page.locator("#tiles")).to_contain_text("Next flat7")
    page.get_by_label("Steps").fill("3")
    page.keyboard.press("Enter")
    page.wait_for_function("() => chart.data.find(t => t.name === 'Forecast').y.length === 3")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save CSV").click()
    assert len(saving.value.path().read_text().splitlines()) == 1 + 2 * 3


def test_new_rows_appear_and_the_zoom_stays(visit, api):
    api.ingest(hourly(0, 100))
    page = visit(api.name)
    traces(page, 100)
    whole, box = time_shown(page), page.locator("#chart").bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 100, steps=3)
    page.mouse.up()
    expect(page.get_by_role("button", name="Recent")).to_have_attribute("aria-pressed", "false")
    zoomed = time_shown(page)
    assert whole[0] < zoomed[0] < zoomed[1] < whole[1]
    api.ingest(hourly(100, 110))
    traces(page, 110)
    assert time_shown(page) == zoomed
    page.locator("#chart").press("ArrowRight")
    assert time_shown(page)[0] > zoomed[0]
    page.locator("#chart").press("Escape")
    assert time_shown(page)[1] > whole[1]


def test_a_stream_with_no_rows_one_row_or_no_times(visit, api):
    api.put()
    page = visit(api.name)
    expect(page.get_by_text("This stream has no rows yet.")).to_be_visible()
    api.ingest(hourly(0, 1))
    assert traces(page, 1)["Observed"]["x"] == [0]
    untimed = Api(api.http, f"{api.name}-untimed")
    untimed.ingest([1, 2, None, 4])
    page.get_by_role("link", name=untimed.name).click()
    drawn = traces(page, 4)
    assert (drawn["Observed"]["y"], drawn["Forecast"]["x"][0]) == ([1, 2, None, 4], 4)
    untimed.delete()
    expect(page.get_by_text("There is no stream")).to_be_visible()


@pytest.mark.parametrize("name", ["<img src=x> a:b{c} %{y} =1+1 &amp;#?", "../" + "x" * 150])
def test_names_stay_text_and_fit_a_dark_phone(visit, api, name):
    odd = Api(api.http, f"{name}{api.name}")
    odd.ingest([{name: hour % 5} for hour in range(40)], task=name, close=True)
    page = visit(odd.name, color_scheme="dark", **PHONE)
    expect(page.get_by_role("heading", level=1)).to_have_text(odd.name)
    for part in ("#tiles", "#target", "#jobs", "#streams [aria-current]"):
        expect(page.locator(part)).to_contain_text(name)
    assert name not in page.evaluate("() => JSON.stringify([chart.data, chart.layout])")
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    assert page.evaluate("() => chart.data.find(t => t.name === 'Observed').line.color") == "#e6eaf0"


def test_a_thousand_streams_by_keyboard(visit, api):
    api.ingest([1, 2, 3])
    outline = next(one for one in api.http.get("/streams").json()["streams"] if one["name"] == api.name)
    streams = [outline | {"name": f"meter {number}"} for number in range(999)] + [outline]
    page = visit("absent", routes={"**/streams?": lambda route: route.fulfill(json={"streams": streams})})
    expect(page.get_by_role("navigation")).to_contain_text("900 more")
    page.get_by_role("searchbox").fill("METER 99")
    expect(page.locator("#stream-count")).to_have_text("18 of 1,000")
    page.get_by_role("searchbox").fill(api.name)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(api.name)
    expect(page.get_by_role("link", name=api.name)).to_be_focused()
