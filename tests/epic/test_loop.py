import subprocess
from pathlib import Path

import pytest

from tests.support.build_rules import story_rules, work_answer
from tests.support.builds import finds, judges, spec_text
from tests.support.epics import epic_files, statuses, story, until
from tests.support.projects import BOSS


def plain(story_id, **fields):
    return {key: value for key, value in story(story_id, **fields).items() if key != "depends_on"}


def implements(story_id, command):
    return story_rules(f"story-{story_id}/", {f"part_{story_id}.txt": story_id}, run=command)


def test_a_plain_list_runs_in_order_and_each_record_names_its_commits(epics):
    epics.prepare(plain("b", invoke_dev_with="Mind the gap."), plain("a"), tested=True)
    result = epics.epic("--jobs", 4)
    assert (result.code, epics.landed()) == (0, ["b", "a"]), result.output
    for entry in result.json["stories"]:
        (commit,) = epics.record(entry["id"]).front["commits"]
        assert entry["commits"] == [commit]
        assert f"part_{entry['id']}.py" in epics.project.git("show", "--name-only", commit)
    assert "Mind the gap." in epics.prompt("story-b/plan")
    assert "Mind the gap." not in epics.prompt("story-a/plan")
    assert (epics.project.is_clean(), epics.worktrees(), epics.project.git("for-each-ref", "refs/boss")) == (
        True,
        [],
        "",
    )

    calls, head = epics.script.ids, epics.project.git("rev-parse", "HEAD")
    assert epics.epic().code == 0
    assert (epics.script.ids, epics.project.git("rev-parse", "HEAD")) == (calls, head)


@pytest.mark.slow
def test_a_story_starts_when_its_own_dependencies_land_and_has_its_own_folder_and_port(epics, tmp_path):
    epics.prepare(story("slow"), story("fast"), story("next", "fast"), files={".gitignore": ".env\n"})
    epics.project.write({".env": "KEY=1"})
    rules = implements("slow", f"echo $PORT > slow.port; touch {tmp_path}/began; {until(tmp_path / 'next')}")
    rules += implements(
        "next",
        f"{until(tmp_path / 'began')}; echo $PORT > next.port; "
        f"cat part_fast.txt .env > seen; touch {tmp_path}/next",
    )
    assert epics.epic("--jobs", 2, rules=rules).code == 0
    assert epics.project.read("seen") == "fastKEY=1"
    assert int(epics.project.read("slow.port")) != int(epics.project.read("next.port"))
    folders = {Path(call["cwd"]) for call in epics.script.calls}
    assert len(folders) == 3
    assert not any(folder.is_relative_to(epics.project.root) for folder in folders)


@pytest.mark.slow
def test_one_job_builds_one_story_at_a_time_longest_chain_first(epics):
    epics.prepare(story("leaf"), story("root"), story("tip", "root"))
    assert epics.epic().code == 0
    order = [task.split("/")[0] for task in epics.script.ids]
    assert order == [f"story-{name}" for name in ("root", "leaf", "tip") for _ in range(3)]


def test_one_story_can_be_built_alone(epics):
    epics.prepare(plain("1"), plain("2"), plain("3"))
    result = epics.epic("--story", "2")
    assert (result.code, statuses(result), epics.landed()) == (0, {"2": "done"}, ["2"])


def test_a_dry_run_needs_no_agent_and_writes_nothing(epics):
    entries = story("0"), story("1", "0"), story("2"), story("3", "1", "2", spec_checkpoint=True)
    epics.prepare(*entries, files={"epic/stories/0-old.md": spec_text("done")})
    before = set(epics.project.root.rglob("*"))
    plan = epics.boss("epic", "epic", "--dry-run", "--json").json
    assert plan.pop("budget")["expected"]["calls"] == 15
    assert plan == {
        "waves": [["1", "2"], ["3"]],
        "done": ["0"],
    }
    assert (
        "Wave 2\n  3  Part 3  (after 1, 2; spec_checkpoint)"
        in epics.boss("epic", "epic/", "--dry-run").stdout
    )
    assert set(epics.project.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        (epic_files([story("1", "2"), story("2", "1")]), [], "cycle"),
        (epic_files([story("1", "9")]), [], "not in the list"),
        (epic_files([story("1"), story("1")]), [], "used 2 times"),
        (epic_files([story("1"), story("1-2")]), [], "prefix"),
        (epic_files([]), [], "lists no stories"),
        ({}, ["--story", "9"], "no story with the id '9'"),
        ({"mine.txt": "unsaved"}, [], "uncommitted changes: mine.txt"),
    ],
)
def test_what_cannot_work_is_refused_before_any_agent_is_paid(epics, files, flags, cause):
    epics.prepare(story("1"))
    epics.project.write(files)
    result = epics.epic(*flags)
    assert (result.code, epics.script.ids) == (2, [])
    assert cause in result.json["reason"]


