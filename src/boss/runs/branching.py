"""Where a run lands: on the person's branch, or on one of its own that has a checkout of its own."""

import itertools
import os
import shlex
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.config.load import Config
from boss.errors import Paused, SetupError
from boss.runs import hooks, lifecycle
from boss.runs.conventions import Conventions, ticket_in
from boss.runs.run import Run
from boss.runs.workspace import TICKET, Worktree, make_worktree
from boss.state import branches, run_dirs
from boss.state.branches import OwnBranch
from boss.state.journal import Journal, Key
from boss.state.run_dirs import RunDirectory
from boss.system import snapshots, worktrees
from boss.system.files import mirror
from boss.system.git import Git
from boss.system.names import slugify

ISSUE = Key("issue", str)
_VERDICT = Key("hooks", str)


class PullRequestBase(msgspec.Struct, frozen=True):
    """What `--pr` has learnt of the remote."""

    base: str
    taken: set[str]
    """The names of its branches."""
    unpushed: int = 0
    """How many of the person's commits the base lacks."""


class BranchOptions(msgspec.Struct, frozen=True):
    """What the command line says about where the work goes."""

    pr_base: PullRequestBase | None = None
    issue: str = ""
    """The one that the work closes, as `#12` or `owner/name#12`."""
    no_pr: bool = False
    """The flag, which also keeps a run that began with `--pr` from pushing."""


async def set_up_destination(
    run_dir: RunDirectory,
    config: Config,
    branch_options: BranchOptions,
    *,
    title: str,
    agent: str,
    inputs: Sequence[str] = (),
    is_continued: bool = False,
) -> Conventions:
    """Try the hooks, and settle where the run that is about to begin lands. A refusal changes nothing.

    `inputs` are the paths whose uncommitted changes a branch of its own takes along. `is_continued`: it is
    the directory's last run that goes on.
    """
    user_repo, home = Git(run_dir.project_root), worktrees.folder_for(run_dir.project_root, agent)
    user_position = await user_repo.position()
    conventions = Conventions(config.git, ticket_in(user_position.branch, title) or branch_options.issue)
    if run_dir.running_process() is not None:
        return conventions
    if await _reuse_branch_or_refuse(run_dir, branch_options, is_continued):
        with lifecycle.locked_journal(run_dir) as journal:
            await reopen(run_dir, journal, config, agent)
        return conventions
    own, verdict, made, pr_base = None, "allowed", None, branch_options.pr_base
    if user_position.commit and (pr_base or await hooks.installed(user_repo)):
        name = await _free_name(user_repo, conventions, title, pr_base.taken if pr_base else ())
        made, _ = await make_worktree(user_repo, home, _folder_name(), user_position.commit, name, config)
        try:
            verdict = await hooks.try_commit_hooks(
                Git(Path(made.root)),
                user_repo,
                conventions,
                may_mend=run_dir.kind == "build",
                lands=not pr_base,
            )
            if pr_base or verdict == "forbidden":
                base = pr_base.base if pr_base else user_position.short_branch
                why = "" if pr_base else _forbidden(base)
                own = OwnBranch(
                    name=name, base=base, fork_commit=user_position.commit, why=why, wants_pr=bool(pr_base)
                )
        finally:
            if not own:
                await worktrees.delete(user_repo, Path(made.top))
                await user_repo.raw("update-ref", "-d", f"refs/heads/{name}")
    with lifecycle.locked_journal(run_dir) as journal:
        await _forget(run_dir, journal)
        journal.put(TICKET, conventions.ticket)
        journal.put(ISSUE, branch_options.issue)
        journal.put(_VERDICT, verdict)
        if own and made:
            await Git(Path(made.top)).raw("reset", "--hard", "--quiet")  # a hook may have rewritten files
            dirty = [p for p in await user_repo.uncommitted() if any(map(Path(p).is_relative_to, inputs))]
            _move_in(run_dir, journal, own, made, dirty)
        if pr_base and pr_base.unpushed:
            said = f"The pull request also holds your commits that {pr_base.base} lacks: {pr_base.unpushed}"
            journal.log("warning", "", said)
    return conventions


