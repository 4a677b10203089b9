"""Finding the project that a command was typed in."""

import os
from pathlib import Path

from boss.errors import SetupError

PROJECT_LINK = ".boss-project"
"""A file beside a run's worktrees, with the way from there to their project."""


def find_root(start: Path | None = None) -> Path:
    """The nearest folder with `.boss` or `_bmad`, at most the top of the repository; without one, `start`."""
    here = (start or Path.cwd()).resolve()
    folders = [here, *here.parents]
    if (top := repository_top(here)) is None:
        return here
    inside = folders[: folders.index(top)]
    return next((f for f in inside if (f / ".boss").is_dir() or (f / "_bmad").is_dir()), top)


def find_project() -> Path:
    """Like `find_root`, but from inside a run's worktree it gives the project that the run belongs to."""
    link = next((path for folder in Path.cwd().parents if (path := folder / PROJECT_LINK).is_file()), None)
    return (link.parent / os.fsdecode(link.read_bytes())).resolve() if link else find_root()


def repository_top(folder: Path) -> Path | None:
    """The nearest folder with a repository, from `folder` up, whether or not git would open it."""
    return next(filter(is_repository, (folder, *folder.parents)), None)


def is_repository(folder: Path) -> bool:
    """Sandboxes can leave an empty `.git` folder behind, which git itself passes over."""
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()


def enter(folder: Path) -> None:
    """Make `folder` the current one, creating it if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)
    except OSError as error:
        raise SetupError(f"Cannot work in {folder}: {error.strerror}.") from error


def project_of(path: Path) -> Path:
    """The user's checkout, given that or one of the folders that Boss keeps in its `.boss`."""
    return next((folder.parent for folder in path.parents if folder.name == ".boss"), path)
