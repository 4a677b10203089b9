"""`boss epic`, `status` and `report` on a team's sprint file or tickets, and revising later stories."""

import pytest

from tests.support.build_rules import story_rules, work_answer
from tests.support.builds import spec_text
from tests.support.epics import QUICK, statuses, story, until

SPRINT = "work/sprint-status.yaml"
TEXT = """development_status:
  epic-1: in-progress
  1-1-old: done
  1-2-fax: cancelled  # nobody has one
  2a-1-greet: {}  # first
  2a-2-part: {}
"""


def prepare(epics, files, *ids):
    epics.ids, epics.tested = ids, False
    epics.project.commit(files | {".boss/config.toml": QUICK})


@pytest.mark.slow
def test_a_sprint_is_built_through_a_block_and_its_statuses_go_back(epics):
    files = {SPRINT: TEXT.format("ready-for-dev", "backlog"), "work/2a-1-greet.md": "# Greet\n"}
    prepare(epics, files, "2a-1-greet", "2a-2-part")
    assert "boss epic" in epics.boss("build", SPRINT).stderr
    assert epics.boss("epic", SPRINT, "--dry-run", "--json").json["waves"] == [["2a-1-greet"], ["2a-2-part"]]
    for form in ("md", "json", "html"):
        assert "2a-2-part" in epics.boss("report", SPRINT, "--format", form).stdout
    assert epics.project.is_clean()

    agent = epics.agent({"id": "story-2a-2-part/plan", "answer": {"blocked": "intent gap: Which part?"}})
    assert epics.boss("epic", SPRINT, "--agent", agent).code == 3
    assert "work/2a-1-greet.md" in epics.prompt("story-2a-1-greet/plan")
    assert epics.project.read(SPRINT) == TEXT.format("done", "backlog")
    shown = statuses(epics.boss("status", SPRINT, "--json"))
    assert list(shown.values()) == ["done", "cancelled", "done", "blocked"]

    assert epics.boss("answer", SPRINT, "2a-2-part", "The second.").code == 0
    result = epics.boss("resume", SPRINT, "--json")
    assert result.code == 0, result.output
    assert "1-2-fax (cancelled)" in result.output
    assert (epics.project.read(SPRINT), epics.project.is_clean()) == (TEXT.format("done", "done"), True)
    assert "no story to build" in epics.boss("epic", SPRINT, "--agent", agent).stderr

    epics.project.commit({SPRINT: TEXT.format("backlog", "done")})
    again = epics.agent(*story_rules("*story-2a-1-greet/*", {"more.txt": "more"}))
    assert epics.boss("epic", SPRINT, "--agent", again).code == 0
    assert (epics.project.read("more.txt"), epics.project.read(SPRINT)) == (
        "more",
        TEXT.format("done", "done"),
    )


@pytest.mark.slow
def test_tickets_are_built_side_by_side_but_not_those_that_need_a_person(epics):
    entries = {"1": "", "2": "", "3": "hitl = true", "4": "after = [3]"}
    text = "".join(f'[[entry]]\nid = {n}\ntitle = "Part {n}"\n{more}\n' for n, more in entries.items())
    prepare(epics, {"epic-a/tickets.toml": text}, "1", "2")
    result = epics.boss("epic", "epic-a/tickets.toml", "--jobs", 2, "--agent", epics.agent(), "--json")
    assert result.code == 0, result.output
    shown = epics.boss("status", "epic-a/tickets.toml", "--json")
    assert statuses(shown) == {"1": "done", "2": "done", "3": "pending", "4": "pending"}
    assert (shown.json["status"], epics.project.read("epic-a/tickets.toml")) == ("in-progress", text)


@pytest.mark.slow
def test_a_discovery_revises_a_later_story_and_a_dropped_one_is_passed_over(epics):
    dropped = {"epic/stories/b-part.md": spec_text("dropped")}
    epics.prepare(story("a"), story("b"), story("c", "a"), files=dropped)
    assert "Part c" in epics.boss("report", "epic").stdout
    revision = {"story": "c", "change": "Read the table `parts`.", "reason": "There is no file."}
    work = work_answer(["a.txt"], discovery="Parts are kept in a table.")
    rules = [
        {"id": "story-a/implement", "write": {"a.txt": "a"}, "answer": work},
        {"id": "story-a/revise", "answer": {"revisions": [revision]}},
    ]
    result = epics.epic(rules=rules)
    assert statuses(result) == {"a": "done", "c": "done"}, result.output
    assert [task for task in epics.script.ids if "revis" in task] == ["story-a/revise"]
    assert all(text in epics.prompt("story-c/plan") for text in ("Add part c.", revision["change"]))
    assert revision["reason"] in epics.project.git("show", "HEAD:epic/stories/revisions/c.md")
    assert epics.record("b").status == "dropped"


@pytest.mark.slow
def test_a_story_can_land_while_a_revision_is_written(epics, tmp_path):
    epics.prepare(story("a"), story("b"), story("c", "a"))
    revising, landed = tmp_path / "revising", epics.project.root / "b.txt"
    rules = [
        {"id": "story-a/implement", "write": {"a.txt": "a"}, "answer": work_answer(discovery="No table.")},
        {
            "id": "story-a/revise",
            "run": f"touch {revising}; {until(landed)}",
            "answer": {"blocked": "Too big."},
        },
        {"id": "story-b/implement", "run": until(revising), "write": {"b.txt": "b"}, "answer": work_answer()},
    ]
    assert epics.epic("--jobs", 3, rules=rules).code == 0
    assert epics.project.read("b.txt") == "b"
    assert epics.warnings() == ["Story a reports: No table. Later stories were not revised: Too big."]
