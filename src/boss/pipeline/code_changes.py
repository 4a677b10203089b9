"""Noticing code that the gates have not seen: commits made after they ran, and uncommitted edits."""

import os

from boss.errors import Paused
from boss.runs.policy import POLICY_PATHS
from boss.runs.run import Run
from boss.system.git import Git
from boss.system.lists import listed

_MAX_ROUNDS = 2
_PROSE = (".md", ".txt", ".rst")


async def land_and_hash_code(run: Run) -> str:
    """The id of a git tree that holds the code on the person's branch, without .boss/."""
    entries = await run.git.nul_separated("ls-tree", "-z", await run.workspace.land())
    listing = "".join(f"{entry}\0" for entry in entries if not entry.endswith("\t.boss"))
    return await run.git.text("mktree", "-z", "--missing", stdin=os.fsencode(listing))


async def land_and_detect_change(run: Run, code_hash: str) -> bool:
    """Only a detected change is recorded, so that a resumed run notices a commit made while it was paused."""
    current = "" if run.has_done("changed") else await land_and_hash_code(run)
    if current != code_hash:
        await _count_change(run, code_hash, current)
    return current != code_hash


async def _count_change(run: Run, code_hash: str, current: str) -> None:
    """Record that the code is no longer the tree `code_hash`. Past the bound, each round needs a resume."""

    async def record_change() -> tuple[int, list[str]]:
        top = Git(run.git.layout.top)  # or git cuts the list short
        changed = await top.nul_separated("diff-tree", "-r", "-z", "--name-only", code_hash, current)
        key = f"rejudged/{run.record.started_at}/"
        run.journal.mark(key + run.scope)
        return len(run.journal.keys(key)), changed

    times, changed = await run.step("changed", tuple[int, list[str]], record_change)
    if times > _MAX_ROUNDS:
        run.raise_until_resumed(
            "keeps-changing",
            Paused(
                f"The code changed {times} times after it was judged, last in: {listed(changed, 10)}.",
                "The likely cause is a git hook, such as post-commit, or a watcher that commits. "
                f"Turn it off for this run, then run `{run.record.resume_command}` to judge once more.",
            ),
        )


async def uncommitted_edits_message(project: Git) -> str:
    """A deploy command or a package's build runs in the project's folder, and would ship what is there."""
    tracked = await project.nul_separated("diff", "--name-only", "-z", "--relative", "HEAD", "--")
    own = (".boss/", *POLICY_PATHS)
    edited = [path for path in tracked if not path.startswith(own) and not path.endswith(_PROSE)]
    return (
        f"The delivery would have your uncommitted, unchecked changes to: {listed(edited, 20)}."
        if edited
        else ""
    )
