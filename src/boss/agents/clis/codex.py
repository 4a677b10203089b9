"""Codex: `codex exec --json`."""

import json
import re
import sys
from datetime import datetime
from pathlib import Path

from boss.agents.answers import find_answer
from boss.agents.clis.adapter import CliAdapter, option
from boss.agents.events import JsonEvent
from boss.agents.faults import Fault, FaultKind, kind_of_status
from boss.agents.refusals import SANDBOX_FAILURE, ToolKind
from boss.state.records import Usage
from boss.system import process, scratch_home, worktrees
from boss.system.project import project_of

# Its error events carry only a message, so these are the CLI's own words.
_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})")
_PHRASES: dict[str, FaultKind] = {
    "hit your usage limit": "rate-limit",
    "Quota exceeded": "credit",
    "out of credits": "credit",
    "sign in again": "credentials",
    "Missing environment variable": "credentials",
    "invalid_request_error": "refused",
    "context window": "refused",
}
_RESET = re.compile(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)")


class Codex(CliAdapter):
    package = "@openai/codex"
    tested_version = "0.177.3"
    log_in = "Run `codex login` or set CODEX_API_KEY"
    allow_tools = (
        "Let bubblewrap make user namespaces (on Ubuntu 24.04, see Sandboxes in docs/agents.md) and run Boss "
        "outside any other sandbox, or set `bypass_permissions = true` under [agent]"
    )
    advice = "codex-macos.md" if sys.platform == "darwin" else ""

    async def arguments(self) -> list[str]:
        call = self.call
        return [
            *("exec", "--json", "--skip-git-repo-check"),
            # Or it tells the model to ask for approvals, and then refuses them.
            *("-c", 'approval_policy="never"'),
            *("-c", "features.memories=false"),
            *await self._permissions(),
            *option("--model", call.settings.model),
            *option("-c", call.settings.effort and f"model_reasoning_effort={_toml(call.settings.effort)}"),
            *option("resume", call.conversation),
            "-",
        ]

    async def _permissions(self) -> list[str]:
        call = self.call
        # It reads with commands, so without a working sandbox even a reader needs the bypass.
        if call.config.bypass_permissions and (call.task.access == "write" or await why_no_sandbox(call.cwd)):
            return ["--dangerously-bypass-approvals-and-sandbox"]
        if call.task.access == "read":
            return ["--sandbox", "read-only"]
        return [
            *("--sandbox", "workspace-write"),
            # Without the network no package installs, and no test can start a server, even on loopback.
            *("-c", "sandbox_workspace_write.network_access=true"),
            # Ended mid-command, it leaves an empty .git in each writable folder, so TMPDIR replaces /tmp.
            *("-c", "sandbox_workspace_write.exclude_slash_tmp=true"),
            *self._home(),
        ]

    def _home(self) -> list[str]:
        """Its commands get the home folder that the gates use, where installs can write and caches last."""
        home = scratch_home.prepare(project_of(self.call.journal.folder), [])
        moved = {name: str(home.folder / usual) for usual, name in scratch_home.XDG_FOLDERS.items()}
        moved |= {"HOME": str(home.folder), **scratch_home.pnpm_variables(self.call.cwd)}
        settings = [f"shell_environment_policy.set.{name}={_toml(path)}" for name, path in moved.items()]
        folders = [home.folder, *(part for cache in home.caches for part in _without_programs(cache))]
        return [
            *(part for setting in settings for part in ("-c", setting)),
            *(part for folder in folders for part in ("--add-dir", str(folder.resolve()))),
        ]

    def variables(self) -> dict[str, str]:
        """One folder for all calls: sandboxes that share a cache agree on its mounts through TMPDIR."""
        temporary = worktrees.all_folders().with_name("tmp")
        temporary.mkdir(mode=0o700, parents=True, exist_ok=True)
        return {"TMPDIR": str(temporary)}

    def is_retry(self, event: JsonEvent) -> bool:
        return event.get("type") == "error"

    def read(self, event: JsonEvent) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(conversation)}:
                self.call.conversation = conversation
            case {"type": "item.started", "item": {"type": "command_execution", "command": command}}:
                self.call.doing("run", command)
            case {"type": "item.completed", "item": {"type": "command_execution"} as item}:
                self._read_command(item)
            case {"type": "item.completed", "item": {"type": "file_change", "changes": [change, *_]} as item}:
                self.call.doing("edit", change["path"])
                self.tools.add(
                    ToolKind.WRITE, change["path"], error="" if item["status"] == "completed" else "failed"
                )
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer = find_answer(text)
            case {"type": "turn.completed"}:
                self.finished, usage = True, event["usage"]
                self.call.used(self.since_last_call(Usage(usage["input_tokens"], usage["output_tokens"])))
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.fault, self.finished = _fault(message), True

    def _read_command(self, item: JsonEvent) -> None:
        output = item["aggregated_output"]
        refused = item["status"] == "declined" or bool(item["exit_code"] and SANDBOX_FAILURE.match(output))
        kind, target = (
            (ToolKind.READ, ".") if self.call.task.access == "read" else (ToolKind.RUN, item["command"])
        )
        self.tools.add(kind, target, error=output if refused else "", refused=refused)


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _without_programs(cache: Path) -> list[Path]:
    """Cargo keeps the user's programs beside its downloads, and Codex cannot spare part of a folder."""
    if not (cache / "bin").is_dir():
        return [cache]
    downloads = [cache / "registry", cache / "git"]
    for folder in downloads:
        folder.mkdir(exist_ok=True)
    return downloads


async def why_no_sandbox(cwd: Path) -> str:
    """Empty unless the sandbox itself is seen to fail."""
    command = ["codex", "sandbox", "-c", 'sandbox_mode="read-only"', "--", "true"]
    result = await process.run(command, cwd=cwd, timeout_s=30)
    return "" if result.ok else next(filter(SANDBOX_FAILURE.match, result.tail().splitlines()), "")


def _fault(message: str) -> Fault:
    status = _STATUS.search(message)
    known = next((kind for phrase, kind in _PHRASES.items() if phrase in message), None)
    kind = kind_of_status(int(status[1]), message) if status else known or "outage"
    return Fault(kind, message, resets_at=_resets_at(message))


def _resets_at(message: str) -> float | None:
    """Codex gives local time, cut to the minute, and leaves out today's date."""
    if not (found := _RESET.search(message)):
        return None
    day = f"{found[1]} {found[2]}" if found[1] else f"{datetime.now():%b %d %Y}"
    return datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p").timestamp() + 60
