"""The files in which BMAD teams track their stories: `sprint-status.yaml` and `tickets.toml`."""

import re
from pathlib import Path

from boss.documents.trackers import sprint, tickets
from boss.documents.trackers.entry import Entry


def is_tracker(path: Path) -> bool:
    is_named_so = path.name == tickets.FILE_NAME or re.fullmatch(
        r"(?i).*sprint[-_]status.*\.ya?ml", path.name
    )
    return bool(is_named_so) and path.is_file()


def load(path: Path) -> list[Entry]:
    return tickets.load(path) if path.name == tickets.FILE_NAME else sprint.load(path)


def marked_done(path: Path, story_id: str) -> dict[Path, str]:
    """The new text of each file that records the story as done. Every other byte is kept."""
    mark = tickets.marked_done if path.name == tickets.FILE_NAME else sprint.marked_done
    return mark(path, story_id)


def spec_folder(path: Path) -> Path:
    """Where Boss keeps its own list and records of the file's stories."""
    return path.with_name(f"{path.stem}-boss")
