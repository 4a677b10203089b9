import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from boss.agents import host
from boss.agents.tasks import Task
from boss.documents import frontmatter
from boss.hosts.hooks import writes
from boss.state import legacy
from boss.state.records import RUN, Outcome, RunRecord
from boss.state.run_dirs import feature_dir, run_dir_for
from boss.system import lock

META = ".boss/shop/.meta"
EVERY_EVENT = [
    ("SessionStart", {"source": "startup"}),
    ("SessionStart", {"source": "resume"}),
    ("PreToolUse", {"tool_name": "Write", "tool_input": {"file_path": f"{META}/execution.json"}}),
    ("PostToolUse", {"tool_name": "Write", "tool_input": {"file_path": ".boss/shop/prd.md"}}),
    ("PostToolUse", {"tool_name": "Bash", "tool_input": {"command": "boss next"}}),
    ("SubagentStart", {"agent_id": "a", "agent_type": "general-purpose"}),
    ("SubagentStop", {"agent_id": "a", "agent_type": "general-purpose"}),
    ("Stop", {}),
    ("Notification", {"message": "Claude needs your permission"}),
    ("SessionEnd", {"reason": "other"}),
]


class Claude:
    """Calls the commands in the installed settings, as Claude Code does."""

    def __init__(self, root):
        self.root = root
        self.directory = feature_dir(root, "shop")
        self.settings = root / ".claude/settings.json"
        self.env = {"CLAUDE_PROJECT_DIR": str(root)}

    def call(self, command, stdin):
        return subprocess.run(
            command, shell=True, input=stdin, capture_output=True, env=os.environ | self.env
        )

    def command(self, event, tool=""):
        groups = json.loads(self.settings.read_text())["hooks"][event]
        [group] = [group for group in groups if tool in group.get("matcher", "").split("|")]
        return group["hooks"][0]["command"]

    def fire(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": "one", "cwd": str(self.root)} | fields
        done = self.call(self.command(event, fields.get("tool_name", "")), json.dumps(payload).encode())
        assert (done.returncode, done.stderr) == (0, b"")
        reply = json.loads(done.stdout or "{}")
        return reply.get("hookSpecificOutput", reply)

    def fire_all(self):
        return [self.fire(event, **fields) for event, fields in EVERY_EVENT]

    def denies(self, path, tool="Write"):
        reply = self.fire("PreToolUse", tool_name=tool, tool_input={"file_path": str(self.root / path)})
        assert reply.get("permissionDecision", "deny") == "deny", (
            "an allow would bypass the user's permissions"
        )
        return bool(reply)

    def write(self, path, text):
        (self.root / path).parent.mkdir(exist_ok=True)
        (self.root / path).write_text(text)
        reply = self.fire("PostToolUse", tool_name="Write", tool_input={"file_path": str(self.root / path)})
        return reply.get("additionalContext", "")

    def shell(self, command, event="PostToolUse", **fields):
        self.fire(event, tool_name="Bash", tool_input={"command": command}, **fields)

    def history(self):
        with contextlib.closing(self.directory.journal()) as journal:
            return [(event.subject, event.text) for event in journal.events(kind="hook")]


def record_run(run_dir, outcome, agent="host"):
    with contextlib.closing(run_dir.journal()) as journal:
        journal.put(RUN, RunRecord("Shop", run_dir.name, {}, agent, None, 1, 0, outcome))


@pytest.fixture
def claude(cli, folder):
    cli("install", "--host", "claude")
    cli("init", "shop")
    return Claude(folder.root)


@pytest.fixture
def by_hand(claude, cli):
    cli("stage", "update", "shop", 1, "running")
    return claude


@pytest.fixture
def hosted(by_hand):
    """A live run that waits for the PM."""
    run_dir = by_hand.directory
    record_run(run_dir, Outcome("running"))
    task = Task(id="plan/prd", kind="prd", role="pm", prompt="", cwd=".", access="read", answer_schema={})
    with contextlib.closing(run_dir.journal()) as journal, lock.exclusive(run_dir.lock_file, what="shop"):
        host._post(journal, host._Posted(task, time.time()))
        yield by_hand


def test_all_ten_hooks_are_recorded(hosted):
    hosted.fire_all()
    assert [hook for hook, _ in hosted.history()] == [
        *("session-start", "session-resume", "before-write", "after-write", "after-shell"),
        *("subagent-start", "subagent-stop", "stop", "notification", "session-end"),
    ]
    assert hosted.history()[8][1] == "In shop, stage 1 (planning): Claude needs your permission"


@pytest.mark.parametrize("ended", [None, "failed"])
def test_nothing_happens_when_no_run_is_active(claude, cli, ended):
    if ended:
        cli("stage", "update", "shop", 1, "running")
        cli("stage", "update", "shop", 1, ended)
        record_run(claude.directory, Outcome(ended))
    assert (claude.fire_all(), claude.history()) == ([{}] * 10, [])


def test_nothing_happens_for_bosss_own_agents(hosted):
    hosted.env["BOSS_AGENT"] = "1"
    assert (hosted.fire_all(), hosted.history()) == ([{}] * 10, [])


def test_nothing_happens_once_boss_is_gone(hosted):
    launcher = hosted.root / ".boss/.meta/install/hook"
    launcher.write_text(launcher.read_text().replace("python=", "python=/gone"))
    assert hosted.fire_all() == [{}] * 10


def test_a_live_run_guards_bosss_files_and_no_others(hosted):
    (hosted.root / "link").symlink_to(META)
    guarded = [
        f"{META}/execution.json",
        "link/journal.db",
        f"src/../{META}/x",
        ".BOSS/shop/.META/execution.json",
    ]
    guarded += [".boss/shop/prd.md", ".boss/config.toml", "harness/plugins/a/gate.sh", f"{META}/host/plan.md"]
    guarded += [".boss/.meta/worktrees/shop-1/.boss/shop/prd.md"]
    free = [
        ".boss/.meta/worktrees/shop-1/src/app.py",
        "src/app.py",
        "docs/architecture.md",
        ".bossy/x",
        "a/execution.json",
        f"{META}/host/p.answer.json",
    ]
    assert [path for path in guarded + free if hosted.denies(path)] == guarded
    assert hosted.denies(guarded[0], "Edit")


def test_a_live_build_is_guarded_too(claude):
    run_dir = run_dir_for(claude.root, "build", "fix it")
    record_run(run_dir, Outcome("running"))
    with lock.exclusive(run_dir.lock_file, what="build"):
        assert claude.denies(run_dir.meta / "journal.db")
        assert not claude.denies(run_dir.meta / "host/plan.answer.json")


def test_a_paused_run_lets_its_documents_be_edited(by_hand):
    record_run(by_hand.directory, Outcome("paused", 4, "The plan waits for your approval."))
    paths = [".boss/shop/prd.md", ".boss/config.toml", ".boss/prd.md", f"{META}/execution.json"]
    assert [by_hand.denies(path) for path in paths] == [False, False, True, True]
    assert "waits for your approval" in by_hand.fire("SessionStart", source="startup")["additionalContext"]
    by_hand.shell("ls")
    assert "after-shell" not in dict(by_hand.history())


def test_an_artifact_written_by_hand_is_checked_and_listed(by_hand, cli, folder):
    folder.write({".boss/templates/prd.md.template": "## 摘要\n## Risks\n{{OWNER}}\n## {{TOPIC}}\n"})
    advice = by_hand.write(".boss/shop/prd.md", "# Shop\n```\n## Summary\n```\n{{OWNER}}")
    assert all(fault in advice for fault in ("no `## Summary`", "sections Risks;", "OWNER"))
    assert by_hand.write(".boss/shop/prd.md", "## 摘要\r\n茶\r\n## risks\r\n") == ""
    assert "artifacts: prd.md" in cli("stage", "check", "shop", 1).output
    assert json.loads(folder.read(f"{META}/execution.json"))["stages"]["1"]["artifacts"] == ["prd.md"]
    assert not (folder.root / META / "execution.damaged.json").exists()


def test_an_answer_that_is_not_json_is_pointed_out(hosted):
    assert "not one JSON object" in hosted.write(f"{META}/host/p.answer.json", '```json\n{"a": 1}\n```')
    assert "not one JSON object" in hosted.write(f"{META}/host/p.answer.json", '{"a": "x\ny"}')
    assert hosted.write(f"{META}/host/p.answer.json", '{"a": 1}') == ""


def test_shell_commands_are_recorded_without_secrets_and_decide_no_gate(hosted, folder):
    hosted.env["SHOP_TOKEN"] = "hunter2hunter2"
    hosted.shell("PASS=abc /usr/bin/curl -u me:abc host", tool_response={"stdout": "abc"})
    hosted.shell("cd web && npm run test:unit", tool_response={"stdout": "...\n3 passed hunter2hunter2\n"})
    hosted.shell("uv run pytest -q", "PostToolUseFailure", error="Exit code 3\n1 failed")
    assert [text for _, text in hosted.history()] == [
        "`curl` ended with exit 0",
        "Check `npm test:unit` ended with exit 0, as the host reports: 3 passed [masked]",
        "Check `pytest` ended with exit 3, as the host reports: 1 failed",
    ]
    assert json.loads(folder.read(f"{META}/execution.json"))["qualityGates"] == {}


def test_a_subagents_time_and_documents_are_recorded(by_hand):
    by_hand.fire("SubagentStart", agent_id="a", agent_type="pm")
    by_hand.write(".boss/shop/prd.md", "## Summary\nTea.")
    by_hand.fire("SubagentStop", agent_id="a", agent_type="pm")
    text = dict(by_hand.history())["subagent-stop"]
    assert text.startswith("Subagent pm stopped after ")
    assert text.endswith(" s and left prd.md. Stage 1 lacks architecture.md, ui-spec.md.")


def test_only_the_driving_conversation_is_reminded_and_only_once(hosted):
    hosted.shell(".boss/.meta/install/boss next")
    assert hosted.fire("Stop", session_id="another") == {}
    assert hosted.fire("Stop", stop_hook_active=True) == {}
    assert hosted.fire("Stop", background_tasks=[{"id": "a"}]) == {}
    assert hosted.fire("Stop")["decision"] == "block"
    assert hosted.fire("Stop") == {}


def test_a_resumed_conversation_is_told_where_it_stopped(hosted):
    hosted.fire("Stop")
    told = hosted.fire("SessionStart", source="resume")["additionalContext"]
    assert "last stopped at shop, stage 1 (planning), waiting for plan/prd" in told


def test_a_new_conversation_is_told_what_is_missing(hosted):
    assert "PATH" not in hosted.fire("SessionStart", source="startup")["additionalContext"]
    hosted.env["PATH"] = "/nowhere"
    told = hosted.fire("SessionStart", source="startup")["additionalContext"]
    assert "needs git" in told
    assert f"Run it as {hosted.root}/.boss/.meta/install/boss" in told


def test_the_end_of_a_conversation_leaves_a_summary_and_no_stale_drafts(hosted, folder):
    folder.write({f"{META}/.boss-old.tmp": "", f"{META}/.boss-new.tmp": ""})
    os.utime(folder.root / META / ".boss-old.tmp", (0, 0))
    hosted.fire("SessionEnd")
    assert "- 1 planning: running" in folder.read(f"{META}/session-summary.md")
    assert [path.name for path in (folder.root / META).glob("*.tmp")] == [".boss-new.tmp"]


def test_hooks_in_the_home_folder_work_but_do_not_double_the_projects(hosted, cli):
    cli("install", "--user")
    hosted.settings = Path.home() / ".claude/settings.json"
    assert not hosted.denies(f"{META}/execution.json")
    cli("uninstall")
    assert hosted.denies(f"{META}/execution.json")


def test_the_skill_brings_the_hooks_only_where_boss_install_has_not_run(hosted, cli):
    declared = frontmatter.split((hosted.root / ".claude/skills/boss/SKILL.md").read_text(), "skill")[0]
    assert declared["hooks"].keys() == json.loads(hosted.settings.read_text())["hooks"].keys()
    hosted.settings.write_text(json.dumps(declared))
    hosted.env["PATH"] = str(Path(sys.executable).parent)
    assert not hosted.denies(f"{META}/execution.json")
    shutil.rmtree(hosted.root / ".boss/.meta/install")
    assert hosted.denies(f"{META}/execution.json")
    as_teammate = hosted.env
    for change in ({"BOSS_AGENT": "1"}, {"PATH": str(hosted.root)}):
        hosted.env = as_teammate | change
        assert not hosted.denies(f"{META}/execution.json")
    hosted.env = as_teammate
    cli("install", "--user")
    assert not hosted.denies(f"{META}/execution.json")


@pytest.mark.parametrize(
    "stdin",
    [b"", b"\xff{", b"[]", b'{"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": 1}'],
)
def test_odd_input_stops_nothing(hosted, stdin):
    done = hosted.call(hosted.command("Stop"), stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_broken_journal_is_reported_and_stops_nothing(by_hand):
    (by_hand.directory.meta / "journal.db").write_bytes(b"not a database" * 100)
    done = by_hand.call(by_hand.command("Stop"), b'{"hook_event_name": "Stop"}')
    assert (done.returncode, done.stdout, b"not a database" in done.stderr) == (1, b"", True)


def test_no_hook_imports_a_slow_module(hosted):
    launcher = hosted.root / ".boss/.meta/install/hook"
    launcher.write_text(launcher.read_text().replace("-I -S", "-I -S -X importtime"))
    for event, fields in EVERY_EVENT:
        payload = json.dumps({"hook_event_name": event} | fields).encode()
        lines = hosted.call(hosted.command("Stop"), payload).stderr.decode().splitlines()
        imported = {line.rpartition("|")[2].strip() for line in lines}
        assert "boss.hosts.hooks.main" in imported
        assert not imported & {"typing", "pathlib", "msgspec", "click"}


def test_the_hooks_know_the_same_artifacts_as_the_pipeline():
    assert {int(stage): names for stage, names in writes.ARTIFACTS.items()} == legacy.ARTIFACTS


def test_a_roles_subagent_starts_its_stage_and_a_session_checks_and_archives(by_hand, project):
    def second():
        return json.loads(project.read(f"{META}/execution.json"))["stages"]["2"]["status"]

    project.boss("stage", "update", "shop", "1", "completed", "--artifact", "gone.md")
    for other in ("general-purpose", "boss-backend"):
        by_hand.fire("SubagentStart", agent_id="a", agent_type=other)
    assert second() == "pending"
    by_hand.fire("SubagentStart", agent_id="a", agent_type="boss-tech-lead")
    assert second() == "running"

    project.write({"go.mod": ""})
    by_hand.env["PATH"] = ""
    told = by_hand.fire("SessionStart", source="startup")["additionalContext"]
    assert all(text in told for text in ("lacks gone.md", "go is not on PATH"))
    by_hand.fire("SessionEnd", reason="other")
    (archive,) = (project.root / META).glob("metrics-*.json")
    assert "1" in json.loads(archive.read_text())["stageTimings"]
