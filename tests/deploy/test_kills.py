"""SIGKILL after each step of a release, in Boss and in the runner, and after each step of undoing it."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from boss.deploy import running
from boss.system import lock
from tests.support.apps import MIGRATE, add, app_of, configured, eventually, notes, released, seen

pytestmark = pytest.mark.slow

# As sitecustomize: each process dies after the first step at which none has died yet.
SABOTEUR = """\
import collections, inspect, os, pathlib, sys

def die_after(owner, name, counts=collections.Counter()):
    step, visited = getattr(owner, name), pathlib.Path(__file__).with_name("visited")
    def die(*args):
        switch = args[1].switch if name == "save" else None
        point = " ".join([WHO, name, switch.phase if switch else ""]).strip()
        counts[point] += 1
        if (line := f"{point} {counts[point]}") not in visited.read_text().splitlines():
            visited.write_text(f"{visited.read_text()}{line}\\n")
            os.kill(os.getpid(), 9)
    def plain(*args, **options):
        result = step(*args, **options)
        die(*args)
        return result
    async def waiting(*args, **options):
        result = await step(*args, **options)
        die(*args)
        return result
    setattr(owner, name, waiting if inspect.iscoroutinefunction(step) else plain)

PROCESSES = {"boss.deploy.app_runner": "runner", "boss-under-test": "boss", "--with-data": "boss"}
if WHO := PROCESSES.get(sys.orig_argv[-1]):
    from boss.deploy import app_server, apps, data, running
    for owner, names in {
        apps.App: ["save"],
        data: ["back_up", "reset_release_files", "restore"],
        app_server: ["build", "start"],
        running: ["start_new_supervisor"],
    }.items():
        for name in names:
            die_after(owner, name)
"""
RELEASE = """\
import pathlib
from tests.support import apps, projects
apps.released(projects.Project(pathlib.Path.cwd()))
"""


def answer(url):
    with contextlib.suppress(httpx.TransportError):
        return seen(url)


def kill_at_each_step(project, folder, url, command, texts):
    """Until the switch is made. Returns the steps, and checks after each that nothing has changed."""
    (folder / "sitecustomize.py").write_text(SABOTEUR)
    (folder / "visited").touch()
    env = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{Path(__file__).parents[2]}"}
    app, before = app_of(project), seen(url)
    old = app.state().current.number
    for attempt in range(40):
        runner = lock.holder(app.lock_file("runner"))
        subprocess.run([sys.executable, *command], cwd=project.root, env=env, capture_output=True)
        steps = (folder / "visited").read_text().splitlines()
        if steps[-1].startswith("boss start_new_supervisor"):  # the new runner finds nobody waiting
            eventually(lambda: lock.holder(app.lock_file("runner")) != runner and not app.state().switch)  # noqa: B023
        if app.state().current.number != old:
            return steps
        eventually(lambda: running.status(app).url and answer(url))
        assert seen(url) == before | {"notes": texts, "beside": texts}, steps
        texts.append(f"after-{attempt}")
        add(url, texts[-1])
    raise AssertionError(steps)


@pytest.fixture
def url(project):
    url = released(project, configured(build="true") | notes(1)).url
    add(url, "milk")
    return url


def test_a_killed_release_leaves_the_old_one_serving_with_its_data(project, url, tmp_path):
    project.commit(notes(2, MIGRATE))
    steps = kill_at_each_step(project, tmp_path, url, ["-c", RELEASE, "boss-under-test"], texts := ["milk"])
    assert {"boss build 1", "boss start 1", "runner back_up 1", "runner restore 1", "runner start 1"} < set(
        steps
    )
    now = eventually(lambda: answer(url))
    assert (now["version"], now["columns"], now["notes"], now["beside"]) == (2, 2, texts, texts)


def test_a_killed_rollback_with_data_loses_none_of_todays(project, url, tmp_path):
    released(project, notes(2, MIGRATE))
    add(url, "eggs")
    command = ["-m", "boss", "app", "rollback", "--with-data"]
    assert "runner restore 1" in kill_at_each_step(project, tmp_path, url, command, ["milk", "eggs"])
    now = eventually(lambda: answer(url))
    assert (now["version"], now["columns"], now["notes"], now["beside"]) == (1, 1, ["milk"], ["milk"])
