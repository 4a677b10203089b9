"""Telling a call that had no working tools from one that was denied a thing or two.

Every CLI exits with 0 after its tools were refused, and the model answers all the same: a review of nothing
finds nothing.
"""

import re
import time
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from boss.agents.backend import Call
from boss.agents.faults import Fault
from boss.system.secrets import mask

SANDBOX_FAILURE = re.compile(r"(?:Exit code \d+\n)?(?:bwrap|sandbox-exec): ")
_PRIVATE = re.compile(r"\.env(\..+)?|\.git|\.claude|\.mcp\.json")


class ToolKind(IntEnum):
    """Each can stand in for those before it: a command can also write and read."""

    READ = 1
    WRITE = 2
    RUN = 3


@dataclass(frozen=True)
class _Refusal:
    kind: ToolKind
    target: str
    reason: str

    def __str__(self) -> str:
        return mask(f"{self.kind.name.lower()} `{self.target[:200]}` ({self.reason})")


class ToolUses:
    """How the tools of one try fared. A refusal of what the task may not do anyway is not counted."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._granted = ToolKind.READ if call.task.access == "read" else ToolKind.RUN
        self._started_at = time.time()
        self._strongest_working = 0
        self._refusals: dict[tuple[ToolKind, str], _Refusal] = {}

    def add(self, kind: ToolKind, target: str, *, error: str = "", refused: bool = False) -> None:
        """`target` is a path or a command. A command that ran and failed is a tool that works."""
        if kind > self._granted:
            return
        if refused or SANDBOX_FAILURE.match(error):
            if kind == ToolKind.RUN or self._may_reach(target):
                self._refusals[kind, target] = _Refusal(kind, target, " ".join(error.split())[:200])
        elif not error or kind == ToolKind.RUN:
            self._strongest_working = max(self._strongest_working, kind)

    def _may_reach(self, name: str) -> bool:
        path, folder = (self._call.cwd / name).resolve(), self._call.cwd.resolve()
        if not path.is_relative_to(folder):
            return name in self._call.task.prompt
        return not any(map(_PRIVATE.fullmatch, path.relative_to(folder).parts))

    def judge(self) -> None:
        """Raises Fault if nothing made up for what was refused. Lesser refusals become warnings."""
        refusals = list(self._refusals.values())
        unmet = [refusal for refusal in refusals if refusal.kind > self._strongest_working]
        # An agent that wrote its files and was denied one command, such as a push, has done its work.
        if len(unmet) > (1 if self._strongest_working == ToolKind.WRITE else 0):
            raise Fault("tools", f"it could not {', nor '.join(map(str, unmet[:3]))}")
        for refusal in refusals:
            if refusal.kind != ToolKind.WRITE or not self._was_written(self._call.cwd / refusal.target):
                self._call.warn_once(f"{self._call.settings.agent} was not allowed to {refusal}.")

    def _was_written(self, path: Path) -> bool:
        return path.exists() and path.stat().st_mtime >= self._started_at
