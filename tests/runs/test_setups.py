"""Ordinary ways to keep a project, and what a run's worktree must make of them."""

import sqlite3

import pytest

from tests.support.build_rules import story_rules
from tests.support.builds import GREET, INTENT, Builds, spec_text
from tests.support.epics import Epics, story
from tests.support.projects import Project

QUICKLY = ("--review", "none")


@pytest.fixture
def epics(project, script, monkeypatch):
    monkeypatch.chdir(project.root)
    return Epics(project, script)


@pytest.mark.slow
def test_a_file_that_the_person_has_just_had_git_ignore_is_in_no_commit(epics):
    project = epics.project
    epics.prepare(story("1"), story("2", "1"))
    theirs = f"cd {project.root} && echo keys.json > .gitignore && echo mine > keys.json"
    result = epics.epic(rules=story_rules("*story-1/*", {"one.txt": "1"}, run=theirs))
    assert (result.code, project.git("log", "--all", "--", "keys.json")) == (0, ""), result.output


def test_without_version_control_settings_and_data_stay_behind(folder, script, monkeypatch):
    monkeypatch.chdir(folder.root)
    folder.write({".env": "MODE=live\nDATABASE_URL=postgres://db.invalid/shop\n"})
    with sqlite3.connect(folder.root / "shop [1].db") as database:
        database.execute("CREATE TABLE orders (x)")
    data = (folder.root / "shop [1].db").read_bytes()
    commands = ["grep MODE=live .env", "! grep db.invalid .env"]
    Builds(folder, script).done(INTENT, *QUICKLY, run=": > 'shop [1].db'", commands=commands)
    assert (folder.root / "shop [1].db").read_bytes() == data


def test_an_epic_that_git_ignores_goes_on_from_the_spec_as_edited_at_its_checkpoint(epics):
    epics.prepare(story("1", spec_checkpoint=True), files={".gitignore": "epic/\n"})
    assert epics.epic().code == 4
    path = epics.record("1").path
    path.write_text(path.read_text() + "\nMind the gap.\n")
    result = epics.resume()
    assert (result.code, epics.record("1").status) == (0, "done"), result.output
    assert "Mind the gap." in path.read_text()


@pytest.mark.slow
def test_an_ignored_ledger_is_rewritten_but_a_record_edited_during_its_story_is_not(epics):
    project = epics.project
    epics.prepare(story("1", spec_checkpoint=True), story("2"), files={".gitignore": "epic/\n"})
    project.write({"epic/DEFERRED.md": "From an earlier run"})
    assert "approval" in epics.epic().json["reason"]
    assert "earlier" not in project.read("epic/DEFERRED.md")
    epics.agent(*story_rules("*", {"one.txt": "1"}, run=f"echo Mine >> {epics.record('1').path}"))
    assert (epics.resume().code, epics.resume().code) == (4, 4)
    assert epics.record("1").path.read_text().endswith("Mine\n")


def test_a_spec_that_git_ignores_can_be_sent_back(epics):
    epics.prepare(story("1", spec_checkpoint=True), files={".gitignore": "epic/\n"})
    assert (epics.epic().code, epics.resume("--send-back", "Mind the gap.").code) == (4, 4)
    assert "Mind the gap." in epics.prompt("plan")


def test_a_project_in_a_subfolder_is_committed_with_the_repositorys_ignored_hooks(
    project, script, monkeypatch
):
    project.commit({"我的 app/.boss/config.toml": ""})
    project.write({".husky/_/.gitignore": "*", ".husky/_/commit-msg": '#!/bin/sh\necho Hooked >> "$1"\n'})
    (project.root / ".husky/_/commit-msg").chmod(0o755)
    project.git("config", "core.hooksPath", ".husky/_")
    monkeypatch.chdir(project.root / "我的 app")
    Builds(Project(project.root / "我的 app"), script).done(INTENT, *QUICKLY)
    assert "Hooked" in project.git("log", "-1")


def test_a_subfolder_with_nothing_committed_yet_can_be_built_in(project, script, monkeypatch):
    (project.root / "app/.boss").mkdir(parents=True)
    monkeypatch.chdir(project.root / "app")
    Builds(Project(project.root / "app"), script).done(INTENT, *QUICKLY)
    assert project.git("ls-files", "app/greet.py")


def test_work_that_a_hook_refuses_is_not_put_over_the_persons_commit(project, script, monkeypatch):
    monkeypatch.chdir(project.root)
    builds = Builds(project, script)
    builds.hook("pre-commit", "! test -e greet.py")
    theirs = f"cd {project.root} && echo mine > README.md && git commit -qam Mine"
    result = builds.run(INTENT, *QUICKLY, files=GREET | {"README.md": "agent"}, run=theirs)
    assert (result.code, project.read("README.md")) == (3, "mine\n"), result.output
    assert project.read("greet.py") == GREET["greet.py"]
    assert project.git("show", f"{builds.saved_refs()[0]}:README.md") == "agent"


def test_the_person_commits_the_builds_own_spec_in_a_detached_linked_worktree(
    project, script, monkeypatch, tmp_path
):
    linked = Project(tmp_path / "链接 x")
    project.git("config", "core.autocrlf", "true")
    project.git("worktree", "add", "--detach", str(linked.root))
    monkeypatch.chdir(linked.root)
    linked.write({"规格 一.md": spec_text("ready-for-dev")})
    theirs = f"cd '{linked.root}' && echo a > mine.md && git add -A && git commit -qm Mine"
    Builds(linked, script).done("规格 一.md", *QUICKLY, run=theirs)
    assert (linked.is_clean(), linked.git("ls-files", "*.py", "mine.md")) == (True, "greet.py\nmine.md")


def test_settings_and_data_that_a_build_stops_tracking_stay_in_the_folder(project, script, monkeypatch):
    monkeypatch.chdir(project.root)
    project.commit({".env": "MODE=live\n", "shop.db": "orders", "old.log": ""})
    files = GREET | {".gitignore": ".env\n*.db\n*.log\n"}
    Builds(project, script).done(INTENT, *QUICKLY, files=files, run="git rm -q --cached .env shop.db old.log")
    assert (project.read(".env"), project.read("shop.db")) == ("MODE=live\n", "orders")
    assert (project.git("ls-files", ".env", "*.db"), (project.root / "old.log").exists()) == ("", False)
