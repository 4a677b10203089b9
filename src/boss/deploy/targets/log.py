"""The log of a delivery that works in the project's folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from boss.state.run_dirs import RunDirectory
from boss.system import lock
from boss.system.files import ensure_ignored_folder


@contextlib.contextmanager
def exclusive_log(run_dir: RunDirectory) -> Iterator[Path]:
    """A new log. A second delivery of the same feature is refused while the block lasts."""
    ensure_ignored_folder(run_dir.meta)
    with lock.exclusive(run_dir.meta / "app.lock", what=f"A delivery of {run_dir.name}"):
        log = run_dir.meta / "app.log"
        if log.exists():
            log.replace(log.with_name("app.previous.log"))
        log.touch(0o600)
        yield log
