import shutil

import pytest

from tests.support.build_rules import story_rules
from tests.support.builds import finds, judges
from tests.support.epics import statuses, story

ASKS = {"id": "story-1/plan", "answer": {"blocked": "Which currency?"}}


@pytest.mark.slow
def test_a_blocked_story_holds_back_only_its_dependents_until_it_is_answered(epics):
    epics.prepare(story("1"), story("2", "1"), story("3", "2"), story("4"))
    result = epics.epic(rules=[ASKS])
    assert (result.code, statuses(result)) == (3, {"1": "blocked", "2": "held", "3": "held", "4": "done"})
    assert "Which currency?" in result.json["reason"]
    assert "boss answer epic 1" in result.json["fix"]
    assert (epics.project.is_clean(), epics.worktrees()) == (True, [])
    calls, old = epics.script.ids, epics.record("1").path.read_text()
    again = epics.resume()
    assert (again.code, epics.script.ids) == (3, calls)
    assert "Which currency?" in again.json["reason"]

    assert epics.boss("answer", "epic", "1", "Use 欧元.").code == 0
    assert (epics.project.read("epic/stories/earlier/1/1-record.md"), epics.project.is_clean()) == (old, True)
    assert (epics.resume().code, epics.landed()) == (0, ["4", "1", "2", "3"])
    assert "Use 欧元." in epics.prompt("story-1/round-2/plan")


@pytest.mark.parametrize(("story_id", "text"), [("2", "Yes."), ("9", "Yes."), ("1", " ")])
def test_only_a_blocked_story_takes_an_answer_and_only_one_with_words(epics, story_id, text):
    records = {
        "epic/stories/1-a.md": "---\nstatus: blocked\n---\n",
        "epic/stories/2-b.md": "---\nstatus: done\n---\n",
    }
    epics.prepare(story("1"), story("2"), files=records)
    assert epics.boss("answer", "epic", story_id, text).code == 2
    assert {name: epics.project.read(name) for name in records} == records


def test_the_patch_of_an_intent_gap_reaches_the_project_with_the_record(epics):
    epics.prepare(story("1"))
    rules = [
        finds("*review/quick", "Unclear."),
        judges("*triage", ("high", "intent_gap", {"remedy": "Which?"})),
    ]
    assert epics.epic(rules=rules).code == 3
    (patch,) = epics.project.git("ls-files", "*.patch").split()
    assert patch in epics.record("1").body
    assert "part_1.txt" in epics.project.read(patch)
    assert epics.worktrees() == []


@pytest.mark.slow
def test_a_spec_checkpoint_pauses_before_any_code_and_uses_a_persons_edit(epics):
    epics.prepare(story("1", spec_checkpoint=True), story("2", "1"), story("3"))
    result = epics.epic()
    spec = epics.record("1")
    assert (result.code, spec.status, epics.landed(), epics.project.is_clean()) == (
        4,
        "ready-for-dev",
        ["3"],
        True,
    )
    assert epics.epic().code == 4
    assert [task for task in epics.script.ids if "story-3" not in task] == ["story-1/plan"]

    spec.path.write_text(spec.path.read_text().replace("Add a greeting.", "Add a warm greeting."))
    reads = story_rules("story-1/round-2/", {"a.txt": "a"}, run="grep -h warm epic/stories/1-* > seen.txt")
    epics.agent(*reads)
    assert (epics.resume().code, epics.landed(), epics.project.is_clean()) == (0, ["3", "1", "2"], True)
    assert "warm greeting" in epics.project.read("seen.txt")
    assert "warm greeting" in epics.record("1").contract
    assert "story-1/round-2/plan" not in epics.script.ids


@pytest.mark.slow
def test_a_spec_that_is_sent_back_is_planned_again_and_waits_again(epics):
    epics.prepare(story("1", spec_checkpoint=True))
    assert (epics.epic().code, epics.resume("--send-back", "Shorter.").code) == (4, 4)
    assert epics.script.ids == ["story-1/plan", "story-1/round-2/plan"]
    assert "Shorter." in epics.prompt("round-2/plan")
    assert (epics.resume().code, epics.landed()) == (0, ["1"])


@pytest.mark.slow
def test_a_done_checkpoint_pauses_after_the_story_lands_and_before_its_dependents(epics):
    epics.prepare(story("1", done_checkpoint=True), story("2", "1"))
    assert (epics.epic().code, epics.landed(), epics.project.is_clean()) == (4, ["1"], True)
    assert (epics.epic().code, epics.landed()) == (4, ["1"])
    epics.project.commit({"mine.txt": "mine"})
    assert (epics.resume().code, epics.landed(), epics.project.read("mine.txt")) == (0, ["1", "2"], "mine")
    assert len(epics.script.ids) == len(set(epics.script.ids))


@pytest.mark.slow
def test_a_finished_story_that_is_sent_back_is_built_again_on_what_landed(epics):
    epics.prepare(story("1", done_checkpoint=True))
    assert epics.epic(rules=story_rules("story-1/round-2/", {"part_1.txt": "louder"})).code == 4
    assert (epics.resume("--send-back", "Louder.").code, epics.resume().code) == (4, 0)
    assert (epics.project.read("part_1.txt"), "Louder." in epics.prompt("round-2/plan")) == ("louder", True)


FAILS = {"id": "story-1/review/*", "exit": 1}


@pytest.mark.slow
def test_a_failed_agent_starts_no_more_stories_and_a_new_run_keeps_what_was_paid_for(epics):
    epics.prepare(story("1"), story("2"))
    assert (epics.epic(rules=[FAILS]).code, epics.project.is_clean()) == (2, True)
    assert epics.script.ids == ["story-1/plan", "story-1/implement", "story-1/review/quick"]
    assert (epics.epic().code, epics.landed()) == (0, ["1", "2"])
    assert sum(task.endswith("story-1/implement") for task in epics.script.ids) == 1


def test_a_story_whose_worktree_was_deleted_starts_again(epics):
    epics.prepare(story("1"))
    epics.epic(rules=[FAILS])
    shutil.rmtree(*epics.worktrees())
    epics.agent()
    assert (epics.resume().code, epics.project.read("part_1.txt"), epics.worktrees()) == (0, "1", [])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "typo"), [("stories.yaml", "- id: ["), ("SPEC.md", "---\ntitle: [\n---")])
def test_a_typo_made_during_the_run_is_not_committed_and_can_be_put_right(epics, name, typo):
    epics.prepare(story("1"), story("2", "1"))
    path = epics.project.root / "epic" / name
    edits = {"id": "story-1/review/*", "run": f"echo '{typo}' > '{path}'", "answer": {"findings": []}}
    result = epics.epic(rules=[edits])
    assert (result.code, f"{path} is not valid YAML" in result.json["reason"]) == (2, True)
    epics.project.git("restore", str(path))
    assert (epics.resume().code, epics.landed()) == (0, ["1", "2"])


def test_a_story_that_is_taken_off_the_list_midway_keeps_its_work_and_says_so(epics):
    epics.prepare(story("1"))
    epics.epic(rules=[FAILS])
    epics.prepare(story("2"))
    result = epics.epic()
    assert (result.code, "Story 1 was under way, and is no longer listed" in result.stderr) == (0, True)
    assert [(top / "part_1.txt").read_text() for top in epics.worktrees()] == ["1"]
