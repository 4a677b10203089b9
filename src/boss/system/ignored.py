"""Giving a worktree the project's ignored files: settings, generated code and installed dependencies.

The app's data stays behind, and .env files lose their secrets.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from boss.system import private_files, variables
from boss.system.files import write_atomic
from boss.system.git import Git

LIMIT_BYTES = 100 * 1024 * 1024
_DEPENDENCIES = ("node_modules", "vendor")
_NEVER = (".meta", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")
_NAMES_ITS_PLACE = ("bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/__editable__*.py")


async def copy(
    repository: Git, top: Path, wanted: Sequence[str], pass_env: Sequence[str] = (), project: Path = Path()
) -> list[str]:
    """Copy them, never over a tracked file. Returns the large ones that `wanted` does not name.

    `project` is its folder in the repository, which `wanted` is relative to.
    """
    served = [project]
    if project.parts and (hooks := await repository.hooks_folder()).is_relative_to(repository.root):
        # A monorepo may keep husky, and the packages that its hooks call, in another project's folder.
        parts = hooks.relative_to(repository.root).parts
        served += [Path(*owner)] if (owner := [*takewhile(lambda part: part[0] != ".", parts)]) else []
    paths = [path for path in await listing(repository) if any(_serves(path, each) for each in served)]
    patterns = [(project / each.strip("/")).as_posix() for each in wanted]
    return await asyncio.to_thread(copy_listed, repository.root, top, paths, patterns, pass_env)


def _serves(path: Path, project: Path) -> bool:
    """The project's own, and what the repository keeps for all: `node_modules`, or hooks in `.husky/_`."""
    is_above = any(
        each.parent in project.parents and (each == path or each.name.startswith("."))
        for each in (path, *path.parents)
    )
    return is_above or path.is_relative_to(project)


async def listing(project: Git) -> list[Path]:
    listed = await project.ignored_entries()
    return _outermost([Path(name) for name in listed])


def _outermost(paths: list[Path]) -> list[Path]:
    listed = set(paths)
    return [path for path in paths if listed.isdisjoint(path.parents) and set(_NEVER).isdisjoint(path.parts)]


def copy_listed(
    project: Path, worktree: Path, paths: list[Path], wanted: Sequence[str], pass_env: Sequence[str] = ()
) -> list[str]:
    left_out = []
    for path in paths:
        source = project / path
        named = any(fnmatchcase(path.as_posix(), pattern.strip("/")) for pattern in wanted)
        if not (named or path.name in _DEPENDENCIES or _is_venv(source)) and _is_large(source):
            left_out.append(path.as_posix())
            continue
        for file in _files(source, with_data=named):
            _copy_file(file.relative_to(project), project, worktree, pass_env)
        if _is_venv(source):
            _relocate(worktree / path, project, worktree)
    return left_out


def _files(source: Path, *, with_data: bool = False) -> Iterator[Path]:
    """Files and links. Sockets, pipes, caches and other checkouts stay behind."""
    with_data = with_data or source.name in _DEPENDENCIES or _is_venv(source)
    if not with_data and private_files.is_data(source):
        return
    if source.is_symlink() or source.is_file():
        yield source
    elif source.is_dir() and os.access(source, os.R_OK | os.X_OK) and not (source / ".git").is_file():
        for child in source.iterdir():
            if child.name not in _NEVER:
                yield from _files(child, with_data=with_data)


def _copy_file(path: Path, project: Path, worktree: Path, pass_env: Sequence[str]) -> None:
    source, target = project / path, worktree / path
    if os.path.lexists(target) or not (source.is_symlink() or os.access(source, os.R_OK)):
        return
    target.parent.mkdir(parents=True, exist_ok=True)

    def copied(name: str, value: str) -> str | None:
        # An absolute path, as in a SQLite URL, would lead back to the app's data.
        moved = re.sub(rf"{re.escape(str(project))}(?![^/])", lambda _: str(worktree), value)
        return variables.for_copy(name, moved, pass_env)

    if private_files.is_dotenv(source) and set(_DEPENDENCIES).isdisjoint(path.parts):
        write_atomic(target, private_files.rewritten_dotenv(source, copied), private=True)
    elif source.is_symlink() and (aim := source.readlink()).is_relative_to(project):
        target.symlink_to(worktree / aim.relative_to(project))
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def _is_large(source: Path) -> bool:
    size = 0
    return any((size := size + file.lstat().st_size) > LIMIT_BYTES for file in _files(source))


def _is_venv(folder: Path) -> bool:
    return not folder.is_symlink() and os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110 (may be unreadable)


def _relocate(venv: Path, project: Path, worktree: Path) -> None:
    """Or its scripts and editable installs would run the project's code in place of the story's."""
    for file in (file for pattern in _NAMES_ITS_PLACE for file in venv.glob(pattern)):
        if file.is_file() and not file.is_symlink():
            content = file.read_bytes()
            if os.fsencode(project) in content and b"\0" not in content:
                file.write_bytes(content.replace(os.fsencode(project), os.fsencode(worktree)))
