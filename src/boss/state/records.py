"""The journal's records that views read, and the keys that they are stored under."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from boss.state.journal import Key

STEPS_VERSION = 2
"""Goes up with each release whose steps differ from the last one's. `runs/upgrade.py` carries runs over."""

RunStatus = Literal["running", "completed", "failed", "blocked", "paused", "interrupted"]


class Outcome(msgspec.Struct, frozen=True):
    """How a run stands. `details` are further keys of the command's `--json`."""

    status: RunStatus
    exit_code: int = 0
    reason: str = ""
    fix: str = ""
    """What the person can do next, after a success too. It has the name of its `--json` key."""
    url: str | None = None
    details: dict[str, Any] = {}


class RunRecord(msgspec.Struct, frozen=True):
    """What was asked for, so that `boss resume` can carry on with it. `request` is the loop's own struct."""

    title: str
    resume_name: str = msgspec.field(name="target")
    """What names this run after `boss resume`: a feature, a folder or a spec."""
    request: dict[str, Any]
    agent: str
    record_to: str | None
    attempt: int
    """Goes up when a command starts afresh in a directory whose last run had ended."""
    started_at: float
    outcome: Outcome
    ended_at: float | None = None
    steps_version: int = msgspec.field(default=1, name="course")
    """The version of the steps that the journal holds."""

    @property
    def scope(self) -> str:
        """Begins the ids of this attempt's steps, tasks and checkpoints."""
        return f"attempt-{self.attempt}/" if self.attempt > 1 else ""

    @property
    def resume_command(self) -> str:
        return f"boss resume {shlex.quote(self.resume_name)}"


RUN = Key("run", RunRecord)


class Usage(msgspec.Struct, frozen=True):
    """None means that the backend does not say."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class CallRecord(msgspec.Struct, frozen=True):
    id: str
    kind: str
    role: str
    agent: str
    started_at: float
    prompt_bytes: int
    story: str = ""
    status: Literal["running", "answered", "failed", "stopped"] = "running"
    ended_at: float | None = None
    usage: Usage = Usage()
    transcript: str = ""
    """Relative to the journal's folder."""
    seconds: float = 0
    """How long agents worked on it, over all tries, without the waits between them."""
    counting_from: float | None = None
    """While an agent works on it, `seconds` lags behind. The time since this moment does not."""


CALLS = Key("call/", CallRecord)


def agent_label(name: str) -> str:
    """An agent's name without its command line or folder, which may hold paths and keys."""
    return name if name.startswith("api:") else name.partition(":")[0]


class StoryRecord(msgspec.Struct, frozen=True):
    """A scheduled story. `status` is pending, running, landing, done, blocked, held or paused."""

    id: str
    title: str
    status: str
    depends_on: list[str] = []
    spec_file: str = ""
    """Relative to the project root."""
    stop_reason: str = msgspec.field(default="", name="needs")
    commits: list[str] = []
    started_at: float | None = None
    ended_at: float | None = None
    worker: str = ""
    """The cluster's worker that had it last."""


STORIES = Key("story/", StoryRecord)


class CriterionRecord(msgspec.Struct, frozen=True):
    """An acceptance criterion, the stories that cover it, and the tests that show whether it holds."""

    id: str
    text: str
    stories: list[str] = []
    tests: list[str] = []
    passed: bool = False
    requirement: str = ""
    """The heading that it stands under in the PRD."""


CRITERIA = Key("criteria", list[CriterionRecord])


def tests_of_replaced_criteria(before: Sequence[CriterionRecord], now: Mapping[str, str]) -> list[str]:
    """The tests that proved only criteria which have since been reworded or retired."""
    needed = {test for row in before if now.get(row.id) == row.text for test in row.tests}
    return list(dict.fromkeys(test for row in before for test in row.tests if test not in needed))
