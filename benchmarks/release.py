"""How long a release leaves an app with 100 MB of data unreachable, beside the app's own start-up time."""

import json
import os
import socket
import sqlite3
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from unittest import mock

import httpx

from boss.deploy import ports, running
from tests.support.apps import START, add, app_of, configured, notes, released, seen
from tests.support.projects import Project

ROUNDS, MEGABYTES = 5, 100


def measure() -> dict[str, float]:
    """The worst of the releases. The allowance is 1.5 times the median start-up time, plus a second."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, BOSS_APPS_HOME=f"{folder}/apps", XDG_STATE_HOME=f"{folder}/state"),
    ):
        project = Project(Path(folder).resolve() / "project")
        project.write(configured() | notes(0))
        project.git("init", "--quiet")
        project.git("config", "user.name", "Benchmark")
        project.git("config", "user.email", "benchmark@example.com")
        url, app = released(project).url, app_of(project)
        try:
            with closing(sqlite3.connect(app.data / "notes.db")) as db, db:
                db.execute("CREATE TABLE files (content)")
                db.executemany("INSERT INTO files VALUES (randomblob(10000))", [()] * (MEGABYTES * 100))
            down = max(_downtime(project, url, version) for version in range(1, ROUNDS + 1))
            if len(seen(url)["notes"]) != ROUNDS or seen(url)["version"] != ROUNDS:
                raise RuntimeError("A release was not made, or lost a note.")
        finally:
            running.stop(app)
        start_up = statistics.median(_start_up(project, app.data) for _ in range(ROUNDS))
    return {"downtime_s": down, "start_up_s": start_up, "downtime_vs_allowed": down / (1.5 * start_up + 1)}


def _downtime(project: Project, url: str, version: int) -> float:
    """The longest time between two answers."""
    add(url, f"note-{version}")
    answered = [time.perf_counter()]
    with ThreadPoolExecutor(1) as pool:
        release = pool.submit(released, project, notes(version))
        while not release.done():
            answered += [time.perf_counter()] if _answers(httpx.URL(url).port or 0) else []
        release.result()
    return max(later - earlier for earlier, later in pairwise([*answered, time.perf_counter()]))


def _start_up(project: Project, data: Path) -> float:
    port, started = ports.free_port(), time.perf_counter()
    env = os.environ | {"HOST": ports.HOST, "PORT": str(port), "DATA_DIR": str(data)}
    with subprocess.Popen(
        f"exec {START}", shell=True, cwd=project.root, env=env, stderr=subprocess.DEVNULL
    ) as app:
        while not _answers(port) and app.poll() is None:
            pass
        seconds = time.perf_counter() - started
        app.terminate()
    return seconds


def _answers(port: int) -> bool:
    time.sleep(0.01)
    try:
        with socket.create_connection((ports.HOST, port)) as caller:
            caller.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            return b" 200 " in caller.makefile("rb").read()
    except OSError:
        return False


if __name__ == "__main__":
    print(json.dumps({name: round(value, 2) for name, value in measure().items()}, indent=2))
