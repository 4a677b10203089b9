"""The real agent CLIs, in front of a scripted model server, with Boss installed into them."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from boss.agents.tasks import file_stem
from boss.state.run_dirs import feature_dir
from tests.support.model_server.bench import bench
from tests.support.pipeline_rules import CONFIG, answers

pytestmark = pytest.mark.clis
OFFER = re.compile(r"\\n- boss: |<name>boss</name>")
HEADLESS = {
    "claude": ["-p", "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Skill,Agent,Write"],
    "codex": ["exec", "-"],
    "opencode": ["run", "--title", "test"],
    "gemini": ["--skip-trust", "-o", "json"],
}


def heading(name, project):
    """What tells the scripted server which rule to follow."""
    return f"# Task {name} (user)\n\nWork in `{project.root}`"


def talk(host, project, *flags):
    env = os.environ | {"PWD": str(project.root)}
    prompt = f"{heading('user', project)}\n\nboss mode: a notes app"
    command = [host, *HEADLESS[host], *flags]
    done = subprocess.run(command, cwd=project.root, env=env, input=prompt, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("host", HEADLESS)
def test_the_skill_is_offered_from_the_project_and_from_home(host, project, tmp_path, monkeypatch):
    with bench(host, tmp_path / "bench", monkeypatch) as model:
        model.agent({"id": "user", "text": "Hello."})
        env = os.environ | {"HOME": str(model.folder / "home")}

        def is_offered_after(*command):
            assert project.boss(*command, env=env).code == 0
            talk(host, project)
            return bool(OFFER.search(json.dumps(model.requests[-1])))

        assert is_offered_after("install", "--host", host)
        assert not is_offered_after("uninstall")
        assert is_offered_after("install", "--host", host, "--user")
        if host in ("opencode", "gemini"):
            project.boss("uninstall", "--user", env=env)
            assert is_offered_after("install", "--host", "codex")


def test_claude_code_takes_the_hooks_from_a_skill_that_came_alone(project, tmp_path, monkeypatch):
    for command in (["install"], ["init", "notes"], ["stage", "update", "notes", "1", "running"]):
        project.boss(*command)
    (project.root / ".claude/settings.json").unlink()
    shutil.rmtree(project.root / ".boss/.meta/install")
    run_dir = feature_dir(project.root, "notes")
    state = run_dir.meta / "state.txt"
    write, shell = {"file_path": str(state), "content": "done"}, {"command": "git status"}
    calls = [["Skill", {"skill": "boss"}], ["Write", write], ["Bash", shell]]
    with bench("claude", tmp_path / "bench", monkeypatch) as model:
        model.agent({"id": "user", "calls": calls, "text": "Done for now."})
        talk("claude", project)
        assert "state.txt is Boss's state" in json.dumps(model.requests[-1])
    assert not state.exists()
    with contextlib.closing(run_dir.journal()) as journal:
        fired = [event.subject for event in journal.events(kind="hook")]
    assert fired == ["before-write", "after-shell", "stop"]


def test_claude_code_drives_a_run_under_the_hooks(project, tmp_path, monkeypatch):
    run_dir = feature_dir(project.root, "notes")
    export = run_dir.meta / "execution.json"
    answer_file = run_dir.meta / "host" / f"{file_stem('plan-1/prd')}.answer.json"
    # A hook of the user's own, which also tells the scripted server which conversation is the subagent's.
    reply = {"hookEventName": "SubagentStart", "additionalContext": heading("subagent", project)}
    command = f"printf %s {shlex.quote(json.dumps({'hookSpecificOutput': reply}))}"
    own_hooks = {"SubagentStart": [{"hooks": [{"type": "command", "command": command}]}]}
    project.write(CONFIG | {".claude/settings.json": json.dumps({"hooks": own_hooks})})
    project.boss("install", "--host", "claude")
    project.commit({})
    subagent = {"description": "PRD", "prompt": "Follow the instructions.", "run_in_background": False}
    calls = [
        ["Skill", {"skill": "boss"}],
        ["Bash", {"command": "boss run --agent host --roles full --feature notes 'a notes app'"}],
        ["Bash", {"command": "boss next"}],
        ["Read", {"file_path": str(export)}],
        ["Write", {"file_path": str(export), "content": '{"status": "completed"}'}],
        ["Agent", subagent],
        ["Bash", {"command": "boss submit plan-1/prd"}],
        ["Bash", {"command": "boss next"}],
    ]
    with bench("claude", tmp_path / "bench", monkeypatch) as model:
        model.agent(
            {"id": "user", "calls": calls, "text": "Done for now."},
            {"id": "subagent", "write": {str(answer_file): json.dumps(answers()["prd"])}, "text": "Written."},
        )
        talk("claude", project)
        told = json.dumps(model.requests[-1])
        model.agent({"id": "user", "text": "Hello."})
        talk("claude", project, "--continue")
        talk("claude", project)
        told_at_start = json.dumps(model.requests[-1])

    assert "Start a fresh subagent for each task" in told
    assert "plan-1/prd (pm," in told
    assert "execution.json is Boss's state" in told
    assert "plan-1/architecture (architect," in told
    assert told.count("Stop hook feedback") == 1
    assert "Boss: a run is going on at notes, stage 1 (planning)" in told_at_start
    assert json.loads(export.read_text())["status"] == "running"
    assert "The gist of prd.md" in project.read(".boss/notes/prd.md")
    with contextlib.closing(run_dir.journal()) as journal:
        assert [event.subject for event in journal.events(kind="hook")].count("subagent-start") == 1
        assert {event.subject for event in journal.events(kind="hook")} == {
            *("session-start", "session-resume", "before-write", "after-write", "after-shell"),
            *("subagent-start", "subagent-stop", "stop", "session-end"),
        }
