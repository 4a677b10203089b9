"""What differs from one CLI to the next: its command line, and the meaning of its events."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from msgspec.structs import astuple

from boss.agents.backend import Call
from boss.agents.events import JsonEvent
from boss.agents.faults import Fault
from boss.agents.refusals import ToolUses
from boss.errors import SetupError
from boss.state.journal import Key
from boss.state.records import Usage
from boss.system.process import Completed

_USAGE = Key("conversation/", Usage)


class CliAdapter(ABC):
    """Made anew for each run of the CLI."""

    package: ClassVar[str]
    """On npm."""
    tested_version: ClassVar[str]
    log_in: ClassVar[str]
    allow_tools: ClassVar[str]
    """The remedy for a call whose tools were refused."""
    answer_tool: ClassVar[str] = ""
    advice: ClassVar[str] = ""
    """A file of prompts/advice, on what the model should know of this CLI."""
    skips_ignored_files: ClassVar[bool] = False

    def __init__(self, call: Call) -> None:
        self.call = call
        self.answer: Any = ""
        self.fault: Fault | None = None
        self.finished = False
        """The final result, or the final failure, is in."""
        self.tools = ToolUses(call)
        self._earlier = call.journal.get(_USAGE + call.conversation) or Usage()

    @classmethod
    def install_command(cls) -> str:
        """From version 12, npm runs no install script unless told to, and leaves a stub for the program."""
        return f"npm install -g --allow-scripts={cls.package} {cls.package}@latest"

    @classmethod
    def cannot_start(cls, result: Completed) -> SetupError:
        said = "no answer in time" if result.timed_out else result.tail(300) or f"exit {result.code}"
        broken = f"The install of {cls.package} is broken: {said}"
        return SetupError(broken, f"Run `{cls.install_command()}`.")

    @abstractmethod
    async def arguments(self) -> list[str]: ...

    def variables(self) -> dict[str, str]:
        return {}

    @abstractmethod
    def read(self, event: JsonEvent) -> None: ...

    def is_retry(self, event: JsonEvent) -> bool:
        """A CLI that only announces retries shows no sign of life."""
        return False

    def fault_at_exit(self, code: int, stderr: str) -> Fault:
        """For a CLI that ended without a final event."""
        return Fault("crash", f"exit {code}. {stderr}")

    def since_last_call(self, total: Usage) -> Usage:
        """This call's share of figures that the CLI adds up over the whole conversation."""
        self.call.journal.put(_USAGE + self.call.conversation, total)
        pairs = zip(astuple(total), astuple(self._earlier), strict=True)
        return Usage(*(now - then if now and then and now >= then else now for now, then in pairs))


def subject(arguments: JsonEvent) -> str:
    """The command or the path of a tool call, whatever the CLI names it."""
    keys = ("command", "file_path", "filePath", "dir_path", "path")
    return next((str(arguments[key]) for key in keys if arguments.get(key)), ".")


def option(flag: str, value: object) -> list[str]:
    return [flag, str(value)] if value else []
