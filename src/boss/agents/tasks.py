"""A task for an agent, its reply, and the two ways in which it can go unanswered."""

from typing import Any, Literal

import msgspec

from boss.errors import Blocked
from boss.system.names import digest, slugify

Access = Literal["read", "write"]


class Task(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    """The same in every run that takes the same course, so that recordings can be matched by it."""
    kind: str
    role: str
    prompt: str
    cwd: str
    access: Access
    answer_schema: dict[str, Any]
    story: str = ""


class Reply(msgspec.Struct, frozen=True):
    answer: Any
    """Not yet validated."""
    agent: str
    conversation: str = ""
    """The agent's own id for the conversation, if it can go on with one."""
    cwd: str = ""


class Declined(Blocked):
    """The agent filled in its answer's `blocked` field. The message is its reason."""


class NoValidAnswer(Blocked):
    """No usable answer came, within the allowed repairs and the deadline."""


def file_stem(task_id: str) -> str:
    """A readable file name that no other task has. Recordings depend on it."""
    return f"{slugify(task_id, limit=80)}-{digest(task_id)}"
