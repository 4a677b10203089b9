"""Installs that a project's checkouts share. Each is made once, and not changed after that."""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from boss.gates.toolchains.temp_checkout import TempCheckout
from boss.system import lock
from boss.system.names import digest

_COMPLETE, _IN_USE = "boss-complete", "boss-app"
_KEPT_S = 14 * 24 * 3600


async def cached(
    checkout: TempCheckout, kind: str, inputs: object, make: Callable[[Path], Awaitable[None]]
) -> Path:
    """The folder that `make` filled for the same inputs. Those who ask meanwhile wait for it."""
    folder = checkout.store / "installs" / f"{kind}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    async with lock.in_turn(folder.with_suffix(".lock")):
        if not (folder / _COMPLETE).exists():
            _remove_unused(folder.parent)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            await make(folder)
        (folder / _COMPLETE).touch()
    return folder


def keep(folder: Path, user: Path) -> None:
    """An app runs from this install, for as long as the folder `user` is there."""
    (folder / f"{_IN_USE}-{digest(str(user))}").write_bytes(os.fsencode(user))


def _is_in_use(folder: Path) -> bool:
    return any(Path(os.fsdecode(mark.read_bytes())).exists() for mark in folder.glob(f"{_IN_USE}-*"))


def _remove_unused(installs: Path) -> None:
    for marker in list(installs.glob(f"*/{_COMPLETE}")):
        with contextlib.suppress(FileNotFoundError):
            if marker.stat().st_mtime < time.time() - _KEPT_S and not _is_in_use(marker.parent):
                marker.unlink()
                shutil.rmtree(marker.parent, ignore_errors=True)


def clone(source: Path, target: Path, *, share: bool = True) -> None:
    """Copy a folder. With `share`, its files are hard links where the file system allows."""
    target.mkdir(parents=True, exist_ok=True)
    waiting = [(str(source), str(target))]
    while waiting:
        folder, copy = waiting.pop()
        with os.scandir(folder) as entries:
            for entry in entries:  # strings, since a Path for each of 50,000 files is slow
                new = f"{copy}/{entry.name}"
                if entry.is_symlink():
                    os.symlink(os.readlink(entry), new)  # noqa: PTH115, PTH211
                elif entry.is_dir():
                    if entry.name != ".cache" and not entry.name.startswith(".vite"):
                        os.mkdir(new)  # noqa: PTH102
                        waiting.append((entry.path, new))
                elif entry.is_file() and not (share := share and _linked(entry.path, new)):
                    shutil.copy2(entry, new)


def _linked(source: str, target: str) -> bool:
    try:
        os.link(source, target)
    except OSError:
        return False
    return True


def remove(path: Path) -> None:
    """A link, and never what it leads to; or a folder."""
    if path.is_symlink():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)
