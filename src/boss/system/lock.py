"""A lock that the operating system releases when its holder dies."""

import asyncio
import contextlib
import fcntl
import os
import signal
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import IO

from boss.errors import SetupError

_PATIENCE_S = 0.3  # `holder` takes the lock for an instant to test it


@contextlib.contextmanager
def exclusive(path: Path, *, what: str) -> Iterator[None]:
    with path.open("a+") as file:
        deadline = time.monotonic() + _PATIENCE_S
        while not _try_lock(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise SetupError(
                    f"{what} is already running (process {holder(path)}).",
                    "Follow it with `boss status`, or stop that process first.",
                )
            time.sleep(0.02)
        _sign(file)
        yield


@contextlib.contextmanager
def taken_over(path: Path, number: signal.Signals) -> Iterator[None]:
    """Send the holder a signal that ends it, and hold the lock in its place."""
    with path.open("a+") as file:
        ended = set[int]()
        while not _try_lock(file.fileno(), fcntl.LOCK_EX):
            if (pid := holder(path)) and pid not in ended:
                ended.add(pid)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
            time.sleep(0.005)
        _sign(file)
        yield


def _sign(file: IO[str]) -> None:
    file.truncate(0)
    file.write(str(os.getpid()))
    file.flush()


@contextlib.asynccontextmanager
async def in_turn(path: Path, *, shared: bool = False) -> AsyncIterator[None]:
    """Wait until no other task or process is in a block with the same path, unless both are `shared`."""
    with path.open("a") as file:
        while not _try_lock(file.fileno(), fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            await asyncio.sleep(0.02)
        yield


def is_held(path: Path) -> bool:
    with path.open("a") as file:
        return not _try_lock(file.fileno(), fcntl.LOCK_EX)


def holder(path: Path) -> int | None:
    """The id of the process that holds the lock (0 until it has written that), or None if it is free."""
    if not path.exists():
        return None
    with path.open() as file:
        return None if _try_lock(file.fileno(), fcntl.LOCK_SH) else int(file.read() or 0)


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
