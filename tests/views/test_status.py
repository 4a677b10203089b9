import json
import os

import pytest

from boss.state.journal import Journal
from boss.state.records import Outcome
from boss.views import status
from tests.support.journals import URL, recorded_run

STORIES = "".join(
    f'- {{id: "{n}", title: "{t}", description: d}}\n' for n, t in enumerate(["Add", "导出数据"], 1)
)
BLOCKED = "---\nstatus: blocked\n---\n## Auto Run Result\n\nBlocking condition: intent gap\n"


def spec(written):
    return f"---\ntitle: Log in\nstatus: {written}\n---\n"


def test_a_feature_is_shown_by_name_even_beside_a_source_folder_of_that_name(project):
    recorded_run(project.root)
    project.write({"notes/app.py": ""})
    data = project.boss("status", "notes", "--json").json
    assert (data["status"], data["url"], data["stories"][0]["status"]) == ("completed", URL, "done")


def test_without_a_name_every_run_is_listed_and_the_latest_is_shown(project):
    assert project.boss("status", "--json").json == {"status": "none", "runs": [], "app_behind": False}
    recorded_run(project.root, "first")
    recorded_run(project.root, "second", outcome=Outcome("failed", 1, "gate1 failed"))
    text = project.boss("status").stdout
    assert "first   ✓ completed" in text
    assert "Reason    gate1 failed" in text


def test_a_terminal_that_lacks_some_characters_gets_the_rest(project):
    recorded_run(project.root, title="笔记 app")
    result = project.boss("status", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (result.code, "?? app" in result.stdout, URL in result.stdout) == (0, True, True)


def test_an_unknown_name_is_refused(project):
    result = project.boss("status", "nothing")
    assert result.code == 2
    assert "nothing" in result.stderr


@pytest.mark.parametrize("damage", ["{", ""])
def test_a_damaged_execution_file_is_rebuilt(folder, damage):
    export = recorded_run(folder.root).meta / "execution.json"
    export.write_text(damage) if damage else export.unlink()
    assert status.look_up(folder.root, "notes").data["status"] == "completed"
    assert json.loads(export.read_text())["stages"]["4"]["status"] == "completed"


def test_an_imported_folder_shows_its_gate_results_as_claims(project):
    old = {"stages": {"1": {"status": "completed"}}, "qualityGates": {"gate1": True}}
    project.write({".boss/old/.meta/execution.json": json.dumps(old)})
    assert "have not run here: old" in project.boss("status").stdout
    text = project.boss("status", "old").stdout
    assert "✓ planning" in text
    assert "gate1: claimed passed, not checked by Boss (deployment)" in text
    assert "Boss has not run this feature" in text


def test_status_reads_no_more_of_a_long_history_than_of_a_short_one(folder, monkeypatch):
    def steps_for(name, events):
        recorded_run(folder.root, name, outcome=Outcome("running"), events=[("activity", "a", "b")] * events)
        steps, opened = [], Journal.__init__

        def counting(journal, meta):
            opened(journal, meta)
            journal._db.set_progress_handler(lambda: steps.append(1), 1)

        with monkeypatch.context() as patch:
            patch.setattr(Journal, "__init__", counting)
            status.look_up(folder.root, name)
        return len(steps)

    assert steps_for("short", 10) == steps_for("long", 5000) > 0


@pytest.mark.parametrize(
    ("written", "expected"),
    [("'Done' # at last", "done"), ("shipped", "shipped"), ("completed", "completed"), ("", "")],
)
def test_a_spec_has_the_status_that_is_written_and_only_done_is_done(project, written, expected):
    project.write({"spec.md": "\ufeff" + spec(written).replace("\n", "\r\n")})
    assert project.boss("status", "spec.md", "--json").json["status"] == expected
    assert ("✓" in project.boss("status", "spec.md").stdout) == (expected == "done")


@pytest.mark.parametrize(
    ("records", "whole", "first"),
    [
        ({}, "pending", "pending"),
        ({"1-a.md": spec("done")}, "in-progress", "done"),
        ({"1-a.md": spec("done"), "2-b.md": spec("done")}, "done", "done"),
        ({"1-a.md": spec("completed"), "2-b.md": spec("done")}, "in-progress", "completed"),
        ({"1-a.md": BLOCKED}, "blocked", "blocked"),
        ({"1-a.md": spec("done"), "1-b.md": spec("done")}, "blocked", "ambiguous"),
        ({"1-a.md": b"\xff"}, "blocked", "unreadable"),
    ],
)
def test_a_folder_is_done_only_when_each_story_is(folder, records, whole, first):
    folder.write({"epic/stories.yaml": STORIES} | {f"epic/stories/{n}": text for n, text in records.items()})
    data = status.look_up(folder.root, "epic").data
    assert (data["status"], data["stories"][0].status) == (whole, first)


def test_a_folder_lists_its_stories_with_what_blocks_them(folder):
    folder.write({"epic/stories.yaml": STORIES, "epic/stories/1-a.md": BLOCKED})
    assert folder.boss("status", "epic/stories.yaml", "--json").json["stories"] == [
        {"id": "1", "title": "Add", "status": "blocked", "blocking_condition": "intent gap"},
        {"id": "2", "title": "导出数据", "status": "pending", "blocking_condition": None},
    ]
    assert "intent gap" in folder.boss("status", "epic").stdout
    assert not (folder.root / ".boss").exists()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("# Log in\n\nstatus: done\n", "It has no front matter, where a status belongs. Its body says done."),
        (spec("done") + "## Auto Run Result\n\n**Status:** blocked\n", "Its result section says blocked."),
        (spec("done") + "## Auto Run Result\n\nStatus: Done\n", None),
    ],
)
def test_a_body_that_disagrees_with_the_front_matter_is_pointed_out(folder, text, note):
    folder.write({"spec.md": text})
    assert status.look_up(folder.root, "spec.md").data["note"] == note


def test_the_reason_for_a_stage_failed_by_hand_is_shown(project):
    project.boss("init", "shop")
    project.boss("stage", "update", "shop", 1, "running")
    assert status.look_up(project.root, "shop").data["status"] == "running"
    project.boss("stage", "update", "shop", 1, "failed", "--reason", "No prices yet")
    for command in (["status"], ["report"], ["report", "--format", "html"]):
        assert "The planning stage failed: No prices yet" in project.boss(*command, "shop").stdout


@pytest.mark.parametrize("second", ["pending", "running"])
def test_an_imported_feature_that_nobody_works_on_is_not_running(folder, second):
    old = {"stages": {"1": "completed", "2": second}}
    folder.write({".boss/old/.meta/execution.json": json.dumps(old)})
    data = status.look_up(folder.root, "old").data
    assert (data["status"], data["stages"][1].status) == ("paused", second.replace("running", "paused"))
