"""What Claude Code tells a hook, and the replies that it understands."""

from __future__ import annotations

from boss.hosts.hooks import active

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class HookEvent:
    def __init__(self, root: str, payload: dict[str, Any]) -> None:
        self.root = root
        self.payload = payload
        self.name = self.text("hook_event_name")
        self.session = self.text("session_id")

    def text(self, *keys: str) -> str:
        """The text at that path in the payload; empty if there is none."""
        value: Any = self.payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""

    def runs(self) -> list[active.ActiveRun]:
        return active.runs(self.root)

    def own_runs(self) -> list[active.ActiveRun]:
        """The runs whose work is done in the host, so that what happens there is part of their history."""
        return [run for run in self.runs() if run.hosted or run.by_hand]

    def context(self, text: str) -> dict[str, Any]:
        """A reply that tells the model something."""
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}} if text else {}

    def denial(self, reason: str) -> dict[str, Any]:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.name, **decision}}
