"""Recording the host's shell commands, subagents and notifications in a run's history."""

from __future__ import annotations

import os
import time

from boss.hosts.hooks import active
from boss.hosts.hooks.writes import ARTIFACTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boss.hosts.hooks.event import HookEvent

_DRIVING = ("run", "build", "epic", "resume", "next", "submit")
_RUNNERS = {
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "cargo",
    "go",
    "make",
    "mvn",
    "gradle",
    "anchor",
    "playwright",
    "boss",
}
_CHECK_VERBS = {"test", "build", "lint", "check", "vet", "clippy", "gate"}
_CHECKERS = {"pytest", "unittest", "vitest", "jest", "cypress", "tsc", "eslint", "biome", "ruff", "mypy"}
_STAGES = {
    **dict.fromkeys(("boss-pm", "boss-architect", "boss-ui-designer"), "1"),
    **dict.fromkeys(("boss-tech-lead", "boss-scrum-master"), "2"),
    **dict.fromkeys(("boss-frontend", "boss-backend"), "3"),
    "boss-devops": "4",
}
"""By the subagent's type. QA is in none, since it works in two."""
_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD")


def after_shell(event: HookEvent) -> dict[str, Any]:
    """A command's arguments and output can hold secrets, so little of either is kept."""
    words = _words(event.text("tool_input", "command"))
    error = event.text("error")
    code = error.partition("\n")[0].removeprefix("Exit code ") if error.startswith("Exit code ") else ""
    ending = "ended with exit 0" if event.name == "PostToolUse" else f"ended with exit {code or 'unknown'}"
    if check := _check(words):
        output = (error or event.text("tool_response", "stdout")).strip()
        text = f"Check `{check}` {ending}, as the host reports: {_masked(output.rpartition(chr(10))[2])}"
    else:
        text = f"`{words[0] if words else ''}` {ending}"
    drives = any(word == "boss" and verb in _DRIVING for word, verb in zip(words, words[1:], strict=False))
    for run in event.own_runs():
        run.log("after-shell", text)
        if drives:
            run.put(f"hook/{event.session}/drives", {"at": time.time()})
    return {}


def _words(command: str) -> list[str]:
    """Without folders, quotes and variable settings."""
    spaced = command[:4000].replace(";", " ").replace("&", " ")
    return [os.path.basename(word.strip("\"'()")) for word in spaced.split() if "=" not in word]


def _check(words: list[str]) -> str:
    """The test, build or lint command among the words, if there is one."""
    for index, word in enumerate(words):
        verbs = [verb for verb in words[index + 1 : index + 3] if verb.partition(":")[0] in _CHECK_VERBS]
        if word in _CHECKERS or (word in _RUNNERS and verbs):
            return word if word in _CHECKERS else f"{word} {verbs[0]}"
    return ""


def _masked(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and any(word in name for word in _SECRET_WORDS):
            text = text.replace(value, "[masked]")
    if "://" in text and "@" in text:
        from boss.system.secrets import mask  # slow to import, and seldom needed

        return mask(text)
    return text


def subagent_start(event: HookEvent) -> dict[str, Any]:
    if (number := _STAGES.get(event.text("agent_type"))) and not event.runs():
        _start_stage(event.root, number)
    for run in event.own_runs():
        run.put(_subagent_key(event), {"at": time.time()})
        roles = ", ".join(dict.fromkeys(task["role"] for task in run.waiting_tasks()))
        text = f"Subagent {event.text('agent_type')} started in {run.position()}"
        run.log("subagent-start", text + (f", where tasks wait for {roles}" if roles else ""))
    return {}


def _start_stage(root: str, number: str) -> None:
    """Only where one feature alone, moved by hand, has that stage next. A run moves its own stages."""
    waiting = []
    for folder in active.children(f"{root}/.boss"):
        if os.path.exists(f"{folder}/.meta/journal.db"):
            run = active.ActiveRun(f"{folder}/.meta", live=False)
            stages = run.get("execution").get("stages", {})
            left = [
                (n, s["status"]) for n, s in stages.items() if s["status"] not in ("completed", "skipped")
            ]
            waiting += [run.name] if not run.record and left[:1] == [(number, "pending")] else []
    if len(waiting) == 1:
        import subprocess  # slow to import, and seldom needed

        command = [os.environ["BOSS_LAUNCHER"], "stage", "update", waiting[0], number, "running"]
        subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True)


def subagent_stop(event: HookEvent) -> dict[str, Any]:
    for run in event.own_runs():
        if started := run.get(_subagent_key(event)).get("at"):
            files = active.children(f"{run.meta}/host" if run.hosted else run.folder or "")
            made = [
                os.path.basename(file)
                for file in files
                if file.endswith(".answer.json" if run.hosted else ".md")
                and os.lstat(file).st_mtime >= started
            ]
            text = f"Subagent {event.text('agent_type')} stopped after {time.time() - started:.1f} s"
            run.log("subagent-stop", f"{text} and left {', '.join(made) or 'no document'}. {_remaining(run)}")
    return {}


def _subagent_key(event: HookEvent) -> str:
    return f"hook/{event.session}/subagent/{event.text('agent_id')}"


def _remaining(run: active.ActiveRun) -> str:
    running = run.running_stage()
    if run.hosted or not running:
        return f"Tasks not yet submitted: {len(run.waiting_tasks())}."
    number, stage = running
    missing = [name for name in ARTIFACTS[number] if name not in stage["artifacts"]]
    return f"Stage {number} lacks {', '.join(missing) or 'no artifact'}."


def notification(event: HookEvent) -> dict[str, Any]:
    for run in event.own_runs():
        run.log("notification", f"In {run.position()}: {_masked(event.text('message'))}")
    return {}
