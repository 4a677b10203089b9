"""The new code, started on a database that the base's app made."""

import contextlib
import re
import sqlite3
import tempfile
from dataclasses import replace
from pathlib import Path

from boss.deploy.launch import Launch
from boss.deploy.shell import LaunchFailed
from boss.gates import paths
from boss.gates.app_checkout import app_checkout
from boss.gates.change import Change, read_trees
from boss.gates.running_app.observations import Observations
from boss.gates.running_app.visit import Visit
from boss.gates.subject import GateSubject

_SCHEMA = re.compile(r"(?is:CREATE TABLE.{,2000}?\)\s*(?:;|[\"'`]))|\b(?:Column|mapped_column)\(.*")
_COLUMNS = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"


async def judge(subject: GateSubject, launch: Launch, found: Observations) -> None:
    """Its tables must get the columns that they have in a new database."""
    if not subject.base or "persistence" in subject.config.gates.waive:
        return
    now, base = await read_trees(subject.git, subject.base, subject.revision)
    change = Change(subject.git, subject.root, now, base)
    edited = [p for p in change.edited if paths.is_source(p) or p.endswith(".sql")]
    before = await change.base_texts(edited)
    has_own_way = any(re.search("(?i)migrat|alembic", path) for path in change.touched)
    if has_own_way or all(
        _SCHEMA.findall(old) == _SCHEMA.findall(change.text(p)) for p, old in before.items()
    ):
        return
    with (
        tempfile.TemporaryDirectory(prefix="boss-gate2-", ignore_cleanup_errors=True) as folder,
        contextlib.suppress(LaunchFailed),
    ):
        await _start(replace(subject, revision=subject.base), launch, top := Path(folder), "old")
        if not _tables(top / "old"):
            return
        await _start(subject, launch, top, "new")
        try:
            await _start(subject, launch, top, "old")
        except LaunchFailed as failure:
            fault = f"The app does not start on the data that the base made: {failure.message}"
            found.add("persistence", fault)
        wanted = _tables(top / "new")
        for table, columns in _tables(top / "old").items():
            if missing := ", ".join(sorted(wanted.get(table, set()) - columns)):
                fault = f"A database that the base made never gets {missing}. Migrate it at the start."
                found.add("persistence", fault, table, table)


async def _start(subject: GateSubject, launch: Launch, folder: Path, data: str) -> None:
    """And ask for its pages, since an app may open its database only then."""
    async with app_checkout(subject, launch) as copy:
        visit = Visit(subject, launch, copy, folder, Observations())
        if visit.may_write:
            async with visit.start(data, build=True) as app:
                await visit.entrances(app)


def _tables(data: Path) -> dict[str, set[str]]:
    """The columns of each SQLite table in a folder."""
    tables: dict[str, set[str]] = {}
    for path in sorted(data.rglob("*")):
        if path.is_file() and not path.is_symlink():
            with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as database:
                for table, column in database.execute(_COLUMNS):
                    tables.setdefault(f"The table {table} of {path.name}", set()).add(column)
    return tables
