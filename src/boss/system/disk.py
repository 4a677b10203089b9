"""Telling a disk that is full, read-only or denied from a fault in Boss."""

import errno
import os
import sqlite3
from pathlib import Path

from boss.errors import BossError, Paused, SetupError

_FULL = (errno.ENOSPC, errno.EDQUOT)
_DENIED = (errno.EACCES, errno.EPERM)


def explain(error: BaseException, retry: str) -> BossError | None:
    """What to tell the user, if the disk is the cause. `retry` ends the advice, as in "try again"."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    number = error.errno if isinstance(error, OSError) else None
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the upper bits only refine it
    if number in _FULL or code == sqlite3.SQLITE_FULL:
        return Paused("The disk is full.", f"Free some space, then {retry}.")
    if code == sqlite3.SQLITE_READONLY:
        return SetupError(
            "Cannot write to the run's journal under .boss, which is read-only.",
            f"Make it writable or work in a copy of the project, then {retry}.",
        )
    name = getattr(error, "filename", None)
    path = _nearest_name(Path(os.fsdecode(name))) if isinstance(name, str | bytes | Path) else None
    if number == errno.EROFS:
        return SetupError(
            f"Cannot write to {path or 'a file'}: the disk is read-only.",
            f"Make it writable or work on another disk, then {retry}.",
        )
    if number in _DENIED and path:  # without a path, it is about a process or a port
        return SetupError(
            f"Cannot use {path}: permission denied.", f"Check its owner and permissions, then {retry}."
        )
    return None


def _nearest_name(path: Path) -> Path:
    """The user knows the folder, not the temporary file that was to be written in it."""
    return path.parent if path.name.startswith(".boss-") else path
