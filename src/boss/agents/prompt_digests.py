"""What a recording keeps of a prompt, so that a change to it is noticed.

A prompt's own text holds folders, ports, commits and timings, so the digests are of what it was made from.
"""

import functools
import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from boss.agents.tasks import Task
from boss.state.journal import Journal
from boss.state.records import RUN
from boss.system.files import read_text
from boss.system.names import digest

_PACKAGE = Path(__file__).parents[1]
_TAG_OR_LINE_END = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\n", re.DOTALL)
_SHORTEST_PHRASE = 25
_SCHEMA, _REQUIREMENT = "the answer's schema", "the requirement"


def take(task: Task, journal: Journal) -> dict[str, str]:
    """By each part's name. A template is a part if the prompt has a phrase that no other template has."""
    phrases = {name: _phrases(text) for name, text in _templates().items()}
    owners = Counter(phrase for each in phrases.values() for phrase in each)
    used = [name for name, each in phrases.items() if any(owners[p] == 1 and p in task.prompt for p in each)]
    return {name: digest(_templates()[name]) for name in used} | _schema_and_requirement(task, journal)


def changed(recorded: Mapping[str, str], task: Task, journal: Journal) -> list[str]:
    others = [
        name for name, now in _schema_and_requirement(task, journal).items() if recorded.get(name, now) != now
    ]
    return changed_templates(recorded) + others


def changed_templates(recorded: Mapping[str, str]) -> list[str]:
    """As much as can be told without a run."""
    names = recorded.keys() - {_SCHEMA, _REQUIREMENT}
    return sorted(name for name in names if digest(_templates().get(name, "")) != recorded[name])


def _schema_and_requirement(task: Task, journal: Journal) -> dict[str, str]:
    # Descriptions come from docstrings, whose indentation differs between versions of Python.
    parts = {_SCHEMA: digest(re.sub(r"\\n|\s", "", json.dumps(task.answer_schema, sort_keys=True)))}
    if (record := journal.get(RUN)) and "requirement" in record.request:
        parts[_REQUIREMENT] = digest(record.request["requirement"])
    return parts


@functools.cache
def _templates() -> dict[str, str]:
    paths = sorted([*_PACKAGE.rglob("*.md"), *_PACKAGE.rglob("*.template")])
    return {path.relative_to(_PACKAGE).as_posix(): read_text(path) for path in paths}


def _phrases(template: str) -> set[str]:
    pieces = map(str.strip, _TAG_OR_LINE_END.split(template))
    return {piece for piece in pieces if len(piece.encode()) >= _SHORTEST_PHRASE}
