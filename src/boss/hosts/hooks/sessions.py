"""The start, the stops and the end of the user's conversation with the host."""

from __future__ import annotations

import os
import time

from boss.hosts.hooks import active

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boss.hosts.hooks.event import HookEvent

_LAST_STOP = "host/last-stop"
_STALE_DRAFT_S = 3600
_TOOLS = {"package.json": "node", "uv.lock": "uv", "go.mod": "go", "Cargo.toml": "cargo"}


def session_start(event: HookEvent) -> dict[str, Any]:
    resumed = event.text("source") in ("resume", "compact")
    lines = []
    for run in event.runs():
        lines.append(f"Boss: {_standing(run)}")
        if resumed and (stop := run.get(_LAST_STOP)):
            lines.append(f"The agent last stopped at {stop['where']}")
        if not resumed and (parameters := run.get("execution").get("parameters")):
            lines.append("Its settings: " + ", ".join(f"{key}={value}" for key, value in parameters.items()))
        lines += _folder_faults(run)
        run.log("session-resume" if resumed else "session-start", _where(run))
    for file, tool in _TOOLS.items() if lines else ():
        if os.path.exists(f"{event.root}/{file}") and not _on_path(tool):
            lines.append(f"The project has {file}, and {tool} is not on PATH. `boss doctor` checks the rest.")
    if lines and not _on_path("git"):
        lines.append("Boss needs git, which is not on PATH.")
    if lines and not _on_path("boss"):
        lines.append(f"`boss` is not on PATH. Run it as {os.environ['BOSS_LAUNCHER']}.")
    return event.context("\n".join(lines))


def _folder_faults(run: active.ActiveRun) -> list[str]:
    if not run.folder:
        return []
    stages = run.get("execution").get("stages", {}).values()
    listed = [name for stage in stages if stage["status"] == "completed" for name in stage["artifacts"]]
    faults = [] if os.access(run.folder, os.W_OK) else [f"Boss cannot write in {run.folder}."]
    if missing := [name for name in listed if not os.path.exists(f"{run.folder}/{name}")]:
        faults.append(f"Its folder lacks {', '.join(missing)}, which a completed stage lists.")
    return faults


def _standing(run: active.ActiveRun) -> str:
    if run.hosted:
        return f"a run is going on at {_where(run)} `boss next` hands out its tasks."
    if run.live:
        return f"a run with agents of its own is going on at {_where(run)} Leave its files alone."
    if run.stopped:
        reason = run.outcome["reason"] or "It was interrupted."
        return f"a run has stopped at {_where(run)} {reason} If the user asks, `boss resume` continues it."
    return f"stages are being moved by hand at {_where(run)} `boss stage check {run.name}` shows them."


def _where(run: active.ActiveRun) -> str:
    tasks = ", ".join(task["id"] for task in run.waiting_tasks())
    return run.position() + (f", waiting for {tasks}." if tasks else ".")


def _on_path(program: str) -> bool:
    return any(os.access(f"{folder}/{program}", os.X_OK) for folder in os.get_exec_path())


def stop(event: HookEvent) -> dict[str, Any]:
    """Only the conversation that drives a run is reminded of it, and its next stop always goes through."""
    may_remind = not event.payload.get("stop_hook_active") and not event.payload.get("background_tasks")
    reply = {}
    for run in event.own_runs():
        where = _where(run)
        run.put(_LAST_STOP, {"where": where})
        run.log("stop", f"The agent stopped at {where}")
        if may_remind and run.hosted and run.get(f"hook/{event.session}/drives"):
            run.forget(f"hook/{event.session}/drives")
            reason = (
                f"The Boss run is not finished: it is at {where} Go on with `boss next`, "
                "unless the user asked you to stop or you need something from them."
            )
            reply = {"decision": "block", "reason": reason}
    return reply


def session_end(event: HookEvent) -> dict[str, Any]:
    """Returns nothing, since Claude Code shows no one a reply to this event."""
    for run in event.own_runs():
        run.write("session-summary.md", _summary(run))
        if metrics := run.get("execution").get("metrics"):
            run.write(f"metrics-{time.strftime('%Y%m%d-%H%M%S')}.json", active.dumps(metrics) + "\n")
        run.forget(f"hook/{event.session}/")
        for path in active.children(run.meta):
            if path.endswith(".tmp") and time.time() - os.lstat(path).st_mtime > _STALE_DRAFT_S:
                os.unlink(path)
        run.log("session-end", f"The conversation ended at {_where(run)}")
    return {}


def _summary(run: active.ActiveRun) -> str:
    lines = [f"# {run.name}", "", f"At {time.strftime('%Y-%m-%d %H:%M:%S %Z')}, {_standing(run)}", ""]
    for number, stage in run.get("execution").get("stages", {}).items():
        facts = f"{stage['status']}, {stage['seconds']:.0f} s, {stage['retryCount']} retries"
        lines.append(f"- {number} {stage['name']}: {facts}. {', '.join(stage['artifacts'])}".rstrip())
    return "\n".join(lines) + "\n"
