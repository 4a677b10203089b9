"""Acceptance criteria: the list items of the PRD that start with an `AC-` id."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from markdown_it import MarkdownIt
from msgspec.structs import replace

from boss.documents.sections import Section, sections
from boss.documents.stories import Story

_ID = r"AC-[A-Za-z]*\d+(?:[.-]\d+)*[a-z]?"
_ITEM = re.compile(rf"(?:\[[ xX]\]\s*)?([*_`]*)({_ID})[:：]?\1[\s:：.]*(.+)", re.DOTALL)
_MARKER = re.compile(r"[\s>]*(?:[-*+]|\d+[.)])\s+")


def is_id(text: str) -> bool:
    return bool(re.fullmatch(rf"{_ID}(#\d+)?", text))


def _items(prd: str) -> list[tuple[str, str, slice]]:
    """Each criterion's id, text and lines."""
    tokens = MarkdownIt().parse(prd)
    return [
        (item[2], " ".join(item[3].split()), slice(*first.map))
        for token, first in zip(tokens, tokens[2:], strict=False)
        if token.type == "list_item_open" and first.map and (item := _ITEM.fullmatch(first.content))
    ]


def read(prd: str) -> dict[str, str]:
    """Id to text. Where a PRD numbers each story's criteria from 1, a repeated id gains a count."""
    seen, found = Counter[str](), {}
    for criterion, text, _ in _items(prd):
        seen[criterion] += 1
        found[criterion if seen[criterion] == 1 else f"{criterion}#{seen[criterion]}"] = text
    return found


def put(prd: str, criterion: str, text: str) -> str:
    """Reword a criterion, add it after the others of its user story, or with no text take it out."""
    known = dict(zip(read(prd), (span for _, _, span in _items(prd)), strict=True))
    group = [span for name, span in known.items() if name.rpartition(".")[0] == criterion.rpartition(".")[0]]
    lines, near = prd.split("\n"), known.get(criterion) or next(reversed(group or known.values()), None)
    marker = _MARKER.match(lines[near.start]) if near else None
    new = f"{marker[0] if marker else '- '}{criterion.partition('#')[0]}: {' '.join(text.split())}"
    end = near.stop if near else len(lines)
    while marker and end < len(lines) and lines[end].startswith(" " * marker.end()):  # the item's details
        if re.search(_ID, lines[end]):
            break
        end += 1
    if text.strip():
        lines[known.get(criterion, slice(end, end))] = [new]
    elif criterion in known:
        del lines[known[criterion].start : end]
    return "\n".join(lines)


def requirements(prd: str) -> dict[str, str]:
    """Id to the heading that it stands under: the nearest with a number, or else the widest below `##`."""
    parts, found = [part for part in sections(prd) if part.level > 2], {}
    for criterion, (_, _, lines) in zip(read(prd), _items(prd), strict=True):
        titles = [part.title for part in parts if part.start <= lines.start < part.end]
        numbered = [title for title in titles if re.search(r"\d", title)]
        found[criterion] = (numbered[-1:] or titles or [""])[0]
    return found


def user_story(prd: str, ids: Sequence[str]) -> Section | None:
    """The section below a `##` heading that holds these criteria and no others."""
    holders = [part for part in sections(prd) if part.level > 2 and list(read(part.text)) == list(ids)]
    return holders[0] if holders else None


def validation_errors(prd: str) -> list[str]:
    counts = Counter(criterion for criterion, _, _ in _items(prd))
    if not counts:
        return ["There is no acceptance criterion. Write each as a list item such as `- AC-1.1: Given …`."]
    return [f"More than one list item starts with {criterion}." for criterion, n in counts.items() if n > 1]


def assignment_errors(criteria: Mapping[str, str], stories: Sequence[Story]) -> list[str]:
    assigned = {criterion for story in stories for criterion in story.criteria}
    return [f"{criterion} belongs to no story." for criterion in criteria if criterion not in assigned] + [
        f"{criterion} is not a criterion of the PRD." for criterion in sorted(assigned - set(criteria))
    ]


def assigned(criteria: Mapping[str, str], stories: Sequence[Story]) -> list[Story]:
    """The stories, with exactly these criteria. A new one joins its user story's others, or else the last."""
    owned = [[name for name in story.criteria if name in criteria] for story in stories]
    for name in criteria:
        if not any(name in names for names in owned):
            group = name.rpartition(".")[0] + "."
            next((names for names in owned if any(n.startswith(group) for n in names)), owned[-1]).append(
                name
            )
    return [replace(story, criteria=names) for story, names in zip(stories, owned, strict=True)]
