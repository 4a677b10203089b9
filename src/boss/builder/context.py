"""What a planner is shown besides the intent. Its size does not grow with the epic."""

import contextlib
import glob
import re
from pathlib import Path

import msgspec

from boss.builder.answers import EpicContext
from boss.builder.conditions import BuildBlocked, Condition
from boss.builder.folders import Folders, project_path
from boss.builder.job import BuildJob
from boss.builder.targets import numbered_specs, story_number
from boss.documents import frontmatter, sections, specs, stories
from boss.errors import SetupError
from boss.system.files import read_text, write_atomic

EPIC_SPEC = "SPEC.md"
MAX_SIBLINGS = 8
_SIBLING_SECTIONS = ("Code Map", "Design Notes", "Spec Change Log", "Tasks & Acceptance", specs.RESULT_TITLE)
_SECTION_CHARACTERS = 1500
_FILE_CHARACTERS = 12_000
_QUOTED_CHARACTERS = 40_000


class Source(msgspec.Struct, frozen=True):
    path: str
    text: str = ""
    """Empty when the agent is to open the file itself."""


async def for_planner(job: BuildJob) -> list[Source]:
    root, target = job.root, job.target
    if number := story_number(target.intent):
        return await _for_numbered_story(job, *number)
    if not target.story_id:
        return []
    if not (root / target.folder / EPIC_SPEC).is_file():
        raise BuildBlocked(Condition.NO_EPIC_SPEC, f"{target.folder} has no {EPIC_SPEC}.")
    documents, missing = _epic_documents(root, target.folder)
    if missing:
        job.run.log("warning", f"{EPIC_SPEC} names companions that are not there: {', '.join(missing)}")
    return documents + siblings(root, target.folder, target.story_id)


def quoted(root: Path, paths: list[str]) -> list[Source]:
    """Files with their text, as far as a prompt has room for it."""
    found, room = [], _QUOTED_CHARACTERS
    for path in dict.fromkeys(paths):
        text = ""
        with contextlib.suppress(SetupError):
            text = read_text(root / path).strip()
        fits = len(text) <= min(room, _FILE_CHARACTERS)
        found.append(Source(path, text if fits else ""))
        room -= len(found[-1].text)
    return found


def _epic_documents(root: Path, folder: str) -> tuple[list[Source], list[str]]:
    """SPEC.md and its companions, and the companions that are not there."""
    path = root / folder / EPIC_SPEC
    listed = frontmatter.as_written(read_text(path), str(path)).get("companions") or []
    paths, missing = [project_path(root, path)], []
    for name in map(str, listed if isinstance(listed, list) else [listed]):
        candidates = [project_path(root, f"{folder}/{name}"), project_path(root, name)]
        if found := next((each for each in candidates if (root / each).is_file()), None):
            paths.append(found)
        else:
            missing.append(name)
    return quoted(root, paths), missing


def siblings(root: Path, folder: str, story_id: str) -> list[Source]:
    """The records nearest to this story in the list, earlier ones first."""
    order = {story.id: index for index, story in enumerate(stories.load(root / folder))}
    here = order.get(story_id, len(order))

    def distance(name: str) -> tuple[bool, int, str]:
        prefixes = (name[:index] for index, letter in enumerate(name) if letter == "-")
        index = next((order[prefix] for prefix in prefixes if prefix in order), len(order))
        return index > here, abs(index - here), name

    names = [name for name in specs.record_names(root / folder) if not name.startswith(f"{story_id}-")]
    nearest = sorted(names, key=distance)[:MAX_SIBLINGS]
    return [
        _story_summary(root, Path(folder, specs.STORIES_FOLDER, name).as_posix())
        for name in reversed(nearest)
    ]


def _story_summary(root: Path, path: str) -> Source:
    """What another story decided and produced."""
    try:
        outline = sections.sections(frontmatter.body(read_text(root / path)))
    except SetupError:
        return Source(path)
    texts = {section.title.casefold(): section.text for section in outline}
    parts = [(title, texts.get(title.casefold(), "")) for title in _SIBLING_SECTIONS]
    return Source(path, "\n\n".join(f"{title}:\n{_clipped(text)}" for title, text in parts if text))


def persistent_facts(root: Path, entries: list[str], folders: Folders) -> tuple[list[str], list[str]]:
    """Persistent facts, with each `file:` entry read; and the entries that match no file."""
    found, missing = [], []
    for entry in entries:
        if not entry.startswith("file:"):
            found.append(entry)
            continue
        pattern = entry.removeprefix("file:").strip().removeprefix("{project-root}/")
        pattern = pattern.replace("{planning_artifacts}", glob.escape(folders.planning))
        pattern = pattern.replace("{implementation_artifacts}", glob.escape(folders.implementation))
        names = sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207 (it may be absolute)
        sources = quoted(root, [name for name in names if (root / name).is_file()])
        found += [f"From {s.path}:\n{s.text}" if s.text else f"Read {s.path}." for s in sources]
        missing += [] if sources else [entry]
    return found, missing


def _clipped(text: str) -> str:
    return text if len(text) <= _SECTION_CHARACTERS else f"{text[:_SECTION_CHARACTERS]} [more in the file]"


async def _for_numbered_story(job: BuildJob, epic: int, story: str) -> list[Source]:
    """For a story such as 3.2: a summary of its epic, and the story before it."""
    previous = _previous_story(job, epic, story)
    name = f"{job.folders.implementation}/epic-{epic}-context.md"
    project = job.run.directory.project_root  # a worktree's files are all of one age
    planning = sorted(path for path in (project / job.folders.planning).rglob("*") if path.is_file())
    if not ((job.root / name).is_file() and _is_current(project / name, epic, planning)):
        write_atomic(job.root / name, await _summarize_epic(job, epic, has_planning=bool(planning)))
    return [*quoted(job.root, [name]), *previous]


def _is_current(path: Path, epic: int, planning: list[Path]) -> bool:
    if not path.is_file() or not read_text(path).lstrip().lower().startswith(f"# epic {epic} context:"):
        return False
    return all(source.stat().st_mtime <= path.stat().st_mtime for source in planning if source != path)


async def _summarize_epic(job: BuildJob, epic: int, *, has_planning: bool) -> str:
    answer = EpicContext(f"Epic {epic}", requirements=["Planning artifacts were unavailable."])
    if has_planning:
        answer = await job.ask(
            "epic-context",
            EpicContext,
            kind="epic-context",
            role=job.implementers[0].name,
            prompt=job.prompt("epic-context", epic=epic),
            failure=Condition.EPIC_CONTEXT,
            validate=lambda found: [
                f"`{key}` is empty" for key in ("title", "goal") if not getattr(found, key)
            ],
        )
    return job.render("epic-context", epic=epic, context=answer)


def _previous_story(job: BuildJob, epic: int, story: str) -> list[Source]:
    numbered = numbered_specs(job.root / job.folders.implementation, epic)
    earlier = sorted((number for number in numbered if _rank(number) < _rank(story)), key=_rank, reverse=True)
    unreviewed = None
    for path in (path for number in earlier for path in numbered[number]):
        status = specs.read_spec(path).status
        if status in ("done", "built"):
            return [_story_summary(job.root, f"{job.folders.implementation}/{path.name}")]
        unreviewed = unreviewed or (path if status == "in-review" else None)
    if unreviewed:
        raise BuildBlocked(
            Condition.PREVIOUS_STORY,
            f"No earlier story of epic {epic} is done, and {unreviewed.name} is in review. Finish it first.",
        )
    return []


def _rank(story: str) -> tuple[int, str]:
    return int(re.sub(r"\D", "", story)), story
