"""The folder that a person starts a build in: its repository or a stand-in, and what is uncommitted."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from boss.builder import spec_writer
from boss.builder.conditions import NOT_STARTED, BuildBlocked, Condition
from boss.builder.job import BuildJob
from boss.config.load import CONFIG_FILE
from boss.documents import specs
from boss.runs.destination import Destination
from boss.runs.run import Run
from boss.runs.workspace import worktree_of
from boss.state.records import RUN
from boss.state.run_dirs import RunDirectory
from boss.system import ignore_rules, snapshots
from boss.system.files import ensure_ignored_folder, fingerprint
from boss.system.git import Git
from boss.system.lists import capped
from boss.system.project import repository_top

_STORE = ".boss/.meta/snapshots/store.git"
_STORE_SETTINGS = {
    "user.name": "Boss",
    "user.email": "boss@localhost",
    "core.hooksPath": os.devnull,
    "core.autocrlf": "false",
    "commit.gpgSign": "false",
}
_NEVER_STORED = "__pycache__/\nnode_modules/\n.venv/\n"
_MAX_NAMED = 20
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or `git am`",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


async def has_repository(root: Path) -> bool:
    """A repository that git refuses to open is an error, and not a project without version control."""
    return bool(repository_top(root) and Git(root).layout)


async def with_repository(run: Run) -> Run:
    """The run, with a private git repository if the project has none."""
    if await run.step("has-repository", bool, lambda: has_repository(run.work_root)):
        return run
    git = Git(run.work_root, private_git_dir=run.work_root / _STORE)
    return replace(run, git=git, workspace=replace(run.workspace, destination=Destination(git, run.journal)))


async def prepare(git: Git) -> None:
    """See that there is a commit to start from. Without version control, it holds the project as it is."""
    if git.private_git_dir:
        ensure_ignored_folder(git.private_git_dir.parent)
        await git.raw("init", "--quiet", "--template=")
        for name, value in _STORE_SETTINGS.items():
            await git.raw("config", name, value)
        (git.private_git_dir / "info").mkdir(exist_ok=True)
        rules = git.private_git_dir / "info" / "exclude"
        rules.write_bytes(os.fsencode(_NEVER_STORED + "\n".join(ignore_rules.for_private_files(git.root))))
        stored = await git.raw("ls-files", "-z", "--cached", "--ignored", f"--exclude-from={rules}")
        await git.raw("update-index", "--force-remove", "-z", "--stdin", stdin=stored)
    if not await git.resolve("HEAD"):
        first = await git.text("commit-tree", "-m", "Start the repository", await git.text("mktree"))
        await git.raw("update-ref", "HEAD", first)


def worktree_with_work(run_dir: RunDirectory) -> Path | None:
    """The worktree of a stopped build, if the spec has changed there and the person's copy has not."""
    if not run_dir.exists():
        return None
    with contextlib.closing(run_dir.journal()) as journal:
        worktree, record = worktree_of(journal, run_dir.project_root), journal.get(RUN)
        replaceable = Destination(Git(run_dir.project_root), journal).overwritable_files
    if not (worktree and record):
        return None
    theirs, own = (
        fingerprint(Path(folder, record.resume_name)) for folder in (run_dir.landing_folder, worktree.root)
    )
    return Path(worktree.root) if own != theirs == replaceable.get(record.resume_name, "") else None


async def take_records(job: BuildJob) -> None:
    """Give the worktree the build's records as the project's folder has them, committed or not."""
    run = job.run
    if not run.workspace.destination.overwritable_files:  # or an earlier attempt has moved it on
        paths = {job.target.spec_file} | job.records_in(run.destination_git.root) | job.records_in(job.root)
        run.workspace.destination.copy_uncommitted(paths, job.root)


async def take_work(job: BuildJob) -> None:
    """Halt if there are uncommitted changes, unless the spec says that they are the work so far."""
    git, project, destination = job.run.git, job.run.destination_git, job.run.workspace.destination
    if fault := await _unfinished_git_operation(project):
        raise BuildBlocked(Condition.DIRTY_TREE, fault)
    dirty = [path for path in await project.uncommitted() if not (job.is_record(path) or path == CONFIG_FILE)]
    if dirty and job.record.spec.status not in ("in-progress", "in-review"):
        listed = spec_writer.bullets(capped(dirty, _MAX_NAMED))
        raise BuildBlocked(Condition.DIRTY_TREE, f"Commit or stash these, then build again:\n{listed}")
    if nested := await project.nested_changes() if dirty else []:
        raise BuildBlocked(
            Condition.DIRTY_TREE, f"Commit what changed inside these:\n{spec_writer.bullets(nested)}"
        )
    if dirty := [path for path in dirty if path not in destination.overwritable_files]:
        destination.copy_uncommitted(dirty, job.root)
        await ignore_rules.keep_out(git, project, "HEAD", await snapshots.take(git))


async def drop_false_start(job: BuildJob) -> None:
    """Remove the uncommitted note that this same build could not start, now that it can."""
    name, project = job.target.result_file, job.run.destination_git
    path = project.root / name
    is_note = path.is_file() and specs.read_spec(path).blocking_condition in NOT_STARTED
    if is_note and name in await project.nul_separated("ls-files", "-z", "--others", "--exclude-standard"):
        (job.root / name).unlink(missing_ok=True)
        path.unlink()


async def _unfinished_git_operation(git: Git) -> str:
    """A message if a merge or the like is under way. A commit would pass its conflicts off as settled."""
    folder = git.layout.own
    if operation := next((name for marker, name in _UNDER_WAY.items() if (folder / marker).exists()), ""):
        return f"A {operation} is under way. Finish or abort it, then build again."
    conflicts = await git.conflicts()
    return (
        f"Settle the conflicts in these:\n{spec_writer.bullets(conflicts[:_MAX_NAMED])}" if conflicts else ""
    )


async def write_fault(git: Git) -> str:
    listed = await git.text("rev-parse", "--git-dir", "--git-path", "objects", "--git-path", "refs")
    if locked := [name for name in listed.splitlines() if not os.access(git.root / name, os.W_OK)]:
        return f"Boss may not write to {', '.join(locked)}, so it could not commit."
    result = await git.run_unchecked("update-index", "--force-write-index")
    return "" if result.ok else result.tail(1000)
