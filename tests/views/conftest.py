import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=180_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails its test on a script error, on a breach of the content policy, and on a request to elsewhere."""
    faults = []
    with browser.new_page() as page:
        page.set_default_timeout(180_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: (faults.append(route), route.abort())
        )
        yield page
    assert faults == []
