"""What a person does on the page, and what the chart then holds."""

import csv


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def traces(page, name, points):
    """The chart's traces by name, once it is on screen and the named one holds so many points."""
    drawn = "([name, points]) => !figure.hidden && chart.data?.find(t => t.name === name)?.y.length === points"
    page.wait_for_function(drawn, arg=[name, points])
    return {trace.get("name"): trace for trace in page.evaluate("() => chart.data")}


def saved_rows(page):
    with page.expect_download() as saving:
        press(page, "Save CSV")
    return list(csv.DictReader(saving.value.path().read_text().splitlines()))
