"""Trying the repository's commit hooks before anything is paid for. No commit is made."""

import os
import re
from typing import Literal

from boss.errors import SetupError
from boss.runs.conventions import SUBJECT_REMEDY, Conventions
from boss.system.git import Git, Refused
from boss.system.secrets import mask

Verdict = Literal["allowed", "forbidden", "unknown"]
"""On commits to the person's branch. Unknown: the hooks refuse the code as it stands, on any branch."""

_SUBJECT = "docs(boss): add the plan"


async def installed(git: Git) -> list[str]:
    folder = await git.hooks_folder()
    names = ("pre-commit", "prepare-commit-msg", "commit-msg")
    return [name for name in names if os.access(folder / name, os.X_OK)]


async def refusal_on(git: Git, branch: str, conventions: Conventions) -> Refused | None:
    """What the hooks say to a commit of this worktree's files, were it on `branch`."""
    own = (await git.position()).branch
    subjects = await conventions.subjects(git, _SUBJECT)
    await git.raw("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    try:
        for subject in subjects:
            if not (refusal := await git.try_commit(subject)) or refusal.cause != "message":
                break
        return refusal
    finally:
        await git.raw("symbolic-ref", "HEAD", own)


async def try_commit_hooks(
    worktree: Git, project: Git, conventions: Conventions, *, may_mend: bool, lands: bool
) -> Verdict:
    """Raises unless Boss can commit in `worktree`. `may_mend`: its first commit changes the code."""
    if not (names := await installed(project)):
        return "allowed"
    if missing := set(names) - set(await installed(worktree)):
        raise SetupError(
            f"A worktree would lack the hook {min(missing)} of {await project.hooks_folder()}.",
            "Commit it, or make `core.hooksPath` an absolute path.",
        )
    own, user_position = (await worktree.position()).short_branch, await project.position()
    on_own_branch = await refusal_on(worktree, own, conventions)
    is_asked = user_position.branch and (lands or on_own_branch)
    on_user_branch = (
        await refusal_on(worktree, user_position.short_branch, conventions) if is_asked else on_own_branch
    )
    # A hook that mends what it refuses passes the second time, on any branch.
    if on_own_branch and not on_user_branch:
        on_own_branch = await refusal_on(worktree, own, conventions)
    if not on_own_branch:
        return "forbidden" if on_user_branch else "allowed"
    said = mask(on_own_branch.result.tail(1000))
    if on_own_branch.cause == "set-up":
        raise SetupError(
            f"The repository's hooks cannot run in a worktree:\n{said}",
            "Install what they need. If it is large and git ignores it, name it in `epic.copy`.",
        )
    if not on_user_branch or re.search(rf"\bbranch(es)?\b|{re.escape(own)}|^Branch\b", said, re.MULTILINE):
        raise SetupError(
            f"A git hook refuses commits on Boss's branch {own}:\n{said}",
            'Give Boss a template in .boss/config.toml, such as `[git]` `branch = "feature/{name}"`.',
        )
    if on_own_branch.cause == "message":
        raise SetupError(f"A git hook refuses Boss's commit subjects:\n{said}", SUBJECT_REMEDY)
    if not may_mend:
        raise SetupError(
            f"A git hook refuses every commit, even an empty one:\n{said}",
            "Mend that first, by hand or with `boss build`. If it minds the branch's name, set `git.branch`.",
        )
    return "unknown"
