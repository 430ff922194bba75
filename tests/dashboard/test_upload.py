"""The upload dialog."""

from playwright.sync_api import expect

from tests.dashboard.page import enter, press
from tests.support.api import Api


def meter(days, remark="1"):
    """A German export. The 5th has no number, and `Zähler` is a number except where it is the remark."""
    lines = [
        f"{day:02}.01.2024;{'kaputt' if day == 5 else f'{day},5'};{day % 3};{remark if day % 4 else day}\n"
        for day in days
    ]
    return "Export\n\nDatum;Last;Wärme;Zähler\n" + "".join(lines)


def choose_file(page, name, text):
    press(page, "Upload a file")
    page.get_by_label("File", exact=True).set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})
    return page.get_by_role("dialog")


def send(dialog, outcome):
    press(dialog, "Send rows")
    expect(dialog.get_by_role("button", name="Done")).to_be_visible()
    expect(dialog).to_contain_text(outcome)
    press(dialog, "Done")


def test_a_first_file_the_next_one_and_one_that_is_late(visit, api):
    page = visit("absent")
    dialog = choose_file(page, f"{api.name}.csv", meter(range(1, 11)))
    facts = dialog.locator(".facts")
    expect(dialog.get_by_role("alert")).to_contain_text("can be read day first or month first")
    expect(dialog.get_by_role("button", name="Send rows")).to_be_disabled()
    dialog.get_by_label("Order of dates").select_option("Day first")
    expect(dialog).to_contain_text("Line 8, column “Last”: 'kaputt' is not a number")
    press(dialog, "Leave all out")
    expect(dialog.get_by_role("alert")).to_have_text("Choose a column to forecast.")
    dialog.get_by_label("Last").select_option("target")
    dialog.get_by_label("Wärme").select_option("control")
    expect(facts).to_contain_text("TargetsLastControlsWärmeNot usedZähler")
    expect(facts).to_contain_text("9 accepted, 1 rejected")
    expect(facts).to_contain_text("2024-01-01 00:00 to 2024-01-10 00:00")
    expect(dialog.locator(".sample tbody tr").first.locator("td")).to_have_text(["2024-01-01 00:00", "1.5", "1"])
    api.describe(404)
    send(dialog, "9 accepted, 1 rejected. Task 1 is closed")
    expect(page.get_by_role("heading", level=1)).to_have_text(api.name)
    stream = api.describe()
    assert (stream["targets"], stream["controls"], stream["step"]) == (["Last"], ["Wärme"], "P1D")

    choose_file(page, "next week.csv", meter([11, 12], remark="getauscht"))  # these dates need the earlier option
    expect(facts).to_contain_text(f"Rows, if sent2 acceptedAdded to{api.name}")
    send(dialog, "2 accepted")
    assert api.describe()["last_time"] == "2024-01-12T00:00:00Z"

    choose_file(page, "other.csv", meter(range(6, 9)).replace(",5", ",7"))
    expect(dialog).to_contain_text("Sending this file would take no row.")
    expect(facts).to_contain_text("0 accepted, 3 late")
    send(dialog, "No row was taken: 0 accepted, 3 late.")
    assert "is closed" not in page.locator("#upload-result").text_content()


def test_a_bad_first_upload_can_be_undone_and_a_send_is_never_hidden(visit, api):
    page, held = visit("absent"), []
    dialog = choose_file(page, "any.csv", meter(range(13, 30)))
    enter(page, "Stream (a new name makes a new one)", api.name)
    expect(dialog.locator(".facts")).to_contain_text(f"New stream{api.name}")
    page.route(lambda url: "/ingest" in url, lambda route: held.append(route))
    press(dialog, "Send rows")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    held.pop().continue_()
    expect(dialog).to_contain_text("17 accepted. Task 1 is closed")
    press(dialog, "Done")
    press(page, "Roll back")
    press(dialog, "Roll back")
    expect(page.locator("#jobs")).to_contain_text("Rolled back")
    assert api.describe()["rows"] == 0


def test_a_new_series_in_a_long_file_gets_the_roles_of_the_known_ones(visit, api):
    def sales(sites, days):
        return "site,day,sold,price\n" + "".join(f"{s},2024-01-{d:02},{d},{d % 4}\n" for s in sites for d in days)

    query = {"stream": api.name, "series": "site", "control": "price"}
    api.http.post("/ingest", params=query, content=sales("ab", range(1, 10)), headers={"Content-Type": "text/csv"})
    page = visit(f"{api.name}/b")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{api.name}/b")
    dialog = choose_file(page, "sales.csv", sales(["<b>", "a", "b"], range(10, 20)))
    expect(dialog.locator(".facts")).to_contain_text(f"Added to{api.name}/a, {api.name}/bNew streams{api.name}/<b>")
    send(dialog, "3 streams: 30 accepted")
    added = Api(api.http, f"{api.name}/<b>").describe()
    assert (added["targets"], added["controls"]) == (["sold"], ["price"])