def test_a_folder_without_a_repository_is_refused(folder):
    folder.write(epic_files([story("1")]))
    result = folder.boss("epic", "epic", "--agent", "command:false")
    assert (result.code, "git init" in result.stderr) == (2, True)


def test_a_record_that_cannot_be_trusted_blocks_only_its_own_story_and_is_left_alone(epics):
    records = {
        "epic/stories/1-a.md": "---\nstatus: done\n---\n故".encode()[:-1],
        "epic/stories/2-b.md": spec_text("shipped").encode(),
    }
    epics.prepare(story("1"), story("2"), story("3"), files=records)
    result = epics.epic()
    assert (result.code, statuses(result)) == (3, {"1": "blocked", "2": "blocked", "3": "done"})
    assert "not UTF-8" in result.json["reason"]
    assert "shipped" in result.json["reason"]
    assert {name: (epics.project.root / name).read_bytes() for name in records} == records


@pytest.mark.parametrize(("config", "followups"), [("", 1), ("[epic]\nfollowups = 0\n", 0)])
def test_follow_up_reviews_are_capped_and_the_work_lands(epics, config, followups):
    epics.prepare(story("1"), config=config)
    patch = {"id": "*patch", "run": "echo more >> part_1.txt", "answer": work_answer(["part_1.txt"])}
    rules = [
        finds("*review/quick", "Wrong."),
        judges("*triage", ("high", "patch", {"remedy": "Fix."}), risk="More."),
        patch,
    ]
    assert epics.epic(rules=rules).code == 0
    assert sum(task.endswith("review/quick") for task in epics.script.ids) == 1 + followups
    assert epics.project.read("part_1.txt").count("more") == 1 + followups


@pytest.mark.slow
def test_deferred_findings_reach_one_committed_ledger(epics):
    epics.prepare(story("1"), story("2"))
    rules = [finds("*review/quick", "The cache leaks."), judges("*triage", ("medium", "defer"))]
    assert epics.epic(rules=rules).code == 0
    assert epics.project.read("epic/DEFERRED.md").count("The cache leaks.") == 1
    assert epics.project.is_clean()


@pytest.mark.slow
def test_an_epic_in_an_ignored_folder_keeps_its_records(epics):
    epics.prepare(story("1"), story("2", "1"), files={".gitignore": "epic/\n"})
    assert epics.epic().code == 0
    assert [(epics.record(i).status, len(epics.record(i).front["commits"])) for i in "12"] == [
        ("done", 1)
    ] * 2


def test_a_project_inside_a_larger_repository(epics, monkeypatch):
    epics.project.commit(
        {f"shop/{name}": text for name, text in epic_files([story("1")]).items()}
        | {"shop/.boss/config.toml": ""}
    )
    monkeypatch.chdir(epics.project.root / "shop")
    agent = epics.script.agent(*story_rules("*", {"made.txt": "x"}))
    assert epics.boss("epic", "epic", "--agent", agent).code == 0
    assert (epics.project.read("shop/made.txt"), epics.worktrees()) == ("x", [])


@pytest.mark.slow
def test_two_epics_run_side_by_side_but_one_epic_runs_only_once(epics, tmp_path):
    epics.prepare(story("1"), files=epic_files([story("2")], "other"))
    agent = epics.agent(
        *implements("1", f"touch {tmp_path}/began; {until(tmp_path / 'go')}"), *implements("2", "true")
    )
    with subprocess.Popen([*BOSS, "epic", "epic", "--agent", agent]) as first:
        try:
            subprocess.run(until(tmp_path / "began"), shell=True, timeout=120)
            assert "already running" in epics.boss("epic", "epic", "--agent", agent).stderr
            assert epics.boss("epic", "other", "--agent", agent).code == 0
        finally:
            (tmp_path / "go").touch()
    assert (first.returncode, epics.landed(), epics.project.is_clean()) == (0, ["2", "1"], True)


@pytest.mark.slow
def test_a_misspelt_build_setting_is_reported_once(epics):
    custom = {"_bmad/custom/bmad-build-auto.toml": 'workflow.On_Complete = "Tell the team"'}
    epics.prepare(story("a"), story("b", "a", spec_checkpoint=True), files=custom)
    assert epics.epic().code == 4
    assert epics.resume().code == 0
    assert sum("`workflow.On_Complete`" in text for text in epics.warnings()) == 1


def test_build_settings_that_are_not_a_table_are_named(epics):
    epics.prepare(story("a"), files={"_bmad/custom/bmad-build-auto.toml": "workflow = 1"})
    result = epics.epic()
    assert (result.code, "is not a table" in result.output) == (2, True), result.output
