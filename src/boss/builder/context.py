"""What a planner is shown besides the intent. Its size does not grow with the epic."""

import contextlib
import glob
from pathlib import Path

import msgspec

from boss.builder.folders import Folders, project_path
from boss.documents import frontmatter, sections, specs, stories
from boss.errors import SetupError
from boss.system.files import read_text

EPIC_SPEC = "SPEC.md"
MOST_SIBLINGS = 8
_SIBLING_SECTIONS = ("Code Map", "Design Notes", "Spec Change Log", "Tasks & Acceptance", specs.RESULT_TITLE)
_SECTION_CHARACTERS = 1500
_FILE_CHARACTERS = 12_000
_QUOTED_CHARACTERS = 40_000


class Source(msgspec.Struct, frozen=True):
    path: str
    text: str = ""
    """Empty when the agent is to open the file itself."""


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


def epic_documents(root: Path, folder: str) -> tuple[list[Source], list[str]]:
    """SPEC.md and its companions, and the companions that are not there."""
    path = root / folder / EPIC_SPEC
    listed = frontmatter.as_written(read_text(path), str(path)).get("companions") or []
    paths, missing = [project_path(root, path)], []
    for name in map(str, listed if isinstance(listed, list) else [listed]):
        run_dirs = [project_path(root, f"{folder}/{name}"), project_path(root, name)]
        if run_dir := next((run_dir for run_dir in run_dirs if (root / run_dir).is_file()), None):
            paths.append(run_dir)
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
    nearest = sorted(names, key=distance)[:MOST_SIBLINGS]
    return [digest(root, Path(folder, specs.STORIES_FOLDER, name).as_posix()) for name in reversed(nearest)]


def digest(root: Path, path: str) -> Source:
    """What another story decided and produced."""
    try:
        outline = sections.sections(frontmatter.body(read_text(root / path)))
    except SetupError:
        return Source(path)
    texts = {section.title.casefold(): section.text for section in outline}
    parts = [(title, texts.get(title.casefold(), "")) for title in _SIBLING_SECTIONS]
    return Source(path, "\n\n".join(f"{title}:\n{_clipped(text)}" for title, text in parts if text))


def facts(root: Path, entries: list[str], folders: Folders) -> tuple[list[str], list[str]]:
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
