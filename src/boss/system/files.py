"""Reading users' text files, and writing so that a crash leaves the old file or the new one."""

import contextlib
import hashlib
import os
import shutil
import uuid
from pathlib import Path
from typing import BinaryIO

from boss.errors import SetupError

MAX_TEXT_BYTES = 2 * 1024 * 1024
IGNORE_ALL = b"*\n"


def read_exact(path: Path) -> str:
    """The file's text with its BOM and line ends as they are, for an edit."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise SetupError(f"{path} is larger than the limit of 2 MiB.", "Shorten or split it.")
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from error
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """The file's text without a BOM and with LF line ends."""
    return plain_text(read_exact(path))


def plain_text(content: str | bytes) -> str:
    """Without a BOM and with LF line ends. Bytes that are not UTF-8 become U+FFFD."""
    text = content if isinstance(content, str) else content.decode(errors="replace")
    return split_bom(text)[1].replace("\r\n", "\n")


def split_bom(text: str) -> tuple[str, str]:
    """The BOM, if there is one, and the rest: for an edit that puts it back."""
    return (text[:1], text[1:]) if text.startswith("\ufeff") else ("", text)


def write_atomic(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """A private file is for its owner alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".boss-{uuid.uuid4().hex}.tmp")
    try:
        with open_private(draft) if private else draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists() and not private:
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def open_private(path: Path) -> BinaryIO:
    """Open a log, which only its owner can read, to append to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    make_private(path)
    return file


def make_private(path: Path) -> None:
    with contextlib.suppress(OSError):  # it is another user's, or the disk is read-only or has no modes
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def ensure_ignored_folder(folder: Path) -> None:
    """Make a folder that git ignores, without touching the project's own ignore rules."""
    marker = folder / ".gitignore"
    if not marker.exists():
        folder.mkdir(parents=True, exist_ok=True)
        marker.write_bytes(IGNORE_ALL)


def fingerprint(path: Path) -> str:
    """The same for the same content. Empty where there is no file or link."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def mirror(source: Path, target: Path) -> None:
    """Make `target` the file or link that `source` is, or remove it if that is gone."""
    if source == target or (source.is_dir() and not source.is_symlink()):
        return
    if not os.path.lexists(source):
        target.unlink(missing_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".boss-{uuid.uuid4().hex}.tmp")
    shutil.copy(source, draft, follow_symlinks=False)
    draft.replace(target)


def mirror_all(source: Path, target: Path) -> None:
    """Like `mirror`, for a file or a folder."""
    for name in {Path(), *(path.relative_to(top) for top in (source, target) for path in top.rglob("*"))}:
        if fingerprint(source / name) != fingerprint(target / name):
            mirror(source / name, target / name)
