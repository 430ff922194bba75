"""The overview of all streams."""

import re
from datetime import UTC, datetime
from math import sin

from playwright.sync_api import expect

from tests.support.api import START, Api, checked, hourly


def test_the_streams_that_need_attention_lead_among_many(visit, api):
    now = int((datetime.now(UTC) - START).total_seconds() // 3600)
    quiet = [{"stream": f"{api.name} meter {n:03}", "observations": [1, 2, 3]} for n in range(147)]
    checked(api.http.post("/batch/ingest", json={"requests": quiet}))
    alarming, stale, poor = (Api(api.http, f"{api.name} {name}") for name in ("pump", "old", "timer"))
    alarming.ingest([*hourly(now - 300, now), *hourly(now, now + 1, load=500)])
    stale.ingest(hourly(0, 5))
    # One jagged day, repeated so closely that seasonal naive makes next to no error.
    poor.ingest([row | {"load": sin((n % 24) ** 2) + 1e-7 * sin(n**2)} for n, row in enumerate(hourly(now - 140, now))])

    page = visit()
    names = page.locator("#fleet tbody a")
    page.get_by_role("searchbox").fill(api.name.upper())
    expect(page.locator("#counts strong")).to_have_text(["150", "0", "1", "1", re.compile("[12]")])  # a spike may count
    assert names.all_text_contents()[:4] == [alarming.name, stale.name, poor.name, quiet[0]["stream"]]
    for first in (47, 97):
        page.get_by_role("link", name="Next page").click()
        expect(names.first).to_have_text(quiet[first]["stream"])
    expect(names.last).to_have_text(quiet[-1]["stream"])
    expect(page.get_by_role("link", name="Next page")).to_be_hidden()

    page.locator("#counts").get_by_role("link", name="Stale").click()
    expect(names).to_have_text([stale.name])
    page.locator("#all-incidents").get_by_role("link", name=alarming.name).press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(alarming.name)
    page.go_back()
    expect(names).to_have_text([stale.name])
