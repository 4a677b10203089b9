"""What the owner is told when a run ends, and the screenshots that go with it."""

from pathlib import Path

import msgspec

from boss.state.journal import Journal, Key

_PICTURES = (".png", ".jpg", ".jpeg")


class Handover(msgspec.Struct, frozen=True):
    """Each item is a line of plain text, in the language of the requirement."""

    first_steps: list[str] = []
    assumptions: list[str] = []
    left_out: list[str] = []
    open_bugs: list[str] = []
    changed: list[str] = []


_KEY = Key("handover", Handover)


def save(journal: Journal, handover: Handover) -> None:
    """Replaces what was saved before."""
    journal.put(_KEY, handover)


def load(journal: Journal) -> Handover:
    return journal.get(_KEY) or Handover()


def screenshots_folder(journal: Journal) -> Path:
    """Outside git. The report shows its PNG and JPEG files in order of name, with the name as caption."""
    return journal.folder / "screenshots"


def pictures_in(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*"))
    return [p for p in paths if p.suffix.lower() in _PICTURES and p.is_file() and not p.is_symlink()]
