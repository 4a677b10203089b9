import asyncio
import re
import subprocess
import sys

import pytest

from boss.errors import Blocked, SetupError
from tests.support.asking import Asker, until

DONE = {"word": "done"}


def test_a_read_task_s_changes_are_saved_and_undone(project, script):
    project.write({"mine.txt": "untracked"})
    edits = {"write": {"README.md": "spoilt", "new/file.txt": "x"}, "run": "git add README.md"}
    asker = Asker(project, script.agent({"id": "*", **edits, "answer": DONE}))
    assert asker.ask() == "done"
    assert project.git("status", "--porcelain") == "?? mine.txt"
    (warning,) = asker.events("warning")
    project.commit({"later.txt": "a later commit"})
    project.write({"later.txt": "a later edit"})
    project.git(*re.search(r"`git (.+)`", warning)[1].split())
    assert [project.read(name) for name in ("README.md", "new/file.txt", "later.txt", "mine.txt")] == [
        *("spoilt", "x", "a later edit", "untracked")
    ]


def test_a_write_task_keeps_its_work_but_not_changes_to_boss_s_files(project, script):
    project.commit({".boss/notes/prd.md": "the plan"})
    files = {"app.py": "1", ".boss/notes/prd.md": "", ".boss/config.toml": "", "harness/plugins/p/x": ""}
    asker = Asker(project, script.agent({"id": "*", "write": files, "answer": DONE}))
    asker.ask(access="write")
    assert project.git("status", "--porcelain") == "?? app.py"
    assert ".boss/config.toml" in asker.events("warning")[0]


@pytest.mark.parametrize("first", ["true", "git checkout -qb other", "git checkout -q --detach"])
def test_an_agent_s_commits_are_undone_and_its_changes_kept(project, script, first):
    head = project.git("rev-parse", "HEAD")
    run = f"{first} && git add -A && git commit -qm one && git commit -qm two --allow-empty"
    asker = Asker(project, script.agent({"id": "*", "write": {"app.py": "1"}, "run": run, "answer": DONE}))
    asker.ask(access="write")
    assert (project.git("rev-parse", "HEAD"), project.git("branch", "--show-current")) == (head, "main")
    assert project.read("app.py") == "1"
    assert "undone" in asker.events("warning")[0]


def test_unignoring_boss_s_state_does_not_get_it_removed(project, script):
    agent = script.agent({"id": "*", "delete": [".boss/notes/.meta/.gitignore"], "answer": DONE})
    for _ in ("run", "resume"):
        assert Asker(project, agent).ask(access="write") == "done"
    assert (script.ids, project.is_clean()) == (["task"], True)


def test_deleting_boss_s_state_stops_the_run_with_the_cause(project, script):
    with pytest.raises(Blocked, match="git clean"):
        Asker(project, script.agent({"id": "*", "run": "git clean -fdxq", "answer": DONE})).ask()


def test_a_nested_repository_does_not_break_the_guard(project, script):
    agent = script.agent({"id": "*", "run": "git init -q sub && touch sub/file", "answer": DONE})
    assert Asker(project, agent).ask(access="write") == "done"


def test_the_guard_runs_when_the_agent_fails(project, script):
    with pytest.raises(SetupError, match="exited with 7"):
        Asker(project, script.agent({"id": "*", "write": {"junk": ""}, "exit": 7})).ask()
    assert project.is_clean()


def test_a_reader_that_starts_late_does_not_bring_back_another_s_edit(project, script, tmp_path):
    def wait_for(name):
        return f"until [ -e {tmp_path / name} ]; do sleep 0.02; done"

    asker = Asker(
        project,
        script.agent(
            {"id": "early", "write": {"junk": ""}, "run": wait_for("late-started"), "answer": DONE},
            {
                "id": "late",
                "run": f"touch {tmp_path}/late-started; {wait_for('early-ended')}",
                "answer": DONE,
            },
        ),
    )

    async def both():
        early = asyncio.create_task(asker.asking("early"))
        await until((project.root / "junk").exists)
        late = asyncio.create_task(asker.asking("late"))
        await early
        (tmp_path / "early-ended").touch()
        await late

    asyncio.run(both())
    assert project.is_clean()


DIES = """
import os, pathlib, sys
from boss.state.journal import Journal
from tests.support.asking import Asker
from tests.support.projects import Project

put = Journal.put
def put_and_die(self, key, value):
    put(self, key, value)
    if key == "reply/task": os.kill(os.getpid(), 9)
Journal.put = put_and_die
Asker(Project(pathlib.Path(sys.argv[1])), sys.argv[2]).ask(env={"VICTIM": str(os.getpid())})
"""


@pytest.mark.parametrize(
    ("ending", "calls"),
    [({"run": "kill -9 $VICTIM", "exit": 1}, 2), ({"answer": DONE}, 1)],
    ids=["during the call", "between the answer and the guard"],
)
def test_after_a_crash_the_agent_s_edit_is_undone(project, script, ending, calls):
    agent = script.agent({"id": "*", "write": {"junk": ""}, **ending})
    assert subprocess.run([sys.executable, "-c", DIES, project.root, agent]).returncode == -9
    assert Asker(project, script.agent({"id": "*", "answer": DONE})).ask() == "done"
    assert (project.is_clean(), len(script.ids)) == (True, calls)
