"""The ledger of deferred findings. It is derived from the stories' records; DEFERRED.md is for people."""

import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from boss.documents import specs, stories
from boss.documents.specs import Deferred
from boss.documents.stories import Story
from boss.documents.templates import render
from boss.epic import folders
from boss.errors import SetupError
from boss.runs.run import Run
from boss.system import worktrees
from boss.system.files import write_atomic
from boss.system.git import Git
from boss.system.names import digest

FILE_NAME = "DEFERRED.md"
_SEVERITIES = ("high", "medium", "low")


class LedgerEntry(msgspec.Struct):
    id: str
    summary: str
    evidence: str
    location: str
    severity: str
    found_in: list[str]
    story: str | None
    """The story that was made of it."""


def ledger(
    folder: Path, listed: Sequence[Story], read: Callable[[Path], specs.Spec] = specs.read_spec
) -> list[LedgerEntry]:
    """Each finding once, the most severe first."""
    ids = {story.id for story in listed}
    entries: dict[str, LedgerEntry] = {}
    for story in listed:
        for finding in _findings(folder, story.id, read):
            key = _identity(finding)
            made = story_id_for(key) if story_id_for(key) in ids else None
            fresh = LedgerEntry(
                key, finding.summary, finding.evidence, finding.location, finding.severity, [], made
            )
            entry = entries.setdefault(key, fresh)
            entry.severity = min(entry.severity, finding.severity, key=_rank)
            entry.found_in = list(dict.fromkeys([*entry.found_in, story.id]))
    return sorted(entries.values(), key=lambda entry: _rank(entry.severity))


async def promote(root: Path, folder: str, finding_id: str) -> str:
    """Make a story of a finding, unless it has one, and return the story's id."""
    git = Git(root)
    await folders.require_repository(git)
    async with worktrees.landing_lock(git):
        entries = ledger(root / folder, folders.load_stories(root / folder))
        entry = next((entry for entry in entries if entry.id == finding_id), None)
        if entry is None:
            raise SetupError(
                f"{folder} has no finding {finding_id!r}.", "`boss deferred FOLDER` lists the ids."
            )
        if entry.story is None:
            stories.append(root / folder, [_as_story(entry)])
            entry.story = story_id_for(entry.id)
            write_atomic(root / folder / FILE_NAME, _document(entries))
            paths = [Path(folder, name).as_posix() for name in (FILE_NAME, stories.FILE_NAME)]
            await folders.commit(git, f"docs: make a story of finding {entry.id}", paths)
    return entry.story


def story_id_for(finding_id: str) -> str:
    return f"deferred-{finding_id}"


def _as_story(entry: LedgerEntry) -> Story:
    title = " ".join(entry.summary.split())
    description = render("boss.epic", "templates/finding.md", entry=entry).strip()
    return Story(story_id_for(entry.id), title, description, depends_on=entry.found_in)


def _document(entries: Sequence[LedgerEntry]) -> str:
    return render("boss.epic", "templates/deferred.md", entries=entries)


async def update_ledger(run: Run, folder: str, listed: Sequence[Story]) -> None:
    path, entries = Path(folder, FILE_NAME).as_posix(), ledger(run.work_root / folder, listed)
    if entries or (run.work_root / path).exists():
        message = f"docs: list the deferred findings of {folder}"
        await run.workspace.commit_and_land(message, [path], {path: _document(entries)})


def _findings(folder: Path, story_id: str, read: Callable[[Path], specs.Spec]) -> list[Deferred]:
    found = []
    for record in specs.story_files(folder, story_id):
        with contextlib.suppress(SetupError):  # the story is shown as blocked, with the cause
            found += read(record).deferred
    return [finding for finding in found if finding.summary.strip()]


def _identity(finding: Deferred) -> str:
    """The same for the same words about the same file. Line numbers move from story to story."""
    file = re.sub(r":\d[\d:,-]*$", "", finding.location.strip())
    return digest(" ".join([*re.findall(r"\w+", finding.summary.casefold()), file]))


def _rank(severity: str) -> int:
    return next(
        (n for n, name in enumerate(_SEVERITIES) if severity.lower().startswith(name)), len(_SEVERITIES)
    )
