import os
import sys
import uuid

import pytest

from boss.system import process_marks
from tests.support.model_server.bench import bench


@pytest.fixture
def api(tmp_path, monkeypatch):
    """The built-in agent on the scripted server, under the name of a model that has a price."""
    with bench("api:openai-chat:gpt-4o", tmp_path / "bench", monkeypatch) as started:
        yield started


@pytest.fixture
def model(request, tmp_path, monkeypatch):
    """The real agent that `on` names, in front of the scripted server."""
    with bench(request.param, tmp_path / "bench", monkeypatch) as started:
        yield started


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a Python script on PATH under a CLI's name. `emit(**event)` prints an event."""
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(name, body=""):
        head = "import json, os, sys, time\ndef emit(**event): print(json.dumps(event), flush=True)"
        (folder / name).write_text(f"#!{sys.executable} -IS\n{head}\n{body}\n")
        (folder / name).chmod(0o755)
        return name

    return install


@pytest.fixture
def leftovers(monkeypatch):
    """The command lines of the live processes that were started after this fixture."""
    scope = uuid.uuid4().hex
    monkeypatch.setenv(process_marks.variable(scope), "1")
    return lambda: [process.cmdline() for process in process_marks.members(scope)]
