"""How many git processes a scripted run, build and epic start, by git's own trace, and their CPU time."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from tests.support.build_rules import story_rules
from tests.support.builds import INTENT, TESTED_GREET
from tests.support.epics import builds_part, epic_files, story
from tests.support.pipeline_rules import CONFIG, REQUIREMENT, auto_rules
from tests.support.projects import BOSS, Project, Script

_STORIES = [story("1"), story("2"), story("3", "1")]
COMMANDS: dict[str, tuple[list[str], Callable[[], list[dict[str, object]]]]] = {
    "run": (["run", REQUIREMENT, "--quick"], auto_rules),
    "build": (["build", INTENT], lambda: story_rules("*", TESTED_GREET)),
    "epic": (["epic", "epic"], lambda: [rule for each in _STORIES for rule in builds_part(each["id"])]),
}


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for name in COMMANDS:
        figures[f"{name}_git_processes"], figures[f"{name}_cpu_s"] = _count(name)
    return figures


def _count(name: str) -> tuple[int, float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(
            os.environ,
            BOSS_APPS_HOME=f"{folder}/apps",
            XDG_STATE_HOME=f"{folder}/state",
            GIT_CONFIG_GLOBAL=os.devnull,
            PYTHONDONTWRITEBYTECODE="",
        ),
    ):
        project, trace = Project(Path(folder).resolve() / "project"), Path(folder, "trace")
        project.write(
            CONFIG | {".gitignore": "__pycache__/\n"} | (epic_files(_STORIES) if name == "epic" else {})
        )
        project.git("init", "--quiet")
        project.git("config", "user.name", "Benchmark")
        project.git("config", "user.email", "benchmark@example.com")
        project.commit({})
        arguments, rules = COMMANDS[name]
        command = [*BOSS, *arguments, "--agent", Script(Path(folder, "script")).agent(*rules())]
        env, before = os.environ | {"GIT_TRACE": str(trace)}, os.times()
        try:
            subprocess.run(command, cwd=project.root, env=env, capture_output=True, check=True)
            after = os.times()
        finally:
            project.boss("app", "stop")
        seconds = after.children_user + after.children_system - before.children_user - before.children_system
        return trace.read_text().count("trace: built-in: git"), seconds


if __name__ == "__main__":
    print(json.dumps({name: round(value, 2) for name, value in measure().items()}, indent=2))
