"""Runs that the last release's own code makes, with a scripted agent, for today's code to open."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.projects import BOSS

COMMIT = "a0de30e"
_REPOSITORY = Path(__file__).parents[2]


@dataclass
class Release:
    folder: Path

    @classmethod
    def unpacked(cls, folder):
        archive = subprocess.run(
            ["git", "archive", COMMIT, "src", "tests/support"], cwd=_REPOSITORY, capture_output=True
        )
        if archive.returncode:
            pytest.skip(f"this clone lacks the commit {COMMIT}")
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
        release = cls(folder)
        assert Path(release._evaluate("import boss", "boss.__file__")).is_relative_to(folder)
        return release

    @property
    def env(self):
        return os.environ | {"PYTHONPATH": f"{self.folder / 'src'}{os.pathsep}{self.folder}"}

    def _evaluate(self, imports, expression):
        code = f"import json; {imports}; print(json.dumps({expression}))"
        return json.loads(
            subprocess.check_output([sys.executable, "-c", code], cwd=self.folder, env=self.env)
        )

    def pipeline_rules(self):
        """Its own, since documents must follow its templates."""
        return self._evaluate("from tests.support.pipeline_rules import pipeline_rules", "pipeline_rules()")

    def boss(self, project, script, *args, rules):
        return project.boss(*args, "--agent", script.agent(*rules), env=self.env)

    def killed(self, project, script, *args, rules, during, leaving=None):
        """SIGKILL while the agent works on the task `during`, and has written the files `leaving`."""
        reached = script.folder / "reached"
        hang = {"id": during, "write": leaving or {}, "run": f"touch {reached}; sleep 600"}
        command = [*BOSS, *args, "--agent", script.agent(hang, *rules)]
        with (
            (script.folder / "release.log").open("w+") as log,
            subprocess.Popen(command, cwd=project.root, env=self.env, stdout=log, stderr=log) as boss,
        ):
            while not reached.exists():
                assert boss.poll() is None, Path(log.name).read_text()
                time.sleep(0.05)
            boss.kill()
