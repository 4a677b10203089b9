"""Editing a plan's documents by passage, as a role asks. Each edit is safe to repeat."""

from collections.abc import Iterable

from boss.documents import criteria


def amended(body: str, edits: Iterable[tuple[str, str]], heading: str) -> str:
    """Each edit is a passage and its replacement. One not found exactly once is added under `heading`."""
    added = []
    for old, new in ((old.strip(), new.strip()) for old, new in edits):
        edited = body.replace(old, new) if old and body.count(old) == 1 else None
        if new and new in body and old in new:  # a step that was cut short has made this edit
            continue
        if edited is not None and (criteria.read(edited) or not criteria.read(body)):
            body = edited
        elif new and new not in body:
            added += [f"- {line.strip().removeprefix('- ')}" for line in new.splitlines() if line.strip()]
    if not added:
        return body
    has_heading = body.rpartition("\n## ")[2].startswith(f"{heading}\n")
    return body.rstrip() + ("\n" if has_heading else f"\n\n## {heading}\n\n") + "\n".join(added) + "\n"
