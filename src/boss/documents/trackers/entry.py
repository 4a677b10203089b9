"""A story as a team's tracking file has it."""

from dataclasses import dataclass, field
from pathlib import Path

_NOT_BEGUN = ("", "backlog", "pending", "planned", "todo", "to-do", "open", "not-started")
_OPEN = (*_NOT_BEGUN, "draft", "drafted", "ready", "ready-for-dev", "in-progress")
_BUILT = ("done", "built", "review", "in-review")


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    status: str
    """As it is written."""
    description: str = ""
    documents: list[Path] = field(default_factory=list)
    after: list[str] | None = None
    """The open stories that it waits for. None waits for the one before it."""
    hold: str = ""
    """Why it is not for an unattended run, whatever its status."""
    spec_checkpoint: bool = False
    done_checkpoint: bool = False

    @property
    def word(self) -> str:
        return "-".join(self.status.lower().replace("_", " ").split())

    @property
    def has_begun(self) -> bool:
        return self.word not in _NOT_BEGUN

    @property
    def is_open(self) -> bool:
        """A status that Boss does not know is never a reason to spend money."""
        return self.word in _OPEN

    @property
    def is_built(self) -> bool:
        return self.word in _BUILT
