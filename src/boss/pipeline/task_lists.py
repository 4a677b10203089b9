"""Stories from a tasks.md that boss-skill wrote, for a feature that has no stories.yaml."""

import re
from collections import Counter

from boss.documents.placeholders import is_placeholder
from boss.documents.sections import Section, sections
from boss.documents.stories import Story
from boss.errors import SetupError
from boss.system.files import plain_text

__all__ = ["is_placeholder", "stories_from_tasks"]

_ID = r"(?<![A-Za-z0-9])T-?(\d{1,6})([a-z]?(?:\.\d+)*)(?![A-Za-z0-9])"
_HEADING = re.compile(rf"\W*(?:(?:Task|任务)\s*)?{_ID}[\s*`\]]*[：:—–.、-]*\s*(.*)", re.IGNORECASE)
_MENTION = re.compile(rf"{_ID}(?:\s*(?:~|～|–|—|-|\.\.+|至|到|to|through)\s*{_ID})?", re.IGNORECASE)
_DEPENDS = re.compile(
    r"^[ \t>|*-]*(?:前置依赖|前置任务|依赖任务|依赖关系|依赖|depends on|dependencies|dependency)"
    r"[ *]*[：:|][ *]*(.*(?:\n+[ \t]*[-*] +`?T-?\d.*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_NOTHING = re.compile(r"\W*(?:无|没有|none|no\b|n/a|$)", re.IGNORECASE)
_FILE_TYPE = re.compile(r"^[ \t]*[|*-] *`[^`\n]+\.(\w+)`", re.MULTILINE)
_FRONTEND_TYPES = {"tsx", "jsx", "vue", "svelte", "astro", "html", "css", "scss", "less"}
_BACKEND_TYPES = {"py", "go", "rs", "java", "kt", "rb", "php", "cs", "sql", "prisma"}
_FIX = "Correct tasks.md, or have the tasks written again with `--continue-from 2`."

Key = tuple[int, str]
"""A task's number and suffix, so that T-1, T001 and T-001 are the same task."""


def stories_from_tasks(text: str) -> list[Story]:
    """One story for each `#### Task T-001: TITLE` section, in the file's order."""
    if is_placeholder(text):
        raise SetupError("tasks.md has not been filled in.", _FIX)
    tasks = _tasks("\n".join(plain_text(text).splitlines()))
    if not tasks:
        raise SetupError("tasks.md has no task heading such as `#### Task T-001: Title`.", _FIX)
    keys = [_key(heading[1], heading[2]) for heading, _ in tasks]
    if repeated := [_id(key) for key, count in Counter(keys).items() if count > 1]:
        raise SetupError(f"tasks.md has more than one task numbered {', '.join(repeated)}.", _FIX)
    return [
        Story(
            id=_id(key),
            title=heading[3].strip(" *") or _id(key),
            description=section.text.removesuffix("---").strip() or section.title,
            role=_role(section.text),
            depends_on=_dependencies(section.text, key, keys),
        )
        for key, (heading, section) in zip(keys, tasks, strict=True)
    ]


def _tasks(text: str) -> list[tuple[re.Match[str], Section]]:
    """A task heading under another one is a step of that task."""
    tasks: list[tuple[re.Match[str], Section]] = []
    for section in sections(text):
        heading = _HEADING.fullmatch(section.title)
        if heading and not (tasks and section.start < tasks[-1][1].end):
            tasks.append((heading, section))
    return tasks


def _key(number: str, suffix: str) -> Key:
    return int(number), suffix.lower()


def _id(key: Key) -> str:
    return f"T-{key[0]:03}{key[1].replace('.', '_')}"


def _dependencies(body: str, own: Key, keys: list[Key]) -> list[str] | None:
    line = _DEPENDS.search(body)
    if line is None:
        return None
    mentions = _MENTION.findall(line[1])
    if line[1].strip() and _NOTHING.match(line[1]):  # it may go on to name tasks that can run alongside
        return []
    if not mentions:  # prose, such as "all of the above"
        return [_id(key) for key in keys[: keys.index(own)]]
    wanted: set[Key] = set()
    for number, suffix, last_number, last_suffix in mentions:
        first = _key(number, suffix)
        last = _key(last_number, last_suffix) if last_number else first
        if unknown := {first, last} - set(keys):
            raise SetupError(
                f"In tasks.md, {_id(own)} depends on {_id(min(unknown))}, which is not there.", _FIX
            )
        wanted |= {first, last, *(key for key in keys if first <= key <= last)}
    return [_id(key) for key in keys if key in wanted and key != own]


def _role(body: str) -> str:
    """From the files that the task lists."""
    types = {suffix.lower() for suffix in _FILE_TYPE.findall(body)}
    if types & _FRONTEND_TYPES:
        return "both" if types & _BACKEND_TYPES else "frontend"
    return "backend"
