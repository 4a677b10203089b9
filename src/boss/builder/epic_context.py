"""Context for a numbered story such as 3.2: its epic in brief, and the story before it."""

import re
from pathlib import Path

from boss.builder import context
from boss.builder.answers import EpicContext
from boss.builder.context import Source
from boss.builder.halts import Condition, Halt
from boss.builder.job import Job
from boss.builder.targets import numbered_specs
from boss.documents import specs
from boss.system.files import read_text, write_atomic


async def for_story(job: Job, epic: int, story: str) -> list[Source]:
    previous = _previous_story(job, epic, story)
    name = f"{job.folders.implementation}/epic-{epic}-context.md"
    project = job.run.directory.root  # a worktree's files are all of one age
    planning = sorted(path for path in (project / job.folders.planning).rglob("*") if path.is_file())
    if not ((job.root / name).is_file() and _is_current(project / name, epic, planning)):
        write_atomic(job.root / name, await _compile(job, epic, has_planning=bool(planning)))
    return [*context.quoted(job.root, [name]), *previous]


def _is_current(path: Path, epic: int, planning: list[Path]) -> bool:
    if not path.is_file() or not read_text(path).lstrip().lower().startswith(f"# epic {epic} context:"):
        return False
    return all(source.stat().st_mtime <= path.stat().st_mtime for source in planning if source != path)


async def _compile(job: Job, epic: int, *, has_planning: bool) -> str:
    answer = EpicContext(f"Epic {epic}", requirements=["Planning artifacts were unavailable."])
    if has_planning:
        answer = await job.ask(
            "epic-context",
            EpicContext,
            kind="epic-context",
            role=job.implementers[0].name,
            prompt=job.prompt("epic-context", epic=epic),
            failure=Condition.EPIC_CONTEXT,
            faults=lambda found: [
                f"`{key}` is empty" for key in ("title", "goal") if not getattr(found, key)
            ],
        )
    return job.render("epic-context", epic=epic, context=answer)


def _previous_story(job: Job, epic: int, story: str) -> list[Source]:
    numbered = numbered_specs(job.root / job.folders.implementation, epic)
    earlier = sorted((number for number in numbered if _rank(number) < _rank(story)), key=_rank, reverse=True)
    unreviewed = None
    for path in (path for number in earlier for path in numbered[number]):
        status = specs.read_spec(path).status
        if status in ("done", "built"):
            return [context.digest(job.root, f"{job.folders.implementation}/{path.name}")]
        unreviewed = unreviewed or (path if status == "in-review" else None)
    if unreviewed:
        raise Halt(
            Condition.PREVIOUS_STORY,
            f"No earlier story of epic {epic} is done, and {unreviewed.name} is in review. Finish it first.",
        )
    return []


def _rank(story: str) -> tuple[int, str]:
    return int(re.sub(r"\D", "", story)), story
