"""Real repositories, the real command line, and a scripted agent to point it at."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support import warm

BOSS = [sys.executable, "-m", "boss"]


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr


@dataclass
class Project:
    root: Path

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_text()

    def git(self, *args):
        return subprocess.run(
            ["git", *args], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, files, message="Set up"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def is_clean(self):
        return self.git("status", "--porcelain") == ""

    def boss(self, *args, stdin="", env=None):
        args, env = list(map(str, args)), os.environ if env is None else env
        if warm.fits(env):
            result = Result(*warm.run(args, self.root, env, stdin))
        else:
            done = subprocess.run(
                [*BOSS, *args], cwd=self.root, input=stdin, env=env, capture_output=True, text=True
            )
            result = Result(done.returncode, done.stdout, done.stderr)
        assert "Traceback (most recent call last)" not in result.stderr or "boss/cli" not in result.stderr, (
            result.stderr
        )
        return result


@dataclass
class Script:
    """The rules of one scripted agent; see scripted_agent.py."""

    folder: Path

    def agent(self, *rules):
        """The value for --agent. Calling it again replaces the rules and keeps the calls."""
        self.folder.mkdir(exist_ok=True)
        (self.folder / "rules.json").write_text(json.dumps(rules))
        program = Path(__file__).with_name("scripted_agent.py")
        return "command:" + shlex.join(
            [sys.executable, "-I", "-S", str(program), str(self.folder / "rules.json")]
        )

    @property
    def calls(self):
        log = self.folder / "calls.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    @property
    def ids(self):
        return [call["id"] for call in self.calls]
