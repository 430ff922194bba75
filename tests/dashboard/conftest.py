import shutil
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import Api

PATIENCE = 60_000  # milliseconds; only a failing test waits for so long
FLAGS = ["--disable-gpu", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other event loop can."""
    chromium = shutil.which("chromium")
    assert chromium, "the dashboard's tests need chromium on the PATH; `make tools` installs it"
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
        yield browser


@pytest.fixture
def visit(browser, server_url):
    """Opens the dashboard, and fails the test on a script's error or on a request to another server."""
    faults = []

    def open_page(stream=None, url=server_url, address=None, **options):
        page = pages.enter_context(browser.new_context(timezone_id="America/New_York", **options)).new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(f"{url}/") or faults.append(request.url))
        page.goto(f"{url}/#{urlencode(({'stream': stream} if stream else {}) | (address or {}))}")
        return page

    with ExitStack() as pages:
        yield open_page
    assert not faults


@pytest.fixture
def api(http, stream):
    return Api(http, stream)
