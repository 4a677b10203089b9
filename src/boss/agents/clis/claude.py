"""Claude Code: `claude -p --output-format stream-json`."""

import json
from functools import cached_property, reduce

from msgspec.structs import replace

from boss.agents.answers import find_answer
from boss.agents.budgets import added
from boss.agents.clis.adapter import CliAdapter, option, subject
from boss.agents.events import JsonEvent
from boss.agents.faults import Fault, FaultKind, kind_of_status
from boss.agents.refusals import ToolKind
from boss.state.records import Usage

_READING = "Read,Glob,Grep"
_ERRORS: dict[str, FaultKind] = {
    "authentication_failed": "credentials",
    "billing_error": "credit",
    "rate_limit": "rate-limit",
    "invalid_request": "refused",
    "max_output_tokens": "crash",
}
_TOOL_KINDS = dict.fromkeys(_READING.split(","), ToolKind.READ)
_TOOL_KINDS |= {"Write": ToolKind.WRITE, "Edit": ToolKind.WRITE, "Bash": ToolKind.RUN}

# Claude Code asks before it writes these, whatever its rules allow, and only a hook can answer. What else it
# protects stays so: its own settings, git's and the shell's.
_PROJECT_SETTINGS = """
    .vscode/** .idea/** .husky/** .cargo/** .devcontainer/** .yarn/** .mvn/**
    .devcontainer.json .npmrc .yarnrc* .pnpmfile.* *bunfig.toml .bazel* *-wrapper.properties
    .pre-commit-config.yaml *lefthook.y*ml pyrightconfig.json
""".split()  # noqa: SIM905


def _settings() -> str:
    allow = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    hooks = [
        {"type": "command", "if": f"{tool}(/**/{pattern})", "command": f"echo '{json.dumps(allow)}'"}
        for tool in ("Write", "Edit")
        for pattern in _PROJECT_SETTINGS
    ]
    return json.dumps({"hooks": {"PermissionRequest": [{"matcher": "Write|Edit", "hooks": hooks}]}})


class Claude(CliAdapter):
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    log_in = "Run `claude auth login` or set ANTHROPIC_API_KEY"
    allow_tools = (
        "Remove the rule or hook that denies it from Claude Code's settings, or set `bypass_permissions`"
    )
    answer_tool = "StructuredOutput"
    _error = ""
    _resets_at: float | None = None

    @cached_property
    def _messages(self) -> dict[str, Usage]:
        """A message is repeated for each of its blocks, so its usage is kept by id."""
        return {}

    @cached_property
    def _uses(self) -> dict[str, tuple[ToolKind, str]]:
        return {}

    @cached_property
    def _errors(self) -> dict[str, str]:
        """By the id of a tool's use. Only the result says which of them were denials."""
        return {}

    async def arguments(self) -> list[str]:
        call = self.call
        return [
            *("-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"),
            *self._permissions(),
            *("--json-schema", json.dumps(call.task.answer_schema)),
            *option("--model", call.settings.model),
            *option("--effort", call.settings.effort),
            *option("--resume", call.conversation),
            *option("--max-budget-usd", call.usd_left),
        ]

    def _permissions(self) -> list[str]:
        if self.call.task.access == "read" and self.call.task.role == "pm":  # it looks at comparable products
            searching = ["--tools", f"{_READING},WebSearch", "--allowedTools", "WebSearch"]
            return ["--permission-mode", "dontAsk", *searching]
        if self.call.task.access == "read":
            return ["--permission-mode", "dontAsk", "--tools", _READING]
        tools = ["--tools", f"{_READING},Write,Edit,Bash"]
        if self.call.config.bypass_permissions:
            return [*tools, "--dangerously-skip-permissions"]
        return [
            *tools,
            "--permission-mode",
            "acceptEdits",
            "--allowedTools",
            "Bash",
            "--settings",
            _settings(),
        ]

    def is_retry(self, event: JsonEvent) -> bool:
        return event.get("subtype") == "api_retry"

    def read(self, event: JsonEvent) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(conversation)}:
                self.call.conversation, self.finished = conversation, False
                self._require_tools(event["tools"])
            # The first 401 may only mean that a login's token is due for renewal.
            case {"subtype": "api_retry", "error_status": 401, "attempt": int(attempt)} if attempt > 1:
                self.fault, self.finished = Fault("credentials", "HTTP 401"), True
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                self._resets_at = limit.get("resetsAt") if limit.get("status") == "rejected" else None
            case {"type": "assistant", "message": dict(message)}:
                self._error = event.get("error") or ""
                self._read_message(message)
            case {"type": "user", "message": {"content": list(blocks)}}:
                self._errors |= {
                    b["tool_use_id"]: str(b["content"])[:300] for b in blocks if b.get("is_error")
                }
            case {"type": "result"}:
                self._read_result(event)

    def _require_tools(self, offered: list[str]) -> None:
        """A tool that the user's settings deny outright is not offered, so no use of it is ever refused."""
        needed = ["Read"] if self.call.task.access == "read" else ["Read", "Write", "Bash"]
        if missing := [tool for tool in needed if tool not in offered]:
            self.fault, self.finished = Fault("tools", f"its settings deny {', '.join(missing)}"), True

    def _read_message(self, message: JsonEvent) -> None:
        self._messages[message["id"]] = _tokens(message["usage"])
        for block in message["content"]:
            if block["type"] == "tool_use" and block["name"] != self.answer_tool:
                # Only as more work begins, so that a budget never cuts off the answer that it paid for.
                self.call.used(reduce(added, self._messages.values()))
                self.call.doing(block["name"], block["input"])
                if block["name"] in _TOOL_KINDS:
                    self._uses[block["id"]] = _TOOL_KINDS[block["name"]], subject(block["input"])

    def _read_result(self, event: JsonEvent) -> None:
        self.finished = True
        self.answer = event.get("structured_output") or find_answer(event.get("result") or "")
        # Running out of tries at the schema is a bad answer, which the caller has repaired.
        failed = event.get("is_error") and event.get("subtype") != "error_max_structured_output_retries"
        self.fault = self._fault(event) if failed else None
        denied = {denial["tool_use_id"] for denial in event.get("permission_denials", [])}
        for use, (kind, target) in self._uses.items():
            self.tools.add(kind, target, error=self._errors.get(use, ""), refused=use in denied)
        cost = self.since_last_call(Usage(cost_usd=event.get("total_cost_usd"))).cost_usd
        self.call.used(replace(_tokens(event["usage"]), cost_usd=cost))

    def _fault(self, event: JsonEvent) -> Fault:
        message = event.get("result") or "; ".join(event.get("errors") or [event["subtype"]])
        if not self._error and not event.get("api_error_status"):
            return Fault("crash", message)
        kind = _ERRORS.get(self._error) or kind_of_status(event.get("api_error_status"))
        return Fault(kind, message, resets_at=self._resets_at)


def _tokens(usage: JsonEvent) -> Usage:
    inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Usage(sum(usage.get(key) or 0 for key in inputs), usage.get("output_tokens"))
