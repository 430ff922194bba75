"""What the dashboard does."""

from playwright.sync_api import expect

from tests.support.api import Api, hourly

METER = "Export\n\nDatum;Last;Wärme;Notiz\n" + "".join(
    f"{day:02}.01.2024;{'kaputt' if day == 5 else f'{day},5'};{day % 3};ok\n" for day in range(1, 13)
)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose_file(page, name, text):
    press(page, "Upload a file")
    page.get_by_label("File", exact=True).set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})
    return page.get_by_role("dialog")


def test_close_a_task_and_roll_back(visit, api):
    api.learn(hourly(0, 200))
    api.ingest(hourly(200, 400))
    page = visit(api.name)
    dialog = page.get_by_role("dialog")
    expect(page.get_by_role("button", name="Roll back")).to_be_disabled()
    press(page, "Close task")
    press(dialog, "Close task")
    expect(page.locator("#tiles")).to_contain_text("Version 2")
    press(page, "Roll back")
    page.keyboard.press("Enter")  # the focus starts on Cancel
    expect(dialog).to_be_hidden()
    assert api.describe()["model_version"] == 2
    press(page, "Roll back")
    press(dialog, "Roll back")
    expect(page.locator("#tiles")).to_contain_text("Version 1")
    assert api.describe()["model_version"] == 1


def test_an_upload_is_shown_before_anything_is_stored(visit, api):
    page = visit("absent")
    dialog = choose_file(page, f"{api.name}.csv", METER)
    expect(dialog.get_by_role("alert")).to_contain_text("can be read day first or month first")
    expect(dialog.get_by_role("button", name="Send rows")).to_be_disabled()
    dialog.get_by_label("Order of dates").select_option("Day first")
    expect(dialog).to_contain_text("Datum (day first)")
    expect(dialog).to_contain_text("Line 8, column “Last”: 'kaputt' is not a number")
    press(dialog, "Leave all out")
    expect(dialog.get_by_role("alert")).to_have_text("Choose a column to forecast.")
    dialog.get_by_label("Last").select_option("target")
    dialog.get_by_label("Wärme").select_option("control")
    expect(dialog.locator(".facts")).to_contain_text("TargetsLastControlsWärmeNot usedNotiz")
    api.describe(404)
    press(dialog, "Send rows")
    expect(dialog).to_contain_text("11 rows accepted, 1 rejected. Task 1 is closed")
    press(dialog, "Done")
    expect(page.get_by_role("heading", level=1)).to_have_text(api.name)
    stream = api.describe()
    assert (stream["targets"], stream["controls"], stream["step"]) == (["Last"], ["Wärme"], "P1D")

    rows = "".join(f"{site},2024-01-{day:02},{day}\n" for site in ("a", "<b>") for day in range(1, 10))
    choose_file(page, f"{api.name}.csv", f"unique_id,ds,y\n{rows}")
    press(dialog, "Send rows")
    expect(dialog).to_contain_text("2 streams: 18 rows accepted")
    assert Api(api.http, f"{api.name}/<b>").describe()["rows"] == 9


def as_failed(route):
    """No request can make a task fail, so a queued one is shown as failed."""
    answer = route.fetch().json()
    failure = {"status": "failed", "error": "<b>out of memory"}
    route.fulfill(json={"tasks": [job | failure if job["status"] == "queued" else job for job in answer["tasks"]]})


def test_from_a_locked_and_empty_server_to_a_failed_task_and_an_outage(visit, start_server):
    server = start_server(api_key="secret", no_worker=True)
    page = visit(url=server.url)
    for key, answer in (("wrong", "The server refused that key."), ("secret", "No streams yet")):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()
    with server.client(headers={"Authorization": "Bearer secret"}) as http:
        assert http.post("/dashboard/preview", content=METER, headers={"Authorization": ""}).status_code == 401
        api = Api(http, "plant")
        api.ingest(hourly(0, 50), close=True)
        expect(page.locator("#jobs")).to_contain_text("Queued")
        page.route("**/tasks?*", as_failed)
        expect(page.locator("#jobs")).to_contain_text("<b>out of memory")
        press(page, "Retry task 1")
        expect(page.get_by_role("status")).to_have_text("Task 1 is queued again.")
        press(page, "Discard task 1")
        press(page.get_by_role("dialog"), "Discard")
        expect(page.locator("#jobs")).to_contain_text("Discarded")
        assert api.job(1)["discarded"]
    page.unroute_all(behavior="wait")

    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_role("heading", level=1)).to_have_text("plant")
    server.start()
    expect(page.locator("#connection")).to_have_text("Live")
    press(page, "Forget key")
    expect(page.get_by_label("API key")).to_be_visible()
