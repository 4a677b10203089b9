import asyncio
import subprocess

from boss.system import leftovers, worktrees
from boss.system.git import Git


def clear(project):
    return asyncio.run(leftovers.clear(Git(project.root)))


def test_locks_and_drafts_that_nobody_holds_are_removed(project):
    tree = asyncio.run(
        worktrees.add(Git(project.root), worktrees.outer_folder(project.root) / "story", "main")
    )
    names = (
        ".git/index.lock",
        ".git/refs/heads/main.lock",
        ".git/worktrees/story/HEAD.lock",
        "a/.boss-1.tmp",
    )
    left = {*(project.root / name for name in names), tree / ".boss-2.tmp"}
    project.write(dict.fromkeys([*left, "uv.lock", "notes.tmp"], ""))
    assert set(clear(project)) == left
    assert project.git("status", "--porcelain").split() == ["??", "notes.tmp", "??", "uv.lock"]


def test_a_lock_stays_while_git_runs_in_the_repository(project, monkeypatch):
    monkeypatch.setattr(leftovers, "_PATIENCE_S", 0.1)
    project.write({".git/index.lock": ""})
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=project.root, stdin=subprocess.PIPE):
        assert clear(project) == []
    assert (project.root / ".git/index.lock").exists()
