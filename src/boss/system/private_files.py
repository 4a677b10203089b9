"""The files of a checkout that are its owner's alone: databases, and .env files."""

import os
import re
from pathlib import Path

_DATABASE = re.compile(r"(?i).*\.(db3?|sqlite3?|duckdb|rdb|aof|mdb|ldb)(?P<sidecar>[-.](wal|shm|journal))?")
_DOTENV = re.compile(
    r"(?!.*\.(example|sample|template|dist)$)(\.env(rc|[._-].+)?|.+\.env|\.flaskenv|\.dev\.vars)"
)
_NOT_SEARCHED = {".git", ".boss", "node_modules", "vendor", "target", "site-packages", "__pycache__"}


def is_database(path: Path) -> bool:
    return bool(_DATABASE.fullmatch(path.name))


def is_dotenv(path: Path) -> bool:
    return bool(_DOTENV.fullmatch(path.name))


def find(project: Path) -> list[Path]:
    """Without a database's journal files, which come and go while it is in use."""
    found = []
    for folder, folders, files in os.walk(project):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        for name in files:
            if _DOTENV.fullmatch(name) or ((match := _DATABASE.fullmatch(name)) and not match["sidecar"]):
                found.append(Path(folder, name))
    return found