async def _forget(run_dir: RunDirectory, journal: Journal) -> None:
    """An earlier run's branch stays, and is the person's to remove."""
    await _remove_checkout(run_dir, journal)
    run_dirs.set_checkout(run_dir.meta, None)
    branches.forget(journal)


async def _reuse_branch_or_refuse(
    run_dir: RunDirectory, branch_options: BranchOptions, is_continued: bool
) -> bool:
    """An epic or a feature keeps its branch until that is merged, so that no story is built twice."""
    record, user_repo = lifecycle.read_record(run_dir), Git(run_dir.project_root)
    if not record:
        return False
    with lifecycle.locked_journal(run_dir) as journal:
        if not (own := branches.load_own_branch(journal)):
            return is_continued and not branch_options.pr_base
        if not is_continued:
            is_on_it = (await user_repo.position()).short_branch == own.name
            if run_dir.kind == "build" or not (is_on_it or await is_unmerged(user_repo, own)):
                return False
            if run_dir.kind == "feature" and not is_on_it:
                if not await user_repo.resolve(f"refs/heads/{own.name}"):  # they have given it up
                    return False
                top = await _holder(user_repo, own)
                free = f"git worktree remove {shlex.quote(top)} && " if top else ""
                raise SetupError(
                    f"{run_dir.name} is on the branch {own.name}, which is not merged.",
                    f"Merge and pull it, use `{record.resume_command}`, name a new feature with --feature, "
                    f"or give it up with `{free}git branch -D {own.name}`.",
                )
        own = (
            replace(own, base=branch_options.pr_base.base)
            if branch_options.pr_base and not own.wants_pr
            else own
        )
        branches.save(
            journal,
            replace(
                own,
                wants_pr=bool(branch_options.pr_base)
                or (own.wants_pr and is_continued and not branch_options.no_pr),
            ),
        )
    return True


async def is_unmerged(user_repo: Git, own: OwnBranch) -> bool:
    """A squash leaves no trace in the history, but it brings the records that the run added."""
    tip = await _tip(user_repo, own)
    added = set(await snapshots.changed_paths(user_repo, own.fork_commit, tip, only="A")) if tip else set()
    return bool(
        tip and added & set(await snapshots.changed_paths(user_repo, await user_repo.head(), tip, only="A"))
    )


async def _tip(user_repo: Git, own: OwnBranch) -> str | None:
    """The person may have deleted a branch that the remote has."""
    return await user_repo.resolve(f"refs/heads/{own.name}") or await user_repo.resolve(own.pushed_commit)


async def _holder(user_repo: Git, own: OwnBranch) -> str:
    return await user_repo.text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{own.name}")


async def switch_to_own_branch(run: Run, name: str, why: str) -> None:
    """From now on land on the branch `name`, which exists."""
    destination, earlier = run.workspace.destination, branches.load_own_branch(run.journal)
    tip = await destination.user_repo.text("rev-parse", f"refs/heads/{name}")
    own = (
        replace(earlier, name=name)
        if earlier
        else OwnBranch(name=name, base=destination.branch, fork_commit=tip, why=why)
    )
    if earlier:
        await destination.git.raw("switch", "--quiet", name)
        branches.save(run.journal, own)
        if await destination.user_repo.resolve(f"refs/heads/{earlier.name}") == earlier.fork_commit:
            await destination.user_repo.raw("update-ref", "-d", f"refs/heads/{earlier.name}")
    else:
        made, _ = await make_worktree(
            destination.user_repo, run.workspace.home, _folder_name(), tip, name, run.config
        )
        _move_in(run.directory, run.journal, own, made, destination.overwritable_files)


