"""`tickets.toml`: an epic's entries, or an initiative's epics. A ticket's status is in its plan beside it."""

import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from boss.documents import frontmatter, specs
from boss.documents.trackers.entry import Entry
from boss.errors import SetupError
from boss.system.files import plain_text, read_exact, read_text
from boss.system.names import slugify

FILE_NAME = "tickets.toml"
_TYPES = ("story", "spike", "bug", "chore")
_LEAF = re.compile(rf"({'|'.join(_TYPES)})-.+\.md")
_COMMENT = re.compile(r"(?s)<!--.*?-->")
_TOLD = ("verify", "covers", "references", "notes")
_STATUS = re.compile(r"""(?m)^([ \t]*status[ \t]*=[ \t]*["'])[^"'\n]*""")


@dataclass
class _Ticket:
    folder: Path
    id: str
    row: dict[str, Any] = field(default_factory=dict)
    leaf: specs.Spec | None = None
    plan: specs.Spec | None = None

    def value(self, key: str) -> Any:
        """Once a ticket has a file of its own, that file speaks for it."""
        return self.leaf.front.get(key) if self.leaf else self.row.get(key)

    def flag(self, key: str) -> bool:
        return str(self.value(key)).lower() == "true"

    @property
    def title(self) -> str:
        return self.leaf.title if self.leaf else str(self.row.get("title") or f"Ticket {self.id}")

    @property
    def status(self) -> str:
        if self.plan:
            return self.plan.status
        return str(self.value("status") or self.value("tracker_status") or "")


def _epic_file(folder: Path) -> Path:
    """An epic's tickets are beside its own file, or in a `tickets` folder there."""
    home = folder.parent if folder.name == "tickets" else folder
    return home / f"{home.name}.md"


def load(path: Path) -> list[Entry]:
    if not (own := _tickets(path)) and _rows(path, "initiative"):
        raise SetupError(f"{path} lists initiatives, and no tickets.", f"Name the {FILE_NAME} of one.")
    initiative = path if _rows(path, "epic") else _epic_file(path.parent).parent.parent / FILE_NAME
    epics = _epics(initiative) if initiative.is_file() else {}
    known = [*own.values()]
    for folder in epics.values():
        known += _of_epic(folder) if all(ticket.folder != folder for ticket in own.values()) else []
    ids = {id(ticket): story_id for story_id, ticket in own.items()}
    entries = []
    for story_id, ticket in own.items():
        entry, after, unmet = _entry(story_id, ticket), [], []
        for name in _prerequisites(ticket):
            found = _named(name, ticket.folder, known, epics)
            waited = [other for other in found if not _entry("", other).is_built]
            after += [ids[id(other)] for other in waited if id(other) in ids]
            unmet += [name] if not found or any(id(other) not in ids for other in waited) else []
        hold = entry.hold or (f"waits for {', '.join(unmet)}" if unmet else "")
        entries.append(replace(entry, after=after, hold=hold))
    return entries


def marked_done(path: Path, story_id: str) -> dict[Path, str]:
    if not (ticket := _tickets(path).get(story_id)):
        return {}
    if ticket.plan:
        plan = ticket.plan.path
        return {plan: frontmatter.update(read_exact(plan), {"status": "done"}, str(plan))}
    if "status" in ticket.row and not ticket.leaf:
        return {ticket.folder / FILE_NAME: _with_status(ticket)}
    name = ticket.leaf.path.stem if ticket.leaf else f"{ticket.row.get('type', 'story')} {ticket.title}"
    plan = ticket.folder / f"{slugify(name, limit=60)}-plan.md"
    if plan.exists():
        plan = plan.with_stem(f"{plan.stem}-{slugify(ticket.id)}")
    link = int(ticket.id) if ticket.id.isdecimal() else ticket.id
    return {
        plan: frontmatter.update("", {"title": ticket.title, "ticket": link, "status": "done"}, str(plan))
    }


def _with_status(ticket: _Ticket) -> str:
    """Some teams keep the status in the entry. The right line is the one that changes that entry alone."""
    path = ticket.folder / FILE_NAME
    text, wanted = read_exact(path), ticket.row | {"status": "done"}
    for line in _STATUS.finditer(text):
        changed = f"{text[: line.end(1)]}done{text[line.end() :]}"
        tables = tomllib.loads(plain_text(changed))
        if wanted in tables.get("entry", []) + tables.get("story", []):
            return changed
    raise SetupError(f"Boss cannot set the status of {ticket.id} in {path} as it is laid out.")


