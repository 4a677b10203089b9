"""`sprint-status.yaml`: under `development_status`, each epic and then its stories, with a status each."""

import re
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from boss.documents import yamltext
from boss.documents.trackers.entry import Entry
from boss.errors import SetupError
from boss.system.files import read_exact, read_text, split_bom

_EPIC = re.compile(r"(?i)epic[-_ ](?!.*story[-_ ]?\d).*|(.*[-_])?\d+[-_]retro(spective)?")
_NUMBER = re.compile(r"(?i)^(story-)?([a-z]{1,3}-?)?(\d+[a-z]?[-.])+")


def load(path: Path) -> list[Entry]:
    documents = sorted([*path.parent.glob("*.md"), *path.parent.glob("stories/*.md")])
    return [
        Entry(
            key,
            _title(key),
            node.value,
            documents=[each for each in documents if each.stem.removeprefix("spec-") == key],
        )
        for key, node in _statuses(path, read_text(path)).items()
        if not _EPIC.fullmatch(key)
    ]


def _title(key: str) -> str:
    words = _NUMBER.sub("", key).replace("-", " ")
    return words.capitalize() if re.search(r"[^\W\d]{2}", words) else key


def marked_done(path: Path, story_id: str) -> dict[Path, str]:
    """Its epic leaves the backlog too. Whether an epic is done is for the team to say."""
    (bom, text), epic = split_bom(read_exact(path)), None
    for key, node in _statuses(path, text).items():
        if key == story_id:
            text = _replaced(path, text, node, "done")
            if epic and epic.value == "backlog":
                text = _replaced(path, text, epic, "in-progress")
            return {path: bom + text}
        if _EPIC.fullmatch(key):
            epic = None if "retro" in key else node
    return {}


def _replaced(path: Path, text: str, node: ScalarNode, status: str) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    if node.anchor or node.style in ("|", ">"):  # an anchor's value is that of other stories too
        raise SetupError(f"Boss cannot set the status at line {node.start_mark.line + 1} of {path}.")
    if start == end:
        colon = text.rindex(":", 0, start) + 1
        return f"{text[:colon]} {status}{text[colon:]}"
    quote = node.style or ""
    return f"{text[:start]}{quote}{status}{quote}{text[end:]}"


def _statuses(path: Path, text: str) -> dict[str, ScalarNode]:
    top = _members(yamltext.compose(text, str(path)))
    table = top.get("development_status")
    statuses = list(_leaves(table) if isinstance(table, MappingNode) else _listed(top.get("epics")))
    if not statuses:
        raise SetupError(
            f"{path} has no `development_status` with a status for each story.",
            "Under that key, write a line such as `1-2-user-login: backlog` for each.",
        )
    found: dict[str, ScalarNode] = {}
    for key, node in statuses:
        if found.setdefault(key, node).value != node.value:
            lines = f"{found[key].start_mark.line + 1} and {node.start_mark.line + 1}"
            raise SetupError(f"{path} gives `{key}` two statuses, at its lines {lines}.", "Keep one of them.")
    return found


def _members(node: Node | None) -> dict[str, Node]:
    return (
        {str(key.value).lower(): value for key, value in node.value} if isinstance(node, MappingNode) else {}
    )


def _leaves(table: MappingNode, depth: int = 0) -> Iterator[tuple[str, ScalarNode]]:
    """Some teams give a story a table with a `status`, nest stories under epics, or keep counts here."""
    for key, value in table.value:
        members = _members(value)
        status, nested = members.get("status", value), members.get("stories", value)
        if isinstance(status, ScalarNode) and not re.fullmatch(r"[\d.]+%?", status.value):
            yield str(key.value), status
        if (
            isinstance(nested, MappingNode)
            and depth < 2
            and ("stories" in members or "status" not in members)
        ):
            yield from _leaves(nested, depth + 1)


def _listed(epics: Node | None) -> Iterator[tuple[str, ScalarNode]]:
    """Other teams keep a list of `epics`, each with a list of `stories` that have an `id` and a `status`."""
    for epic in epics.value if isinstance(epics, SequenceNode) else []:
        stories = _members(epic).get("stories")
        for story in map(_members, stories.value if isinstance(stories, SequenceNode) else []):
            name, status = story.get("id"), story.get("status")
            if isinstance(name, ScalarNode) and isinstance(status, ScalarNode):
                yield name.value, status
