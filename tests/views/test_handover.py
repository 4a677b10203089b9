"""What the owner is asked at the plan and told at the end, in each view."""

import contextlib
import json

import pytest
from playwright.sync_api import expect
from rich.cells import cell_len
from rich.console import Console

from boss.state import budget, checkpoints, handover
from boss.state.budget import Amounts, Budget
from boss.state.checkpoints import Checkpoint, Outline, Question
from boss.state.handover import Handover
from boss.state.records import Outcome
from boss.views import outline, report, report_page
from tests.support.dashboards import serving
from tests.support.journals import recorded_run

TOLD = {
    "first_steps": ["打开 /setup，创建管理员", "Run `notes import` [b]once[/b]"],
    "assumptions": ["Prices are in <b>euros</b>"],
    "left_out": ["# Payments"],
    "open_bugs": ["Long names overflow (low)"],
    "changed": [],
}
QUESTIONS = [
    Question("Who may <sign up>?", "Anyone", ["Anyone", '"Invited"']),
    Question("哪种货币？", "人民币"),
]
PLAN = Checkpoint("plan", "The plan", [], questions=QUESTIONS, outline=Outline(["Notes"], ["Sharing"]))
BUDGET = Budget(Amounts(7, 25, 4.5), Amounts(20, 90, 15))


def finished(root, **more):
    run_dir = recorded_run(root, **more)
    with contextlib.closing(run_dir.journal()) as journal:
        handover.save(journal, Handover(**TOLD))
        handover.screenshots_folder(journal).mkdir()
        (handover.screenshots_folder(journal) / "首页.png").write_bytes(b"png")
        (handover.screenshots_folder(journal) / "link.png").symlink_to(run_dir.meta / ".gitignore")
    return run_dir


def paused(root):
    run_dir = recorded_run(root, outcome=Outcome("paused", 4), agent="host")
    with contextlib.closing(run_dir.journal()) as journal:
        checkpoints.reach(journal, PLAN)
        budget.save(journal, BUDGET)
    return run_dir


def test_every_view_ends_with_the_handover_as_text(folder):
    run_dir = finished(folder.root, agent="host")
    for command in ("status", "resume", "next"):
        assert folder.boss(command, "--json").json["handover"] == TOLD
        assert (
            "  To start  1. 打开 /setup，创建管理员\n"
            "            2. Run `notes import` [b]once[/b]\n"
            "  Assumed   - Prices are in <b>euros</b>\n"
            "  Left out  - # Payments\n"
            "  Open bugs - Long names overflow (low)\n"
            '  Change it boss run "WHAT TO CHANGE"\n'
        ) in folder.boss(command).stdout
    assert json.loads(report.as_json(run_dir))["handover"] == TOLD
    markdown, page = report.markdown(run_dir), report_page.html(run_dir)
    assert "## First steps\n\n1. 打开 /setup，创建管理员\n2. Run `notes import` \\[b\\]once" in markdown
    assert "## Left out\n\n- \\# Payments\n" in markdown
    assert "<li>Prices are in &lt;b&gt;euros&lt;/b&gt;</li>" in page
    assert page.count("<img") == 1
    assert '<img src="data:image/png;base64,cG5n" alt="Screenshot: 首页">' in page


def test_an_earlier_attempts_handover_is_not_shown_for_a_run_that_failed(folder):
    run_dir = finished(folder.root, outcome=Outcome("failed", 1, "No."))
    assert json.loads(report.as_json(run_dir))["handover"] == {key: [] for key in TOLD}
    assert "<img" not in report_page.html(run_dir)
    assert "WHAT TO CHANGE" not in report.markdown(run_dir)


def test_the_host_is_given_the_plan_and_its_questions(folder):
    paused(folder.root)
    assert (
        "  Builds    - Notes\n"
        "  Left out  - Sharing\n"
        "  Questions 1. Who may <sign up>? [Anyone]\n"
        "            2. 哪种货币？ [人民币]\n"
        "  Expected  about 7 calls, 25 min of agent time, $4.50\n"
    ) in folder.boss("next").stdout
    waiting = folder.boss("next", "--json").json["checkpoint"]
    assert waiting["questions"][0]["choices"] == ["Anyone", '"Invited"']
    assert waiting["expected"] == {"calls": 7, "minutes": 25, "usd": 4.5}


def test_a_long_plan_is_cut_to_the_screen_but_its_questions_are_not():
    plan = Outline([f"第 {n} 项：记录每位顾客的欠款与还款" for n in range(20)], ["No payments by card"] * 9)
    questions = [Question(f"Is this question {n}?", "Yes") for n in range(5)]
    lines = [line.plain for line in outline.draw(Console(width=80), plan, questions, BUDGET, height=18)]
    assert len(lines) <= 18
    assert max(map(cell_len, lines)) <= 80
    assert sum("[Yes]" in line for line in lines) == 5
    assert "第 0 项" in lines[0]
    assert "more, which `boss status` lists" in " ".join(" ".join(lines).split())


@pytest.mark.parametrize(
    ("answer", "said"), [("Yes", "such as"), ("1=", "such as"), ("3=Yes", "There is no question 3")]
)
def test_a_bad_answer_approves_nothing(folder, answer, said):
    run_dir = paused(folder.root)
    result = folder.boss("resume", "--answer", answer)
    assert (result.code, said in result.stderr) == (2, True)
    with contextlib.closing(run_dir.journal()) as journal:
        assert checkpoints.waiting(journal) == [PLAN]


@pytest.mark.browser
def test_the_dashboard_asks_the_questions_and_takes_the_answers(folder, page):
    run_dir = paused(folder.root)
    with serving(folder) as address:
        page.goto(address.replace("/?", "/feature/notes?"))
        expect(page.locator(".outline")).to_contain_text("Sharing")
        page.get_by_label("Who may <sign up>? Default: Anyone").press("Enter")
        page.get_by_label("哪种货币").fill("港币")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#notice")).to_contain_text("Approved")
    with contextlib.closing(run_dir.journal()) as journal:
        assert [each.answer for each in checkpoints.every(journal)[0].questions] == ["Anyone", "港币"]
