"""The dashboard and the HTML report in real Chromium. The runs are real; their agent is a script."""

import contextlib
import re

import httpx
import pytest
from playwright.sync_api import expect

from boss.gates.results import Check, Gate, GateReport, Problem
from boss.state import checkpoints
from boss.state.checkpoints import Checkpoint
from boss.state.records import CriterionRecord, Outcome, StoryRecord, Usage
from tests.support import pipeline_rules
from tests.support.dashboards import has_status, serving
from tests.support.journals import URL, call, large_run, recorded_run

pytestmark = pytest.mark.browser

HOSTILE = (
    "\"'></title></textarea></svg><script>window.ran=1</script><img src=/x onerror=window.ran=1> {{7*7}} "
    "[a](javascript:window.ran=1) ![b](/x) `<iframe>`"
)
LOWEST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4))
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (e) => {
    if (e.matches("text")) return getComputedStyle(e.parentNode.querySelector("rect")).fill;
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body *:not(script, title)")]
    .filter((e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .map((e) => light(getComputedStyle(e)[e.matches("text") ? "fill" : "color"]) / light(behind(e)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def test_a_run_is_followed_from_its_plan_to_its_url(project, script, page, tmp_path):
    go = tmp_path / "go"
    rules = pipeline_rules.pipeline_rules()
    implementing = next(rule for rule in rules if "story-1/implement" in rule["id"])
    agent = script.agent(implementing | {"run": f"until [ -e {go} ]; do sleep 0.2; done"}, *rules)
    project.commit(pipeline_rules.CONFIG)
    with serving(project) as address:
        page.goto(address)
        expect(page.get_by_text("Nothing has run here yet")).to_be_visible()
        assert project.boss("run", pipeline_rules.REQUIREMENT, "--roles", "full", "--agent", agent).code == 4
        page.get_by_role("link", name=pipeline_rules.FEATURE).click()
        page.locator("#needs").get_by_role("link", name="prd.md").click()
        expect(page.locator(".prose")).to_contain_text("The gist of prd.md.")
        page.go_back()

        page.get_by_label("say what should change").fill("Greet in French too")
        page.get_by_role("button", name="Send back").click()
        expect(page.locator("#timeline")).to_contain_text("plan-2/prd")
        has_status(page, "paused")
        assert "Greet in French too" in next(c["prompt"] for c in script.calls if c["id"] == "plan-2/prd")
        page.get_by_role("button", name="Approve").press("Enter")
        expect(page.locator("#working")).to_contain_text("story-1/implement")

        page.get_by_role("button", name="Stop run").click()
        has_status(page, "interrupted")
        go.touch()
        page.get_by_role("button", name="Resume").click()
        has_status(page, "completed")
        assert httpx.get(page.locator(".address a").inner_text(), trust_env=False).text == "Hello, world!"
        page.locator("#stories").get_by_role("link", name="Greet").click()
        expect(page.locator(".diff .good", has_text="def greet(name):")).to_be_visible()
        page.get_by_role("link", name="story-1/implement").first.click()
        expect(page.locator("#document pre")).to_contain_text("Made the change.")

    report = tmp_path / "report.html"
    assert project.boss("report", pipeline_rules.FEATURE, "--output", report).code == 0
    page.goto("about:blank")  # the dashboard's page keeps asking for updates while it is open
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert page.get_by_alt_text("The app's first page").evaluate("image => image.naturalWidth") == 500
    expect(page.locator("#criteria")).to_contain_text(
        re.compile("US-1.*AC-1.1.*test_greets_by_name", re.DOTALL)
    )
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert project.is_clean()


def test_an_update_keeps_what_is_being_typed_and_a_closed_dashboard_is_noticed(folder, page):
    run_dir = recorded_run(folder.root, outcome=Outcome("paused", 4))
    with contextlib.closing(run_dir.journal()) as journal, serving(folder) as address:
        checkpoints.reach(journal, Checkpoint("plan", "The plan", []))
        assert page.goto(address.partition("?")[0]).status == 403
        page.goto(address.replace("/?", "/feature/notes?"))
        for _ in range(2):  # past the link home
            page.keyboard.press("Tab")
        page.keyboard.type("Half a tho")
        checkpoints.reach(journal, Checkpoint("tasks", "The tasks", []))
        expect(page.get_by_text("The tasks waits")).to_be_visible()
        page.keyboard.type("ught")
        expect(page.locator("#comment-plan")).to_have_value("Half a thought")
    expect(page.get_by_role("status")).to_contain_text("does not answer")
    with serving(folder, "--port", str(httpx.URL(address).port)):
        expect(page.get_by_role("status")).to_contain_text("Open the new address")


def test_a_phone_shows_a_short_headline_and_the_open_bugs_first(folder, page):
    requirement = "A web app in which friends " + "split the bills of a trip, and " * 9 + "settle up. More."
    folder.write({".boss/notes/qa-report.md": "---\nbugs:\n- title: Totals are off by a cent\n---\n"})
    calls = [call("prd", agent="replay:/demo", usage=Usage())]
    recorded_run(folder.root, title=requirement, agent="replay:/demo", calls=calls)
    page.set_viewport_size({"width": 390, "height": 844})
    with serving(folder) as address:
        page.goto(address)
        expect(page.get_by_role("link", name=URL)).to_be_visible()
        expect(page.locator(".entry")).to_contain_text("tests 2 passed")
        page.get_by_role("link", name="notes").click()
        expect(page.locator("h1")).to_have_text(
            "A web app in which friends split the bills of a trip, and split the…"
        )
        assert "unknown" not in page.locator("main").inner_text()  # recorded answers cost nothing
        expect(page.get_by_role("link", name="1 open")).to_be_in_viewport()
        page.get_by_role("link", name="1 open").click()
        expect(page.locator("#findings").get_by_text("off by a cent")).to_be_in_viewport()
        page.get_by_text("The whole request").click()
        expect(page.get_by_text("settle up. More.")).to_be_visible()


@pytest.fixture
def hostile_pages(project, page, tmp_path):
    """The address of every kind of page, for a run with hostile text wherever text can be."""
    commit = project.commit({".boss/notes/prd.md": f"# {HOSTILE}\n\n{HOSTILE}\n\n| a |\n|:-:|\n| b |\n"})
    project.write({".boss/notes/qa-report.md": f"---\nbugs:\n- title: |\n    {HOSTILE}\n---\n"})
    project.write({".boss/notes/.meta/call.log": HOSTILE})
    statuses = ("done", "running", "held", "pending")
    run_dir = recorded_run(
        project.root,
        title=HOSTILE,
        outcome=Outcome("completed", 0, HOSTILE, HOSTILE, "javascript:window.ran=1"),
        stories=[
            StoryRecord(HOSTILE, HOSTILE, "blocked", [], ".boss/notes/prd.md", HOSTILE, [commit]),
            *(StoryRecord(status, "W" * 300, status, [HOSTILE]) for status in statuses),
        ],
        calls=[call(HOSTILE, HOSTILE, transcript="call.log")],
        gates=GateReport([Gate(HOSTILE, [Check(HOSTILE, "failed", HOSTILE, [Problem(HOSTILE, HOSTILE)])])]),
        criteria=[CriterionRecord(HOSTILE, HOSTILE, [HOSTILE], [HOSTILE], requirement=HOSTILE)],
        events=[("warning", HOSTILE, HOSTILE)],
    )
    with contextlib.closing(run_dir.journal()) as journal:
        checkpoints.reach(journal, Checkpoint(HOSTILE, HOSTILE, [".boss/notes/prd.md"]))
    project.boss("report", "--output", tmp_path / "report.html")
    with serving(project) as address:
        run = address.replace("/?", "/feature/notes?")
        page.goto(run)
        links = [
            page.locator(f"#{part} a").first.evaluate("a => a.href")
            for part in ("needs", "stories", "timeline")
        ]
        yield [address, run, *links, (tmp_path / "report.html").as_uri()]


def test_hostile_text_is_shown_and_inert(page, hostile_pages):
    for address in hostile_pages:
        page.goto(address)
        assert "<script>window.ran=1</script>" in page.locator("main").inner_text()
        assert "{{7*7}}" in page.locator("main").inner_text()
        assert page.locator("main :is(script, img, iframe, [onerror], a[href^=javascript])").count() == 0
        assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_is_legible_and_fits_a_phone(page, hostile_pages, scheme):
    page.emulate_media(color_scheme=scheme)
    for address in hostile_pages:
        page.goto(address)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5, address
        red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        assert (red < 128) == (scheme == "dark")
        for width in (320, 800, 1280):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (address, width)


def test_at_500_stories_and_100000_events_what_matters_is_still_on_top(folder, page, tmp_path):
    report = tmp_path / "report.html"
    large_run(folder.root, 500)
    folder.boss("report", "--output", report)
    assert report.stat().st_size < 2_000_000
    with serving(folder) as address:
        for each in (report.as_uri(), address.replace("/?", "/feature/notes?")):
            page.goto(each)
            expect(page.locator("#needs")).to_be_in_viewport()
            expect(page.locator("#stories tbody tr").first).to_contain_text("blocked")
            assert page.evaluate("document.documentElement.scrollHeight") < 7000
            page.locator("#show-stories").click()
            expect(page.locator("#stories tbody tr:visible")).to_have_count(500)
