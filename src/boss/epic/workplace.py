"""A story's own worktree and ports."""

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

import msgspec

from boss.epic.order import Order
from boss.errors import SetupError
from boss.runs.run import Run
from boss.system import ignored, ports, worktrees
from boss.system.git import Git

_STEP = "epic/worktree"


class Lost(Exception):
    """Someone deleted the worktree of an unfinished story."""


class _Worktree(msgspec.Struct, frozen=True):
    top: str
    root: str
    """The project's folder, which is below the top when the project is part of a larger repository."""


@contextlib.asynccontextmanager
async def entered(run: Run, order: Order) -> AsyncIterator[Run]:
    """The same run, working in the order's worktree, which is made the first time."""
    worktree = await run.step(_STEP, _Worktree, lambda: _create(run, order))
    if not Path(worktree.top).exists():
        raise Lost(worktree.top)
    with ports.reserved() as port:
        yield dataclasses.replace(run, git=Git(Path(worktree.root)), env={**run.env, "PORT": str(port)})


def exists(run: Run) -> bool:
    return run.has_done(_STEP)


async def _create(run: Run, order: Order) -> _Worktree:
    top = worktrees.home(run.root) / order.name
    try:
        top.parent.mkdir(parents=True, exist_ok=True)
    except (PermissionError, NotADirectoryError) as error:
        raise SetupError(
            f"Cannot make {top.parent} for the stories' worktrees: {error.strerror}.",
            "Set XDG_STATE_HOME to a folder that you can write to.",
        ) from error
    root = await worktrees.add(run.git, top, order.base)
    if left_out := await ignored.copy(run.git, root, run.config.epic.copy, run.config.gates.pass_env):
        run.log(
            "warning",
            f"Left out of the worktree for their size, unless `epic.copy` lists them: {', '.join(left_out)}",
        )
    return _Worktree(str(top), str(root))


async def leave(run: Run, order: Order, papers: Iterable[str]) -> str:
    """Remove the worktree, or return its path if it holds work that has not landed."""
    worktree = await run.step(_STEP, _Worktree, lambda: _create(run, order))
    copied = [Path(worktree.root, name).relative_to(worktree.top).as_posix() for name in papers]
    return "" if await worktrees.remove_if_merged(run.git, Path(worktree.top), copied) else worktree.top
