"""What the buttons on a stream's page do."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from playwright.sync_api import expect

from cldssm_service.worker.claims import claim_next
from tests.dashboard.page import press
from tests.support.api import Api, hourly
from tests.support.in_process import InProcess


def test_close_a_task_and_roll_back_to_the_empty_model(visit, api):
    api.learn(hourly(0, 200))
    api.ingest(hourly(200, 400))
    page = visit(api.name)
    dialog = page.get_by_role("dialog")
    press(page, "Close task")
    press(dialog, "Close task")
    expect(page.locator("#tiles")).to_contain_text("Version 2")
    press(page, "Roll back")
    ways = [
        "Before the last upload or close: undo 1 task, with the rows after 2024-01-09 07:00",
        re.compile(r"Version 1: rows to 2024-01-09 07:00, learned \d{4}-\d\d-\d\d \d\d:\d\d$"),
        "The empty model",
    ]
    expect(dialog.get_by_role("option")).to_have_text(ways)
    page.keyboard.press("Enter")  # the focus starts on Cancel
    expect(dialog).to_be_hidden()
    assert api.describe()["model_version"] == 2
    press(page, "Roll back")
    press(dialog, "Roll back")
    expect(page.locator("#jobs .badge")).to_have_text(["Rolled back", "Learned"])
    assert api.describe()["model_version"] == 1
    press(page, "Roll back")
    dialog.get_by_label("Go back to").select_option("The empty model")
    press(dialog, "Roll back")
    expect(page.get_by_role("status")).to_have_text("The model is empty again.")
    assert api.ingest(hourly(0, 400))["accepted"] == 400


def fail_next_task(server, name):
    """Workers claim it and never report, until it counts as failed. In a thread, since Playwright has the loop."""

    def abandon():
        with closing(InProcess(data_dir=server.data_dir)) as other:
            while other.run(claim_next(other.store, name, other.config.model_copy(update={"lease_seconds": -1}))):
                pass

    with ThreadPoolExecutor() as pool:
        pool.submit(abandon).result()


def test_from_a_locked_and_empty_server_to_a_failed_task_and_an_outage(visit, start_server):
    server = start_server(api_key="secret", no_worker=True)
    page = visit(url=server.url)
    for key, answer in (("wrong", "The server refused that key."), ("secret", "No streams yet")):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()
    with server.client(headers={"Authorization": "Bearer secret"}) as http:
        api = Api(http, "plant")
        api.ingest(hourly(0, 50), close=True)
        Api(http, "healthy").ingest([1, 2, 3])
        fail_next_task(server, "plant")
        page.get_by_role("link", name="Failed 1").click()
        expect(page.locator("#fleet tbody a")).to_have_text(["plant"])
        page.get_by_role("link", name="plant").click()
        expect(page.locator("#jobs")).to_contain_text("died")
        press(page, "Retry task 1")
        expect(page.locator("#jobs")).to_contain_text("Queued")
        fail_next_task(server, "plant")
        press(page, "Discard task 1")
        press(page.get_by_role("dialog"), "Discard")
        expect(page.locator("#jobs")).to_contain_text("Discarded")
        assert api.job(1)["discarded"]

    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_role("heading", level=1)).to_have_text("plant")
    server.start()
    expect(page.locator("#connection")).to_have_text("Live")
    press(page, "Forget key")
    expect(page.get_by_label("API key")).to_be_visible()