def _rows(path: Path, table: str) -> list[dict[str, Any]]:
    try:
        rows = tomllib.loads(read_text(path)).get(table, []) if path.is_file() else []
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from error
    if not isinstance(rows, list) or not all(isinstance(row, dict) and "id" in row for row in rows):
        raise SetupError(f"In {path}, each {table} must be a [[{table}]] table with an id.")
    return rows


def _epics(path: Path) -> dict[str, Path]:
    folders = {}
    for row in _rows(path, "epic"):
        named = path.parent / str(row.get("slug") or row["id"])
        home = named if named.is_dir() else path.parent / f"epic-{named.name}"
        folders[str(row["id"])] = home / "tickets" if (home / "tickets" / FILE_NAME).is_file() else home
    return folders


def _tickets(path: Path) -> dict[str, _Ticket]:
    """By the id that a person would type: `2` in an epic's file, and `1.2` in an initiative's."""
    return {
        f"{epic}.{ticket.id.removeprefix(f'{epic}.')}": ticket
        for epic, folder in _epics(path).items()
        for ticket in _of_epic(folder)
    } | {ticket.id: ticket for ticket in _of_epic(path.parent)}


def _of_epic(folder: Path) -> list[_Ticket]:
    tickets: dict[str, _Ticket] = {}
    for row in _rows(folder / FILE_NAME, "entry") + _rows(folder / FILE_NAME, "story"):
        if tickets.setdefault(str(row["id"]), _Ticket(folder, str(row["id"]), row)).row is not row:
            raise SetupError(f"{folder / FILE_NAME} has two entries with the id {row['id']}.")
    files = [
        specs.read_spec(path)
        for path in sorted(folder.glob("*.md"))
        if _LEAF.fullmatch(path.name) or re.search(r"(?m)^ticket:", read_text(path))
    ]
    for leaf in (file for file in files if "ticket" not in file.front and _LEAF.fullmatch(file.path.name)):
        name = leaf.value("id") or leaf.path.stem
        if name in tickets or leaf.value("type") in _TYPES:  # notes on a story are named like one
            tickets.setdefault(name, _Ticket(folder, name)).leaf = leaf
    for plan in sorted(files, key=lambda file: file.path.stem.endswith("-plan")):  # a review may name it too
        for ticket in tickets.values():
            if plan.value("ticket") in (ticket.id, ticket.leaf and ticket.leaf.path.stem):
                ticket.plan = plan
    return list(tickets.values())


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _prerequisites(ticket: _Ticket) -> list[str]:
    """Its own, and those that its epic's file puts on every ticket."""
    epic = _epic_file(ticket.folder)
    shared = specs.read_spec(epic).front.get("after") if epic.is_file() else None
    items = _listed(ticket.value("after")) + _listed(shared)
    return [str(item.get("story", item.get("epic")) if isinstance(item, dict) else item) for item in items]


def _named(name: str, folder: Path, known: list[_Ticket], epics: dict[str, Path]) -> list[_Ticket]:
    """A sibling by its id or file, `1.3` in another epic, or every ticket of `epic-SLUG`."""
    epic, _, number = name.partition(".")
    return [
        ticket
        for ticket in known
        if (name == _epic_file(ticket.folder).stem and ticket.status != "dropped")
        or (ticket.folder == epics.get(epic) and ticket.id in (number, name))
        or (ticket.folder == folder and name == ticket.id)
        or (ticket.folder == folder and ticket.leaf and name.removesuffix(".md") == ticket.leaf.path.stem)
    ]


def _entry(story_id: str, ticket: _Ticket) -> Entry:
    row, epic = ticket.row, _epic_file(ticket.folder)
    told = [f"{key.capitalize()}: {'; '.join(map(str, _listed(row[key])))}" for key in _TOLD if row.get(key)]
    body = _COMMENT.sub("", ticket.leaf.body) if ticket.leaf else ""
    question = re.search(r"(?m)^[-* \t]*Unknown:[ \t]*\S", body) if ticket.leaf else row.get("unknown")
    needs_refining = row.get("refine") or ticket.value("type") == "bug"
    holds = {
        "needs a person (hitl)": ticket.flag("hitl"),
        "has an open question": question,
        "is to be refined first": needs_refining and not ticket.flag("refined"),
    }
    return Entry(
        story_id,
        ticket.title,
        ticket.status,
        "" if ticket.leaf else "\n".join([str(row.get("description", "")), *told]).strip(),
        [*(file.path for file in (ticket.leaf, ticket.plan) if file), *([epic] if epic.is_file() else [])],
        hold=next((why for why, applies in holds.items() if applies), ""),
        spec_checkpoint=row.get("plan_checkpoint") is True,
        done_checkpoint=row.get("done_checkpoint") is True,
    )
