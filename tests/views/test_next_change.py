"""The dashboard's box for the next change, with a scripted agent."""

import pytest
from playwright.sync_api import expect

from tests.pipeline.test_auto import SHOUT, SHOUTS
from tests.pipeline.test_changes import NO_FINDINGS, changes
from tests.support.dashboards import has_status, serving
from tests.support.pipeline_rules import CONFIG, REQUIREMENT, auto_rules


@pytest.mark.browser
def test_the_dashboard_takes_the_next_change(folder, script, page):
    agent = script.agent(changes(SHOUT, {"AC-2.2": SHOUTS}, AC_2_2="<b>Loud</b>"), NO_FINDINGS, *auto_rules())
    folder.write(CONFIG)
    assert folder.boss("run", REQUIREMENT, "--quick", "--skip-deploy", "--agent", agent).code == 0
    with serving(folder) as address:
        page.goto(address)
        page.get_by_role("link", name="greetings").click()
        page.locator("#change").fill("README.md")
        page.get_by_role("button", name="Make the change").click()
        expect(page.locator(".handover")).to_contain_text("<b>Loud</b>")
        has_status(page, "completed")
    assert "# Your task\n\nREADME.md" in script.calls[5]["prompt"]
