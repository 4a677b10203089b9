import asyncio
import shutil

import pytest

from boss.system import snapshots
from boss.system.git import Git, Position
from tests.support.projects import Project

LAYOUTS = {
    "on a branch": [],
    "detached": ["checkout -q --detach HEAD~"],
    "packed": ["pack-refs --all"],
    "moved and packed": ["reset -q --hard HEAD~", "pack-refs --all"],
    "moved since packing": ["pack-refs --all", "reset -q --hard HEAD~"],
    "HEAD as a link": ["-c core.preferSymlinkRefs=true checkout -q side"],
    "a branch that names another": ["symbolic-ref refs/heads/alias refs/heads/side", "checkout -q alias"],
}


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_head_and_the_git_folder_are_what_git_says(project, tmp_path, layout, linked):
    project.git("branch", "side", project.commit({"sub/a.txt": "one"}))
    project.commit({"sub/a.txt": "two"})
    if linked:
        project.git("worktree", "add", "-q", "-b", "故事/1", str(tmp_path / "linked"))
        project = Project(tmp_path / "linked")
        project.commit({"sub/a.txt": "three"})
    for command in LAYOUTS[layout]:
        asyncio.run(Git(project.root).position())  # an answer that was kept must not outlive the change
        project.git(*command.split())
    commit, name, folder = project.git(
        "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--absolute-git-dir"
    ).splitlines()
    for git in (Git(project.root), Git(project.root / "sub")):
        assert asyncio.run(git.head()) == commit
        assert asyncio.run(git.position()) == Position(commit, "" if name == "HEAD" else name)
        assert (str(git.layout.own), git.layout.top) == (folder, project.root)
        assert git.layout.shared == tmp_path / "project/.git"
        assert project.root / git.layout.prefix == git.root


def test_the_layout_follows_a_repository_that_is_made_or_removed(project):
    project.write({"two\nlines/a.txt": ""})
    git = Git(project.root / "two\nlines")
    assert git.layout.prefix == "two\nlines/"
    Project(git.root).git("init", "--quiet")
    assert (git.layout.prefix, git.layout.own) == ("", git.root / ".git")
    shutil.rmtree(git.root / ".git")
    shutil.rmtree(project.root / ".git")
    assert not git.is_repository()


def test_a_diff_from_a_name_follows_the_name(project):
    git, first = Git(project.root), project.commit({"a.txt": "one"})
    assert asyncio.run(snapshots.changed_paths(git, first, "HEAD")) == []
    second = project.commit({"a.txt": "two"})
    assert asyncio.run(snapshots.changed_paths(git, first, "HEAD")) == ["a.txt"]
    assert asyncio.run(snapshots.changed_paths(git, first, second)) == ["a.txt"]
    assert asyncio.run(snapshots.changed_paths(git, first, second, only="A")) == []
    assert asyncio.run(snapshots.changed_paths(git, first, second, only="a")) == ["a.txt"]