async def ask_hooks_again(run: Run) -> None:
    """They refused the code that the build began with. Its own may show that they also guard the branch."""
    destination, conventions = run.workspace.destination, run.workspace.conventions
    is_open = (
        run.journal.get(_VERDICT) == "unknown"
        and not branches.load_own_branch(run.journal)
        and destination.branch != "HEAD"
    )
    if is_open and await hooks.refusal_on(run.git, destination.branch, conventions):
        name = await _free_name(destination.user_repo, conventions, run.record.title, ())
        await destination.user_repo.raw("branch", name, await destination.tip())
        await switch_to_own_branch(run, name, _forbidden(destination.branch))


async def reopen(run_dir: RunDirectory, journal: Journal, config: Config, agent: str) -> None:
    """Check the run's own branch out again. If the person has switched to it, their folder serves."""
    user_repo, own = Git(run_dir.project_root), branches.load_own_branch(journal)
    if not own or _has_checkout(run_dir):
        return
    run_dirs.set_checkout(run_dir.meta, None)
    if (await user_repo.position()).short_branch == own.name:
        return
    if not (tip := await _tip(user_repo, own)):
        raise SetupError(f"The run's branch {own.name} is gone.", "Make it again, or start a new run.")
    holder = await _holder(user_repo, own)
    if holder and Path(holder).exists():
        raise Paused(
            f"The run's branch {own.name} is checked out in {holder}.",
            "Switch to another branch there, then run `boss resume`.",
        )
    home = worktrees.folder_for(run_dir.project_root, agent)
    made, _ = await make_worktree(user_repo, home, _folder_name(), tip, own.name, config)
    run_dirs.set_checkout(run_dir.meta, Path(made.root))


async def close(run: Run) -> None:
    """Free the branch, so that the person can switch to it. They get the records that git ignores."""
    for path in await run.destination_git.ignored(list(run.workspace.destination.overwritable_files)):
        if not os.path.lexists(run.directory.project_root / path):
            mirror(run.destination_git.root / path, run.directory.project_root / path)
    await _remove_checkout(run.directory, run.journal)


async def _remove_checkout(run_dir: RunDirectory, journal: Journal) -> None:
    if _has_checkout(run_dir):
        git = Git(run_dir.landing_folder)
        top = git.layout.top
        if await git.uncommitted():
            journal.log("warning", "", f"Kept the worktree {top}, which has uncommitted changes")
        else:
            await worktrees.delete(Git(run_dir.project_root), top)
            run_dirs.set_checkout(run_dir.meta, None)


def _has_checkout(run_dir: RunDirectory) -> bool:
    """A copy of the project does not share the original's."""
    return any(map(run_dir.landing_folder.is_relative_to, worktrees.folders(run_dir.project_root)))


def _move_in(
    run_dir: RunDirectory, journal: Journal, own: OwnBranch, made: Worktree, paths: Collection[str]
) -> None:
    for path in paths:
        mirror(run_dir.project_root / path, Path(made.root, path))
    run_dirs.set_checkout(run_dir.meta, Path(made.root))
    branches.save(journal, own)
    if own.why:
        journal.log("note", "", f"{own.why}, so the work goes to the branch {own.name}")


async def _free_name(git: Git, conventions: Conventions, title: str, taken: Collection[str]) -> str:
    first = conventions.branch(
        slugify(title.removeprefix(conventions.ticket), fallback="change"), "boss/{name}"
    )
    if not (await git.run_unchecked("check-ref-format", f"refs/heads/{first}")).ok:
        raise SetupError(
            f"{first!r} cannot be a branch's name.", "Correct `git.branch` in .boss/config.toml."
        )
    used = {*taken, *(await git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")).split()}
    if blocker := next((name for name in used if first.startswith(f"{name}/")), None):
        raise SetupError(
            f"git cannot have a branch {first} beside the branch {blocker}.",
            'Set `git.branch` in .boss/config.toml, such as to "work/{name}".',
        )
    names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in used)


def _folder_name() -> str:
    return f"branch-{uuid.uuid4().hex[:6]}"


def _forbidden(branch: str) -> str:
    return f"A git hook forbids commits on {branch}"
