import asyncio
import shutil

import pytest

from boss.system import snapshots, worktrees
from boss.system.git import Git
from tests.support.projects import Project


def add(project, top, root=None):
    return asyncio.run(worktrees.add(Git(root or project.root), top, project.git("rev-parse", "HEAD")))


def remove(project, top, copied=()):
    return asyncio.run(worktrees.remove_if_merged(Git(project.root), top, copied))


def registered(project):
    return project.git("worktree", "list", "--porcelain").count("worktree ") - 1


@pytest.fixture
def top(tmp_path):
    return tmp_path.resolve() / "trees" / "story"


@pytest.fixture
def library(project, tmp_path):
    """A submodule whose origin is gone, as it is without a network."""
    origin = Project(tmp_path / "origin")
    origin.write({"lib.txt": "library\n"})
    origin.git("init", "--quiet")
    origin.commit({})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(origin.root), "lib")
    project.commit({})
    shutil.rmtree(origin.root)
    return Project(project.root / "lib")


def test_a_snapshot_of_a_new_worktree_reads_only_what_has_changed(project, top, tmp_path):
    reads = tmp_path / "reads"
    project.commit({".gitattributes": "*.txt filter=note\n", "same.txt": "one", "edited.txt": "one"})
    project.git("config", "filter.note.clean", f"echo %f >> '{reads}'; cat")
    add(project, top)
    reads.write_text("")
    for text in ("two", "six", "six"):  # of the same size, and within the same second
        (top / "edited.txt").write_text(text)
        assert project.git("show", f"{asyncio.run(snapshots.take(Git(top)))}:edited.txt") == text
    assert set(reads.read_text().split()) == {"edited.txt"}


def test_a_worktree_with_nothing_new_is_removed_without_a_trace(project, top):
    assert (add(project, top) / "README.md").read_text() == "# Project\n"
    Project(top).write({"__pycache__/ignored.pyc": "x"})
    assert remove(project, top)
    assert (list(top.parent.iterdir()), registered(project), project.git("branch")) == ([], 0, "* main")


@pytest.mark.parametrize("work", ["untracked", "edited", "committed", "repository"])
def test_a_worktree_with_unmerged_work_stays(project, top, work):
    tree = Project(add(project, top))
    if work == "repository":
        inner = Project(top / "inner")
        inner.write({"code.py": "x"})
        inner.git("init", "--quiet")
        inner.commit({})
        project.git("merge", "--quiet", tree.commit({}))
    elif work == "committed":
        tree.commit({"new.py": "x"})
    else:
        tree.write({"new.py" if work == "untracked" else "README.md": "x"})
    assert not remove(project, top)
    assert (top.exists(), registered(project)) == (True, 1)


def test_work_that_was_merged_or_copied_does_not_keep_a_worktree(project, top):
    tree = Project(add(project, top))
    project.git("merge", "--quiet", tree.commit({"new.py": "x"}))
    tree.write({"record.md": "blocked"})
    assert remove(project, top, ["record.md"])


def test_a_half_made_worktree_is_made_again(project, top):
    add(project, top)
    (top / "README.md").unlink()
    (project.root / ".git/worktrees/story/locked").write_text("initializing")
    (project.root / ".git/worktrees/story/index.lock").touch()
    assert Project(add(project, top)).is_clean()
    assert registered(project) == 1


def test_a_project_inside_a_larger_repository_keeps_its_place(project, top):
    project.commit({"apps/shop/main.py": "x"})
    assert add(project, top, project.root / "apps/shop") == top / "apps/shop"


def test_a_submodule_comes_from_the_project_and_does_not_block_clean_up(project, library, top):
    assert (add(project, top) / "lib/lib.txt").read_text() == "library\n"
    assert remove(project, top)
    assert (registered(library), project.is_clean(), library.read("lib.txt")) == (0, True, "library\n")


def test_an_edit_inside_a_submodule_keeps_the_worktree(project, library, top):
    Project(add(project, top)).write({"lib/lib.txt": "edited\n"})
    assert not remove(project, top)


def test_many_worktrees_come_and_go_at_once(project, top):
    async def cycle(number):
        run_dir = top.with_name(f"story-{number}")
        await worktrees.add(Git(project.root), run_dir, "main")
        return await worktrees.remove_if_merged(Git(project.root), run_dir)

    async def all_at_once():
        return await asyncio.gather(*map(cycle, range(8)))

    assert asyncio.run(all_at_once()) == [True] * 8
