"""Whole runs, killed again and again, must end as a run that nobody disturbed."""

import functools
import os
import random
import re
import signal
import time

import pytest

from tests.support import pipeline_rules
from tests.support.build_rules import story_rules, work_answer
from tests.support.builds import INTENT, TESTED_GREET, finds, judges
from tests.support.crashes import POWER_CUT, Lives
from tests.support.epics import QUICK, builds_part, epic_files, story, until
from tests.support.projects import Project, Script
from tests.support.tested_projects import TINY_TOOLCHAIN

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

STRAY = "nohup sleep 600 >/dev/null 2>&1 &"
CAUSES = (signal.SIGKILL, POWER_CUT, POWER_CUT, signal.SIGINT, signal.SIGHUP, signal.SIGTERM)


def epic(project, script):
    """Two stories that run together and conflict, and one that waits for both."""
    project.commit(epic_files([story("1"), story("2"), story("3", "1", "2")]) | {"menu.txt": "tea\n"})
    one, two = script.folder / "1", script.folder / "2"
    rules = [
        {"id": "*/resolve", "write": {"menu.txt": "both\n"}, "answer": {"summary": "Kept both."}},
        finds("story-3/review/quick", "The cache leaks."),
        judges("story-3/triage", ("medium", "defer")),
        *builds_part("1", {"menu.txt": "cake\n"}, run=f"touch {one}; {until(two)}; {STRAY}"),
        *builds_part("2", {"menu.txt": "soup\n"}, run=f"touch {two}; {until(one)}"),
        *builds_part("3"),
    ]
    return ["epic", "epic", "--jobs", "2", "--agent", script.agent(*rules)]


def run(project, script):
    agent = script.agent(*pipeline_rules.pipeline_rules())
    return ["run", pipeline_rules.REQUIREMENT, "--roles", "full", "--quick", "--agent", agent]


def build(project, script):
    rules = [
        finds("review/quick", "It has no notes."),
        judges("triage", ("low", "patch", {"remedy": "Add them."})),
        {"id": "patch", "write": {"NOTES.md": "Notes\n"}, "answer": work_answer(["NOTES.md"])},
        *story_rules("*", TESTED_GREET, run=STRAY),
    ]
    return ["build", INTENT, "--agent", script.agent(*rules)]


def set_up(scenario, folder):
    project, script = Project(folder / "project"), Script(folder / "script")
    project.write(
        {
            ".boss/config.toml": QUICK + pipeline_rules.NO_BROWSER + TINY_TOOLCHAIN,
            ".gitignore": "__pycache__/\n",
        }
    )
    project.git("init", "--quiet")
    project.commit({})
    return Lives(project, script, scenario(project, script))


def ending(lives):
    """The committed files, without the commit ids, times and ports that differ in any two runs."""
    project = lives.project
    if lives.command[0] == "run":
        assert project.boss("app", "status", pipeline_rules.FEATURE).code == 0
        project.boss("app", "stop", pipeline_rules.FEATURE)
    assert (lives.repeated(), lives.lost_commits(), lives.survivors()) == ([], set(), [])
    assert project.git("status", "--porcelain") == ""
    assert len(project.git("worktree", "list").splitlines()) == 1
    files = {name: project.read(name) for name in project.git("ls-files").splitlines()}
    for name, text in files.items():
        files[name] = re.sub(r"\b[0-9a-f]{40}\b|\d{4}-\d\d-\d\d(T[\d:]+Z)?|\b\d+ ms\b", "", text)
        if name.endswith("-report.md"):
            files[name] = "" if "summary" in name else re.sub(r"\b[0-9a-f]{7,}\b|[\d.]+", "", text)
    return files


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    @functools.cache
    def files_and_seconds(scenario):
        lives, started = set_up(scenario, tmp_path_factory.mktemp("undisturbed")), time.monotonic()
        lives.finish()
        seconds = time.monotonic() - started
        return ending(lives), seconds

    return files_and_seconds


@pytest.mark.parametrize("scenario", [build, epic, run])
def test_a_run_killed_at_every_journal_write_ends_the_same(scenario, undisturbed, tmp_path):
    expected, _ = undisturbed(scenario)
    lives = set_up(scenario, tmp_path)
    kills = lives.die_at_every_write()
    assert kills > len(lives.answered) > 0
    assert ending(lives) == expected


@pytest.mark.parametrize("seed", range(int(os.environ.get("BOSS_CRASH_SEEDS", 4))))
@pytest.mark.parametrize("scenario", [build, epic, run])
def test_a_run_killed_at_random_moments_ends_the_same(scenario, seed, undisturbed, tmp_path):
    expected, seconds = undisturbed(scenario)
    lives, dice = set_up(scenario, tmp_path), random.Random(seed)
    assert lives.die_after(seconds / 50, dice.choice(CAUSES))
    for _ in range(30):
        if not lives.die_after(dice.uniform(0, seconds / 3), dice.choice(CAUSES)):
            break
    lives.finish()
    assert ending(lives) == expected
