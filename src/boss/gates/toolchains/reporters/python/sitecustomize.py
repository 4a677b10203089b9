"""Runs in pytest and in the Python processes that tests start, such as the server of an end-to-end test."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable


def _save_first(save: "Callable[[], None]", replace: "Callable[..., None]", *arguments: object) -> None:
    save()
    replace(*arguments)


if project := os.environ.get("BOSS_COPY_OF"):
    from boss_copy import CopyOnly

    sys.meta_path.insert(0, CopyOnly(project))

if "COVERAGE_PROCESS_START" in os.environ:
    with contextlib.suppress(ImportError):  # a test may start an interpreter that has no coverage
        import coverage

        coverage.process_startup()
        if measuring := coverage.Coverage.current():
            for name in ("execv", "execve"):  # every other way to replace the process calls one of these
                setattr(os, name, functools.partial(_save_first, measuring.save, getattr(os, name)))
