import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.web import ALERT
from tests.pipeline import Pipeline

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One pipeline for a file's tests that keep to sensors of their own. It knows slow and fast."""
    shared = Pipeline(tmp_path_factory.mktemp("dashboard"), trained=True, extra=ALERT)
    yield shared.start()
    shared.close()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It fails the test if a script throws, breaks the security policy or asks another site for anything."""
    faults, sites = [], set()
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: sites.add(request.url.split("/")[2]))
        yield page
    assert not faults
    assert len(sites) == 1
