"""Reading specs: the record of one build, as Boss or anyone else wrote it."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from markdown_it import MarkdownIt

from boss.documents import frontmatter, sections
from boss.errors import SetupError
from boss.system.files import plain_text, read_exact, read_text, write_atomic

STATUSES = ("draft", "ready-for-dev", "in-progress", "in-review", "built", "done", "blocked", "dropped")
RESULT_TITLE = "Auto Run Result"
MATRIX_TITLE = "I/O & Edge-Case Matrix"
STORIES_FOLDER = "stories"

CONTRACT = re.compile(
    r"^<(intent-contract|frozen-after-approval)\b[^>\n]*>[ \t]*\r?$(?P<text>.*?)^</\1>",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_CONDITION = re.compile(r"^[-* ]*Blocking condition\**:[* ]*(.+)", re.MULTILINE | re.IGNORECASE)


class Deferred(msgspec.Struct, frozen=True, omit_defaults=True):
    """A real finding that is not this story's to fix."""

    summary: str
    evidence: str = ""
    location: str = ""
    severity: str = ""


@dataclass(frozen=True)
class Spec:
    path: Path
    front: dict[str, Any]
    """Keys are in lower case. Numbers and dates are text."""
    body: str

    def value(self, key: str) -> str:
        """A value of the front matter as text; empty if it is blank or absent."""
        return _text(self.front.get(key))

    @functools.cached_property
    def outline(self) -> list[sections.Section]:
        return sections.sections(self.body)

    def section(self, title: str) -> str:
        """The text of the last section with this title."""
        return next((s.text for s in reversed(self.outline) if s.title.casefold() == title.casefold()), "")

    @property
    def status(self) -> str:
        """A known status in lower case, and any other as it is written. Empty if there is none."""
        written = self.value("status")
        return written.lower() if written.lower() in STATUSES else written

    @property
    def title(self) -> str:
        if self.value("title"):
            return str(self.front["title"])
        return next((section.title for section in self.outline if section.level == 1), self.path.stem)

    @property
    def followup_review_recommended(self) -> bool:
        return self.value("followup_review_recommended").lower() == "true"

    @property
    def deferred(self) -> list[Deferred]:
        items = self.front.get("deferred") or []
        return [_deferred(item) for item in (items if isinstance(items, list) else [items])]

    @property
    def result(self) -> str:
        """The text of the latest result section. A blocked spec gives its reasons and questions there."""
        return self.section(RESULT_TITLE)

    @property
    def blocking_condition(self) -> str | None:
        if self.status != "blocked":
            return None
        line = _CONDITION.search(self.result or self.body)
        if not line:
            return self.value("blocking_condition") or self.value("blocked_reason") or None
        return re.sub(r"^`([^`]*)`\.?$", r"\1", line[1].strip())

    @property
    def contract(self) -> str:
        """The frozen statement of intent, without its tags."""
        found = CONTRACT.search(self.body)
        return found["text"].strip() if found else ""

    @property
    def matrix(self) -> dict[str, str]:
        """The rows of the edge-case matrix, by the ids M1, M2 and so on."""
        section = sections.find(self.contract, MATRIX_TITLE)
        tokens = MarkdownIt().enable("table").parse(section.text if section else self.section(MATRIX_TITLE))
        rows: list[list[str]] = []
        for index, token in enumerate(tokens):
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "td_open":
                rows[-1].append(tokens[index + 1].content)
        return {f"M{number}": " | ".join(row) for number, row in enumerate(filter(any, rows), 1)}

    @property
    def commands(self) -> list[str]:
        """Under Verification: shell fences, and the code spans that open a list item or a paragraph."""
        found, manual = [], False
        for token in MarkdownIt().parse(self.section("Verification")):
            if token.type == "fence" and token.info.strip().lower() in ("sh", "bash", "shell"):
                found += [] if manual else ["set -e\n" + token.content.strip()]
            elif token.type == "inline" and token.level <= 1 and not token.content.startswith("`"):
                manual = bool(re.match(r"\W*(manual|actual|results?\b)", token.content, re.IGNORECASE))
            elif token.type == "inline" and token.level <= 3 and not manual:
                for child in token.children or []:
                    if child.type == "code_inline":
                        found.append(child.content)
                    elif child.type != "text" or child.content.strip() not in (",", ""):
                        break
        return list(dict.fromkeys(found))


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _deferred(item: object) -> Deferred:
    if not isinstance(item, dict):
        return Deferred(_text(item))
    fields = {key.lower(): value for key, value in item.items()}
    return Deferred(*(str(fields.get(name) or "") for name in Deferred.__struct_fields__))


def parse_spec(path: Path, text: str) -> Spec:
    if "\r" in text.strip() and "\n" not in text.strip():
        raise SetupError(f"{path} ends its lines with a carriage return alone.", "Save it with LF or CRLF.")
    text = plain_text(text)
    return Spec(path, frontmatter.as_written(text, str(path)), frontmatter.body(text))


def read_spec(path: Path) -> Spec:
    return parse_spec(path, read_exact(path))


def update_spec(path: Path, values: Mapping[str, object]) -> None:
    """Set keys of the front matter, such as `status`, and keep every other byte."""
    write_atomic(path, frontmatter.update(read_exact(path), values, str(path)))


def record_names(folder: Path) -> list[str]:
    stories = folder / STORIES_FOLDER
    names = os.listdir(stories) if stories.is_dir() else []  # noqa: PTH208 (a Path for each is slow)
    return [name for name in names if name.lower().endswith(".md")]


def story_files(folder: Path, story_id: str) -> list[Path]:
    """The records `stories/<id>-*.md`. More than one is ambiguous."""
    matches = [name for name in record_names(folder) if name.startswith(f"{story_id}-")]
    return [folder / STORIES_FOLDER / name for name in sorted(matches)]


def revisions_file(folder: Path, story_id: str) -> Path:
    return folder / STORIES_FOLDER / "revisions" / f"{story_id}.md"


def revisions(folder: Path, story_id: str) -> str:
    """What was changed in a story, in the light of those built before it."""
    path = revisions_file(folder, story_id)
    return read_text(path) if path.is_file() else ""
