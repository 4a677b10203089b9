"""Gemini CLI: `gemini -o stream-json`."""

from functools import cached_property
from pathlib import Path

from boss.agents.answers import MAX_MESSAGE, find_answer
from boss.agents.clis.accounts import GEMINI_NOT_LOGGED_IN
from boss.agents.clis.adapter import CliAdapter, option, subject
from boss.agents.events import JsonEvent
from boss.agents.faults import Fault, kind_of_status, stated_reset
from boss.agents.refusals import ToolKind
from boss.state.records import Usage

_SHELL_POLICY = Path(__file__).with_name("gemini-shell.toml")
_TOOL_KINDS = dict.fromkeys(("read_file", "list_directory", "glob", "grep_search"), ToolKind.READ)
_TOOL_KINDS |= {"write_file": ToolKind.WRITE, "replace": ToolKind.WRITE, "run_shell_command": ToolKind.RUN}
_REFUSALS = ("policy_violation", "tool_not_registered")
_STATUS_BY_EXIT_CODE = {status % 256: status for status in (400, 401, 402, 403, 404, 429, 500, 502, 503, 504)}


class Gemini(CliAdapter):
    package = "@google/gemini-cli"
    tested_version = "0.72.0"
    # Signing in serves no personal account any more, and an earlier sign-in is tried before any key.
    log_in = (
        "Set GEMINI_API_KEY; if you ever signed in with Google, also run `gemini` and choose the key at /auth"
    )
    allow_tools = "Look for what denies it in ~/.gemini/policies and under `tools` in Gemini CLI's settings"
    advice = "gemini.md"
    skips_ignored_files = True
    _text = ""
    _error: JsonEvent | None = None

    @cached_property
    def _uses(self) -> dict[str, tuple[ToolKind, str]]:
        return {}

    async def arguments(self) -> list[str]:
        return [
            *("--skip-trust", "--output-format", "stream-json"),
            *self._permissions(),
            *option("--model", self.call.settings.model),
            *option("--resume", self.call.conversation),
        ]

    def _permissions(self) -> list[str]:
        if self.call.task.access == "read":
            return ["--approval-mode", "default"]
        if self.call.config.bypass_permissions:
            return ["--approval-mode", "yolo"]
        return ["--approval-mode", "auto_edit", "--policy", str(_SHELL_POLICY)]

    def read(self, event: JsonEvent) -> None:
        match event:
            case {"type": "init", "session_id": str(conversation)}:
                self.call.conversation = conversation
            case {"type": "message", "role": "assistant", "content": str(delta)}:
                self._text = (self._text + delta)[-MAX_MESSAGE:]
            case {"type": "tool_use"}:
                self._text = ""
                self.call.doing(event["tool_name"], event["parameters"])
                if event["tool_name"] in _TOOL_KINDS:
                    self._uses[event["tool_id"]] = (
                        _TOOL_KINDS[event["tool_name"]],
                        subject(event["parameters"]),
                    )
            case {"type": "tool_result", "tool_id": use} if use in self._uses:
                error = event.get("error") or {}
                refused = error.get("type") in _REFUSALS
                self.tools.add(*self._uses.pop(use), error=error.get("message", ""), refused=refused)
            case {"type": "result"}:
                # After a failure its exit code is still to come, and only that has the HTTP status.
                self.finished, self._error = event["status"] == "success", event.get("error")
                self.answer = find_answer(self._text)
                self.call.used(Usage(event["stats"]["input_tokens"], event["stats"]["output_tokens"]))

    def fault_at_exit(self, code: int, stderr: str) -> Fault:
        if code == GEMINI_NOT_LOGGED_IN:
            return Fault("credentials", stderr)
        if not self._error:
            return super().fault_at_exit(code, stderr)
        message = str(self._error.get("message"))
        status = 429 if "QuotaError" in str(self._error.get("type")) else _STATUS_BY_EXIT_CODE.get(code)
        return Fault(kind_of_status(status, message), message, resets_at=stated_reset(message))
