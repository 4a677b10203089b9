"""A masked log for a process that outlives Boss: a small program copies its output, and ends with it."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from boss.system import secrets
from boss.system.files import open_private

_LONGEST_LINE = 1024 * 1024


@contextlib.contextmanager
def opened(log: Path, project: Path) -> Iterator[IO[bytes]]:
    """What to give a process as its output. Where there is no secret to mask, that is the file itself."""
    secrets.watch(project)
    with open_private(log) as file:
        if not secrets.known():
            yield file
            return
        copier = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(project)],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=file,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    assert copier.stdin and copier.stderr  # noqa: PT018
    with copier.stdin, copier.stderr:
        copier.stderr.readline()  # once it is ready, the log lags behind by no more than a moment
        yield copier.stdin


if __name__ == "__main__":
    secrets.watch(Path(sys.argv[1]))
    secrets.known()
    print("ready", file=sys.stderr, flush=True)
    with open(1, "wb", buffering=0) as output:
        while line := sys.stdin.buffer.readline(_LONGEST_LINE):
            with contextlib.suppress(OSError):  # a full disk must not end the app
                output.write(secrets.mask(line.decode(errors="replace")).encode())
