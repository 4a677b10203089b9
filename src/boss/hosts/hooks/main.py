"""One hook call: the event comes on stdin, and the reply goes to stdout."""

import os
import sys

from boss.hosts.hooks import active, activity, sessions, writes
from boss.hosts.hooks.event import HookEvent

WRITE_TOOLS = "Write|Edit|MultiEdit|NotebookEdit"
HOOKS = [
    ("SessionStart", "", sessions.session_start),
    ("PreToolUse", WRITE_TOOLS, writes.before_write),
    ("PostToolUse", WRITE_TOOLS, writes.after_write),
    ("PostToolUse", "Bash", activity.after_shell),
    ("PostToolUseFailure", "Bash", activity.after_shell),
    ("SubagentStart", "", activity.subagent_start),
    ("SubagentStop", "", activity.subagent_stop),
    ("Stop", "", sessions.stop),
    ("Notification", "", activity.notification),
    ("SessionEnd", "", sessions.session_end),
]
"""Claude Code's event, the tools that it is about, and what Boss does."""


def main() -> None:
    try:
        _answer()
    except Exception as error:  # exit 1 is shown to the user, and stops nothing
        sys.exit(f"Boss's hook did nothing: {error!r}")


def _answer() -> None:
    payload = active.loads(sys.stdin.buffer.read())
    root = active.find_root(os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    if root is None:
        return
    event = HookEvent(root, payload)
    for name, tools, hook in HOOKS:
        if name == event.name and event.text("tool_name") in tools.split("|") and (reply := hook(event)):
            sys.stdout.buffer.write(active.dumps(reply).encode(errors="replace"))
