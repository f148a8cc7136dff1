import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import find
from trimtab.report.page import render

expect.set_options(timeout=60_000)


# Playwright keeps an event loop running, which must be gone before another module's async tests start.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a blocked resource or a dialog."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def show(page, tmp_path):
    """Opens a report as a file. The browser may ask for nothing else."""
    path, requests = tmp_path / "report.html", []
    page.on("request", lambda request: requests.append(request.url.partition("#")[0]))

    def show(contents, view=""):
        path.write_bytes(render(contents))
        page.goto(f"{path.as_uri()}#{view}")

    yield show
    assert set(requests) == {path.as_uri()}
