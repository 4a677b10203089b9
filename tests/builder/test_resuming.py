"""A stopped build repeats no finished call, reaches the same end, and reverts nothing of a person's."""

import contextlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from boss.state.journal import Journal
from tests.support.build_rules import plan_answer, story_rules, work_answer
from tests.support.builds import GREET, INTENT, SPEC, finds, judges
from tests.support.projects import BOSS

pytestmark = pytest.mark.slow

QUICK = ("--review", "quick")
GAP = [finds("review/quick", "Unclear"), judges("triage", ("high", "intent_gap"))]
LONG_WAY = [
    finds("*review/quick", "Wrong", "Older"),
    judges("triage", ("high", "bad_spec"), ("low", "defer")),
    judges("round-2/triage", ("high", "patch"), ("low", "defer")),
    {"id": "*amend", "answer": {"changes": "More.", "design": plan_answer()["design"]}},
    {
        "id": "implement",
        "write": {"wrong.txt": "", "README.md": "spoilt"},
        "answer": work_answer(["wrong.txt", "README.md"]),
    },
    {"id": "*patch", "write": {"patched.txt": ""}, "answer": work_answer(["patched.txt"])},
]


def test_what_a_person_did_while_it_was_stopped_is_not_reverted(builds):
    project, files = builds.project, GREET | {"shared.txt": "the agent's"}
    builds.stop_at("triage", INTENT, *QUICK, rules=GAP, files=files)
    project.write({"committed.txt": "mine", "README.md": "mine", "new.txt": "mine", "shared.txt": "mine"})
    project.git("add", "committed.txt")
    project.git("commit", "-qm", "A person's commit")
    builds.blocked("intent gap", INTENT, rules=GAP, files=files)
    assert {project.read(name) for name in ("committed.txt", "README.md", "new.txt", "shared.txt")} == {
        "mine"
    }
    assert not (project.root / "greet.py").exists()
    assert builds.script.ids == ["plan", "implement", "review/quick", "triage", "triage"]


def test_an_edit_after_the_checks_is_checked_too(builds):
    builds.stop_at("review/quick", INTENT, *QUICK, commands=["grep Hello greet.py"])
    Path(builds.script.calls[-1]["cwd"], "greet.py").write_text("broken")
    builds.blocked("implementation verification failed", SPEC)


def test_a_persons_commit_is_not_the_implementers_work(builds):
    builds.stop_at("implement", INTENT)
    builds.project.commit({"committed.txt": "mine"})
    builds.project.write({"new.txt": "mine"})
    builds.blocked("implementation verification failed", INTENT, files={})


def kill_9_while_implementing(builds, files):
    pid = builds.script.folder / "pid"
    kills = {"id": "implement", "write": files, "run": f"kill -9 $(cat {pid}); sleep 60"}
    build = [*BOSS, "build", INTENT, *QUICK, "--agent", builds.script.agent(kills, *story_rules("*", GREET))]
    started = subprocess.run(["sh", "-c", f'echo $$ > {pid}; exec "$@"', "sh", *build], capture_output=True)
    assert started.returncode == -9


def test_after_kill_9_only_the_implementers_files_are_set_aside(builds):
    kill_9_while_implementing(builds, GREET)
    builds.project.write({"new.txt": "mine"})
    builds.blocked("intent gap", INTENT, rules=GAP)
    assert builds.project.git("status", "--porcelain") == "?? new.txt"
    assert builds.script.ids.count("plan") == 1


def test_a_contract_that_changed_around_a_kill_is_put_back(builds):
    kill_9_while_implementing(builds, {SPEC: "<intent-contract>\nSomething easier\n</intent-contract>\n"})
    assert "Nobody is greeted." in builds.done(INTENT).contract


class Killed(BaseException):
    """Stands for kill -9: from the moment it is raised, nothing more reaches the journal."""


@pytest.mark.parametrize("rules", [LONG_WAY, GAP], ids=["done", "blocked"])
def test_a_crash_before_any_record_changes_nothing(builds, tmp_path, monkeypatch, rules):
    project, put = builds.project, Journal.put
    shutil.copytree(project.root, tmp_path / "start")

    def ending():
        spec = re.sub(r"-[0-9a-f]{8}\b", "", project.read(SPEC))
        return (
            spec,
            project.git("ls-files"),
            project.read("README.md"),
            project.git("log", "--format=%s"),
            project.is_clean(),
        )

    code = builds.run(INTENT, *QUICK, rules=rules).code
    expected, calls = ending(), builds.script.ids
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project.root)
    shutil.rmtree(builds.script.folder)
    monkeypatch.chdir(shutil.copytree(tmp_path / "start", project.root))
    died_at, is_dead = [], False

    def dying(journal, key, value):
        """Each life ends just before the first step that no life has died at."""
        nonlocal is_dead
        if not is_dead and key.startswith("step/") and key not in died_at:
            died_at.append(key)
            is_dead = True
        if is_dead:
            raise Killed
        put(journal, key, value)

    monkeypatch.setattr(Journal, "put", dying)
    result = None
    while not result:
        is_dead = False
        with contextlib.suppress(Killed):
            result = builds.run(INTENT, *QUICK, rules=rules)
    assert (result.code, ending(), builds.script.ids) == (code, expected, calls)
    assert len(died_at) > 15
