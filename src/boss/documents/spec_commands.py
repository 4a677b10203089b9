"""The verification commands that a merge must pass."""

import functools
import os
from pathlib import Path

from boss.documents import specs
from boss.errors import SetupError


def at_merge(spec_file: Path) -> tuple[list[str], list[str]]:
    """The spec's own, and those of the finished stories beside it."""
    folder = spec_file.parent
    own = specs.read_spec(spec_file).commands if spec_file.is_file() else []
    names = sorted(specs.record_names(folder.parent)) if folder.name == specs.STORIES_FOLDER else []
    landed: dict[str, None] = {}
    for path in (f"{folder}/{name}" for name in names if name != spec_file.name):
        if os.path.isfile(path):  # noqa: PTH113 (a Path for each is slow)
            with open(path, "rb") as file:  # noqa: PTH123
                landed |= dict.fromkeys(_if_done(file.read()))
    return own, list(landed)


@functools.lru_cache(maxsize=1024)
def _if_done(content: bytes) -> tuple[str, ...]:
    """Remembered, since every merge of an epic reads the same records."""
    try:
        spec = specs.parse_spec(Path(), content.decode())
    except (SetupError, UnicodeDecodeError):  # the epic reports a record that it cannot read
        return ()
    return tuple(spec.commands) if spec.status == "done" else ()
