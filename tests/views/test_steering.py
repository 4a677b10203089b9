"""Real runs, watched and steered in real Chromium. Their agents and their model server are scripts."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.build_rules import story_rules
from tests.support.builds import GREET, INTENT
from tests.support.dashboards import has_status, serving
from tests.support.epics import QUICK, until
from tests.support.model_server.bench import bench

pytestmark = pytest.mark.browser


def test_a_build_is_answered_given_more_budget_and_priced(project, script, page, tmp_path, monkeypatch):
    """Each reply of the model is 1,000 tokens in and 50 out: $0.003. The reviewer names no price."""
    go, reviewer = tmp_path / "go", json.dumps(script.agent(*story_rules("*", GREET)))
    config = f"{QUICK}[agent.roles.reviewer]\nname = {reviewer}\n[budget.run]\ncalls = 1\n"
    project.commit({".boss/config.toml": config})
    asks = {"id": "plan", "answer": {"blocked": "In which language?"}}
    rules = story_rules("*", GREET, run=f"{until(go)}; echo $((6 * 7)) seen")
    with (
        bench("api:openai-chat:gpt-4o", tmp_path / "bench", monkeypatch) as model,
        serving(project) as address,
    ):
        assert project.boss("build", INTENT, "--agent", model.agent(asks, *rules)).code == 3
        page.goto(address)
        page.locator(".entry h2 a").click()
        expect(page.locator(".facts")).to_contain_text(re.compile(r"\$0\.0030.*1,000 in, 50 out", re.S))
        page.get_by_label("Your answer or advice").fill("In French.")
        page.get_by_role("button", name="Answer and try again").click()
        expect(page.locator("#heading")).to_contain_text("1 of 1 calls")

        project.commit({".boss/config.toml": config.replace("calls = 1", "calls = 9")})
        expect(page.locator("#policy .good", has_text="calls = 9")).to_be_visible()
        expect(page.get_by_role("button", name="Resume without the change")).to_be_visible()
        page.get_by_role("button", name="Resume with the change").click()
        page.locator("#working").get_by_role("link", name="implement").click()
        expect(page.locator("#document pre")).to_contain_text("6 * 7")
        assert "Made the change." not in page.locator("#document pre").inner_text()
        go.touch()
        expect(page.locator("#document pre")).to_contain_text("Made the change.")
        page.go_back()
        has_status(page, "completed")
        replies = len(model.requests)
        expect(page.locator(".facts")).to_contain_text(f"at least ${replies * 0.003:.2f}")
        expect(page.locator(".facts")).to_contain_text(f"1 of unknown cost, tokens {replies},000 in")
        expect(page.locator("#cost tr", has_text="reviewer")).to_contain_text("unknown")
        assert "In French." in json.dumps(model.requests[1])
    assert project.is_clean()
