"""A real Temporal server on loopback, a bare remote, and workers with a clone and a scripted agent each."""

import contextlib
import os
import socket
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.loopback import TOOLS
from tests.support.projects import BOSS, Project, Result, Script

TEMPORAL = TOOLS / "temporal" / "bin" / "temporal"
_PATIENCE_S = 150


def eventually(condition, what):
    """The first true value of `condition()`. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + _PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Started:
    """A process in the background, with its output in files."""

    process: subprocess.Popen
    folder: Path

    @property
    def output(self):
        return (self.folder / "stderr").read_text()

    def says(self, text):
        eventually(lambda: text in self.output or self.process.poll() is not None, repr(text))
        assert text in self.output, self.output

    def kill(self):
        self.process.kill()
        self.process.wait()

    def result(self):
        eventually(lambda: self.process.poll() is not None, f"the end of {self.folder}")
        assert "Traceback" not in self.output, self.output
        return Result(self.process.returncode, (self.folder / "stdout").read_text(), self.output)


@dataclass
class Worker(Started):
    name: str
    clone: Project
    script: Script


@dataclass
class Cluster:
    folder: Path
    project: Project
    port: int = field(default_factory=free_port)
    started: list[Started] = field(default_factory=list)

    def __post_init__(self):
        self.address = f"127.0.0.1:{self.port}"
        self.remote = self.bare("remote.git")
        self.flags = ["--temporal", self.address, "--remote", str(self.remote.root)]
        (self.folder / "temporal.toml").touch()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
        self.env = inherited | {"TEMPORAL_CONFIG_FILE": str(self.folder / "temporal.toml")}

    def bare(self, name):
        subprocess.run(["git", "init", "--quiet", "--bare", self.folder / name], check=True)
        return Project(self.folder / name)

    def start_server(self, *options):
        assert TEMPORAL.exists(), "source the scripts in .ci/setup first"
        run_dir = [
            "--ip",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--db-filename",
            self.folder / "temporal.db",
        ]
        offline = ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        command = [TEMPORAL, "server", "start-dev", "--headless", *run_dir, *offline, *options]
        self.server = self._start(command, self.folder, {})
        eventually(lambda: self.temporal("workflow", "count").returncode == 0, "the server")

    def temporal(self, *args):
        command = [TEMPORAL, *args, "--address", self.address]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)

    def workers(self, names, rules, *options, remote=None, env=None):
        """`rules(name)` are each one's agent's. Each has its own state folder, as on a machine of its own."""
        workers = []
        for name in names:
            home = self.folder / name
            if not home.exists():
                origin = (remote or self.remote).root
                subprocess.run(
                    ["git", "clone", "-q", origin, home / "clone"], check=True, capture_output=True
                )
            clone, script = Project(home / "clone"), Script(home / "script")
            command = [*BOSS, "worker", "--temporal", self.address, "--remote", "origin", "--name", name]
            command += ["--agent", script.agent(*rules(name)), *options]
            started = self._start(command, clone.root, {"XDG_STATE_HOME": str(home / "state"), **(env or {})})
            workers.append(Worker(started.process, started.folder, name, clone, script))
        for worker in workers:
            worker.says("serves origin")
        return workers

    def boss(self, *args, env=None):
        as_json = [] if args[0] == "worker" else ["--json"]
        return self._start([*BOSS, *args, *as_json], self.project.root, env or {})

    def refs(self):
        return self.remote.git("for-each-ref", "--format=%(refname)").split()

    def _start(self, command, cwd, env):
        folder = self.folder / f"process-{len(self.started)}"
        folder.mkdir()
        with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as err:
            process = subprocess.Popen(
                command, cwd=cwd, env=self.env | env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        self.started.append(Started(process, folder))
        return self.started[-1]


@contextlib.contextmanager
def cluster_in(folder, project):
    folder.mkdir()
    cluster = Cluster(folder, project)
    try:
        yield cluster
    finally:
        for started in reversed(cluster.started):
            started.kill()
