"""Real runs, watched and steered in real Chromium. Their agents and their model server are scripts."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import pipeline_rules
from tests.support.build_rules import story_rules
from tests.support.builds import GREET, INTENT
from tests.support.dashboards import has_status, serving
from tests.support.epics import QUICK, Epics, story, until
from tests.support.model_server.bench import bench

pytestmark = pytest.mark.browser

NOTE_EACH_STATUS = """() => {
  window.statuses = new Set();
  const note = () => statuses.add(document.querySelector("#heading .badge").innerText.split(" ").pop());
  new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""


def prompts(script, pattern):
    return [call["prompt"] for call in script.calls if re.search(pattern, call["id"])]


def test_each_story_goes_on_as_soon_as_it_is_settled(project, script, page, tmp_path):
    epics, go = Epics(project, script), tmp_path / "go"
    epics.prepare(story("1", spec_checkpoint=True), story("2", spec_checkpoint=True), story("3"), story("4"))
    asks = {"id": "story-[34]/plan", "answer": {"blocked": "In which language?"}}
    waits = story_rules("*story-1/*", {"part_1.txt": "1"}, run=until(go))
    assert project.boss("epic", "epic", "--jobs", 2, "--agent", epics.agent(asks, *waits)).code == 4
    with serving(project) as address:
        page.goto(address)
        page.get_by_role("link", name="epic").click()
        first = page.locator(".need", has_text="The spec of story 1")
        first.get_by_role("textbox").fill("Keep it short.")
        first.get_by_role("link").click()
        expect(page.locator(".prose")).to_contain_text("Nobody is greeted.")
        assert "intent-contract" not in page.locator(".prose").inner_text()
        page.get_by_role("link", name="epic").click()
        expect(first.get_by_role("textbox")).to_have_value("Keep it short.")

        page.evaluate(NOTE_EACH_STATUS)
        first.get_by_role("button", name="Approve").click()
        expect(page.locator("#working")).to_contain_text(re.compile("Story 1: developer.*implement", re.S))
        expect(page.locator("#working")).to_contain_text("Left: 4 of 4 stories")
        assert "story 1 waits" not in str(page.locator("#heading, #needs, #stories").all_inner_texts())
        page.get_by_label("Your answer for story 3").fill("In French.")
        page.locator("#send-3").click()
        expect(page.locator("#stories tr", has_text="Part 3")).to_contain_text("done")  # while 1 is at work
        assert page.evaluate("[...statuses]") in (["running"], ["paused", "running"])
        expect(page.locator(".need")).to_have_count(2)

        stop, clock = page.locator("#stop").element_handle(), page.locator("#heading .meta").inner_text()
        page.locator("h1").select_text()
        expect(page.locator("#heading .meta")).not_to_have_text(clock, use_inner_text=True)
        assert page.evaluate("getSelection().toString()").strip() == "epic"
        stop.click()  # the very element from before the clock moved
        has_status(page, "interrupted")
        expect(page.locator(".calls tr", has_text=re.compile("story-1.*implement"))).to_contain_text(
            "stopped"
        )
        go.touch()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#stories tr", has_text="Part 1")).to_contain_text("done")
        has_status(page, "paused")
        expect(page.locator("#comments")).to_contain_text("Keep it short.")

        page.get_by_role("link", name="Part 3").click()
        expect(page.locator("#answers")).to_contain_text("In French.")
        page.get_by_role("link", name="Changes").click()
        expect(page.locator("#diff h3").first).to_be_in_viewport()
        expect(page.locator("#diff h3").first).to_have_text(re.compile(r"[0-9a-f]{7,} feat: Part 3"))
    assert "Keep it short." in prompts(script, "story-1.*implement")[0]
    assert "In French." in prompts(script, "story-3.*plan")[1]
    assert not prompts(script, "story-[24].*implement")


def test_a_role_is_answered_and_boss_says_when_it_runs_tests(project, script, page, tmp_path):
    waiting_test = f"import os\n\ndef test_waits():\n    os.system({until(tmp_path / 'never')!r})\n"
    files = pipeline_rules.GREETING | {"tests/test_waits.py": waiting_test}
    rules = [
        {"id": "plan-1/prd", "answer": {"blocked": "Who is it for?"}},
        *story_rules("*story-1/", files, proofs={"AC-1.1": pipeline_rules.PROOFS["AC-1.1"]}),
    ]
    assert pipeline_rules.run_pipeline(project, script, rules=rules).code == 3
    with serving(project) as address:
        page.goto(address.replace("/?", f"/feature/{pipeline_rules.FEATURE}?"))
        expect(page.locator("#heading")).to_contain_text("Who is it for?")
        page.get_by_label("Your answer or advice").fill("For my aunt.")
        page.get_by_role("button", name="Answer and try again").click()
        expect(page.locator("#working")).to_contain_text(re.compile(r"Story 1: Boss\s+running tests\s+\d"))
        expect(page.locator("#working")).to_contain_text("Left: 2 of 2 stories, then deployment")
        assert re.search(r"Now +Story 1: running tests, \d", project.boss("status").stdout)
        page.locator("#stories").get_by_role("link", name="Greet").click()
        expect(page.locator(".prose")).to_be_visible()  # its spec, which is still in its worktree
        page.go_back()
        page.get_by_role("button", name="Stop run").click()
        has_status(page, "interrupted")
        expect(page.locator("#working")).to_be_empty()
    assert "For my aunt." in script.calls[1]["prompt"]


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
        expect(page.locator("#working")).to_contain_text("implement")
        page.locator("#documents a").click()
        expect(page.locator(".prose")).to_contain_text("Nobody is greeted.")  # from the build's worktree
        page.go_back()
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
