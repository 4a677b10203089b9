"""What a build works on, and where its record is."""

import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.builder.conditions import Condition
from boss.documents import specs, stories
from boss.documents.spec_edits import shortened
from boss.errors import SetupError
from boss.system.files import read_exact
from boss.system.names import slugify

RESULT_PREFIX = "bmad-build-auto-result-"
_STORY_NUMBER = re.compile(r"(?:story[ -]*)?(\d+)[.-](\d+[a-z]?)(?:-[\w-]+)?", re.IGNORECASE)
_TICKET = re.compile(r"([a-z]+ )?([#a-z][\w./#-]*)?\d[\w.-]*|https?://\S+", re.IGNORECASE | re.ASCII)
_LOOSE_END = re.compile(r"(-(a|an|the|and|or|but|to|of|in|on|at|by|for|from|with|that|when|so|is|its?))+$")


class BuildTarget(msgspec.Struct, frozen=True, kw_only=True):
    spec_file: str
    """Relative to the root. It need not exist yet."""
    title: str
    text: str | None = None
    """The spec as the build found it, if there was one."""
    intent: str = ""
    folder: str = ""
    story_id: str = ""
    result_file: str = ""
    """Where a halt is written while there is no spec. A story's halt always goes to its record."""
    refusal: Condition | None = None
    reason: str = ""

    @property
    def is_reference(self) -> bool:
        """Whether the intent only names a ticket or story, which has to be looked up."""
        return not self.story_id and bool(story_number(self.intent) or _TICKET.fullmatch(self.intent))


def story_target(root: Path, folder: str, story_id: str) -> BuildTarget:
    def at(name: str, title: str) -> BuildTarget:
        path = Path(folder, specs.STORIES_FOLDER, name).as_posix()
        return BuildTarget(
            spec_file=path, title=title, text=_text(root / path), folder=folder, story_id=story_id
        )

    def refused(slug: str, refusal: Condition, reason: str) -> BuildTarget:
        return replace(at(f"{story_id}-{slug}.md", f"Story {story_id}"), refusal=refusal, reason=reason)

    if not (root / folder / stories.FILE_NAME).is_file():
        return refused("unresolved", Condition.NO_STORIES, f"{folder} has no stories.yaml.")
    story = _entry(root, folder, story_id)
    if story is None:
        return refused("unresolved", Condition.UNKNOWN_STORY, f"No entry has the id {story_id}.")
    names = [file.name for file in specs.story_files(root / folder, story_id)]
    if len(names) > 1:
        return refused("ambiguous", Condition.AMBIGUOUS_STORY, f"Keep only one of {', '.join(names)}.")
    name = names[0] if names else f"{story_id}-{slugify(story.title, fallback='story')}.md"
    parts = [story.title, story.description, specs.revisions(root / folder, story_id)]
    return replace(at(name, story.title), intent="\n\n".join(parts).strip())


def _entry(root: Path, folder: str, story_id: str) -> stories.Story | None:
    claims = [story for story in stories.load(root / folder) if f"{story.id}-".startswith(f"{story_id}-")]
    if all(story.id != story_id for story in claims):
        return None
    if len(claims) > 1:
        raise SetupError(
            f"In {folder}/stories.yaml, the records of {' and '.join(story.id for story in claims[:5])} "
            f"would all match {story_id}-*.md.",
            "Give each story an id that no other id repeats or begins with.",
        )
    return claims[0]


def _text(path: Path) -> str | None:
    return read_exact(path) if path.exists() else None


def spec_target(root: Path, spec_file: str, artifacts: str) -> BuildTarget:
    path = root / spec_file
    result_file = _result_file(artifacts, slugify(path.stem.removeprefix("spec-")))
    target = BuildTarget(spec_file=spec_file, title=path.stem, text=_text(path), result_file=result_file)
    if target.text is None:
        return replace(
            target, refusal=Condition.SPEC_GONE, reason=f"{spec_file} was removed after the build began."
        )
    return replace(target, title=specs.parse_spec(path, target.text).title)


def intent_target(root: Path, intent: str, name: str, artifacts: str) -> BuildTarget:
    """A new spec named after `name`, unless a draft of that name or the numbered story's spec is there."""
    slug = _slug(name)
    number = story_number(intent)
    existing = numbered_specs(root / artifacts, number[0]).get(number[1], []) if number else []
    path = existing[0] if len(existing) == 1 else _free_or_draft(root / artifacts, slug)
    return BuildTarget(
        spec_file=Path(artifacts, path.name).as_posix(),
        title=shortened(name, 80),
        text=_text(path),
        intent=intent,
        result_file=_result_file(artifacts, slug),
    )


def _slug(name: str) -> str:
    """An id or a file's name stays whole where it can. Prose gives the start of its first sentence."""
    name = re.sub(r"(?i)^story[ -]*(?=\d)", "", name)
    if len(name.split()) == 1:
        return slugify(name, limit=60, fallback="change")
    sentence = re.sub("['’]", "", re.split(r"(?<=\w{3})[.!?]\s|[\n。]", name, maxsplit=1)[0])
    slug = slugify(sentence, fallback="change")
    return slug if slug == slugify(sentence, limit=200, fallback="change") else _LOOSE_END.sub("", slug)


def _result_file(artifacts: str, slug: str) -> str:
    return Path(artifacts, f"{RESULT_PREFIX}{slug}.md").as_posix()


def is_spec(path: Path) -> bool:
    """Any other file is a statement of intent."""
    is_named_so = path.name.startswith("spec-") or path.absolute().parent.name == specs.STORIES_FOLDER
    try:
        spec = specs.read_spec(path)
    except SetupError:
        if is_named_so or specs.CONTRACT.search(read_exact(path).replace("\r", "\n")):
            raise
        return False
    return spec.status in specs.STATUSES or bool(spec.contract) or (is_named_so and "status" in spec.front)


def story_number(intent: str) -> tuple[int, str] | None:
    """The epic and the story of an id such as `3.2`, `Story 3.2` or `3-2-rate-limits`."""
    found = _STORY_NUMBER.fullmatch(intent.strip())
    return (int(found[1]), found[2].lower()) if found and len(intent) < 200 else None


def numbered_specs(folder: Path, epic: int) -> dict[str, list[Path]]:
    """An epic's specs, by story."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.glob(f"spec-{epic}-*.md")):
        if number := story_number(path.stem.removeprefix("spec-")):
            found.setdefault(number[1], []).append(path)
    return found


def _free_or_draft(folder: Path, slug: str) -> Path:
    path, count = folder / f"spec-{slug}.md", 1
    while path.exists() and specs.read_spec(path).status != "draft":
        count += 1
        path = folder / f"spec-{slug}-{count}.md"
    return path
