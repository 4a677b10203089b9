"""The folder and branch that a run lands on. It changes them only by landing, never over a person's work."""

import asyncio
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from boss.errors import Paused
from boss.state import branches
from boss.state.journal import Journal, Key
from boss.state.records import RUN, RunRecord
from boss.state.run_dirs import checkout_of
from boss.system import private_files, snapshots, worktrees
from boss.system.files import fingerprint, mirror
from boss.system.git import Git
from boss.system.lists import listed

_BRANCH = Key("lands-on/", str)
_REPLACEABLE = Key("lent", dict[str, str])
_LANDED = Key("landed/", str)
_ADVANCING = Key("epic-advancing", tuple[str, str])
_LOCK_TRIES = 5


@dataclass(frozen=True)
class Destination:
    user_repo: Git
    """The folder in which the command was typed."""
    journal: Journal

    @property
    def git(self) -> Git:
        """The person's folder, unless the run has a branch of its own."""
        return Git(own) if (own := checkout_of(self.journal.folder)) else self.user_repo

    @property
    def root(self) -> Path:
        return self.git.root

    @property
    def branch(self) -> str:
        """Its own; else the one that was checked out when it began, or `HEAD` if none was."""
        own = branches.load_own_branch(self.journal)
        return own.name if own else self.journal.get(self._branch_key) or "HEAD"

    @property
    def resume_command(self) -> str:
        return f"`{self._record.resume_command}`"

    @property
    def _record(self) -> RunRecord:
        record = self.journal.get(RUN)
        assert record is not None
        return record

    @property
    def _branch_key(self) -> Key[str]:
        return _BRANCH + str(self._record.attempt)

    async def remember_branch(self) -> None:
        if not self.journal.has(self._branch_key):
            self.journal.put(self._branch_key, (await self.git.position()).short_branch)

    async def tip(self) -> str:
        # Without version control, only a commit there can tell the person's edits.
        if self.git.private_git_dir:
            await self.git.commit("The project as a build found it", whole_index=True)
        position = await self.git.position()
        if position.short_branch != self.branch or not position.commit:
            raise Paused(
                f"The run lands on {self.branch}, but the project is now on {position.short_branch}.",
                f"Switch back to {self.branch}, then run {self.resume_command}.",
            )
        return position.commit

    def copy_uncommitted(self, paths: Iterable[str], worktree: Path) -> None:
        """Copy uncommitted files to the run. Its versions may replace them while they stay as they are."""
        replaceable = {path: fingerprint(self.root / path) for path in paths}
        for path in replaceable:
            mirror(self.root / path, worktree / path)
        self.allow_replacing(replaceable)

    def allow_replacing(self, fingerprints: dict[str, str]) -> None:
        self.journal.put(_REPLACEABLE, self.overwritable_files | fingerprints)

    def forget_replaceable(self) -> None:
        self.journal.delete(_REPLACEABLE)

    @property
    def overwritable_files(self) -> dict[str, str]:
        """Uncommitted files that the run began from, with their digests. Only these may be overwritten."""
        return self.journal.get(_REPLACEABLE) or {}

    def is_replaceable(self, path: str) -> bool:
        return self.overwritable_files.get(path) == fingerprint(self.root / path)

    async def committed_unchanged(self, paths: Iterable[str]) -> set[str]:
        unchanged = set(filter(self.is_replaceable, paths))
        return unchanged - set(await self.git.uncommitted() if unchanged else [])

    async def advance(self, tip: str, commit: str) -> bool:
        """Move the branch from `tip` to `commit`. False if someone has moved it elsewhere."""
        # git refuses to overwrite an edit, but would bring back a file that the person has deleted.
        changing = await snapshots.changed_paths(self.git, tip, commit, only="M")
        if missing := {path for path in changing if not os.path.lexists(self.root / path)}:
            self._require_replaceable(missing.intersection(await self.git.uncommitted()))
        return await self._move(tip, commit)

    async def _move(self, tip: str, commit: str) -> bool:
        if await self.tip() == tip:
            with self.journal.transaction():
                self.journal.put(_LANDED + commit, tip)
                self.journal.put(_ADVANCING, (tip, commit))
            try:
                await self._fast_forward(tip, commit)
            except Paused:
                self.journal.delete(_ADVANCING)
                raise
        if has_landed := await self.git.contains("HEAD", commit):
            await self._keep_untracked(tip, commit)
        self.journal.delete(_ADVANCING)
        return has_landed

    async def _keep_untracked(self, tip: str, commit: str) -> None:
        """git deletes a file that a commit stops tracking, though the app still needs its .env and data."""
        deleted = await snapshots.changed_paths(self.git, tip, commit, only="D")
        private = [path for path in deleted if private_files.is_private_name(Path(path).name)]
        if gone := {
            path for path in await self.git.ignored(private) if not os.path.lexists(self.root / path)
        }:
            await snapshots.put_back(self.git, tip, commit, gone)

    async def _fast_forward(self, tip: str, commit: str) -> None:
        options = ("--quiet", "--no-autostash", "--no-verify-signatures", "--no-overwrite-ignore")
        for number in range(_LOCK_TRIES):
            await asyncio.sleep(0.2 * max(0, number - 1))  # the person's own git may hold the index
            result = await self.git.run_unchecked("merge", "--ff-only", *options, commit)
            if result.ok or await self.git.head() != tip:
                return
            await self._stage_replaceable(tip, commit)
        raise Paused(
            f"Finished work cannot land in the project's folder:\n{result.tail()}",
            f"Put that right, then run {self.resume_command}.",
        )

    async def _stage_replaceable(self, tip: str, commit: str) -> None:
        """Stage the files that are already as `commit` has them, or that it may replace."""
        git, now = self.git, await snapshots.take(self.git)
        changing = set(await snapshots.changed_paths(git, tip, commit))
        unlike = changing & set(await snapshots.changed_paths(git, commit, now))
        added = await snapshots.changed_paths(git, tip, commit, only="A")
        ignored = {path for path in added if os.path.lexists(self.root / path)}
        theirs = unlike & {*await snapshots.changed_paths(git, tip, now), *ignored}
        self._require_replaceable(theirs)
        if theirs:
            await snapshots.keep(git, now, "before landing")
            await snapshots.put_back(git, commit, now, theirs)
        if ready := theirs | (changing - unlike):
            await git.run_unchecked("update-index", "--add", "--remove", "--", *ready)

    def _require_replaceable(self, paths: Collection[str]) -> None:
        if in_the_way := sorted(path for path in paths if not self.is_replaceable(path)):
            raise Paused(
                f"Finished work cannot land, because it would overwrite your changes to: "
                f"{listed(in_the_way, 20)}.",
                f"Commit, stash or move them, then run {self.resume_command}.",
            )

    async def copy_back_ignored(self, paths: Iterable[str], worktree: Path) -> None:
        """Take files that the run could not commit, such as a spec that git ignores."""
        wanted = [
            path
            for path in paths
            if fingerprint(worktree / path)
            not in (fingerprint(self.root / path), self.overwritable_files.get(path))
        ]
        if not wanted:
            return
        untouched = set(await self.git.nul_separated("ls-files", "-z")) - set(await self.git.uncommitted())
        self._require_replaceable(
            [p for p in wanted if p not in untouched and os.path.lexists(self.root / p)]
        )
        for path in wanted:
            mirror(worktree / path, self.root / path)
        self.allow_replacing({path: fingerprint(self.root / path) for path in wanted})

    async def finish_landing(self) -> None:
        """One that a kill cut short, before its files can be taken for a person's edits."""
        if pending := self.journal.get(_ADVANCING):
            async with worktrees.landing_lock(self.git):
                is_open = await self.tip() == pending[0]
                for name in await snapshots.changed_paths(self.git, *pending) if is_open else []:
                    # git makes a file empty before it fills it.
                    if (path := self.root / name).is_file() and not path.stat().st_size:
                        path.unlink()
                await self._move(*pending)
            self.journal.delete(_ADVANCING)

    async def committed_by_others(self, base: str, tip: str) -> set[str]:
        """The paths that changed on the branch since `base`, other than by this run's landings."""
        others, landed_on = [], None
        for commit in (await self.git.text("rev-list", "--first-parent", f"{base}..{tip}")).split():
            if landed_on in (None, commit) and not (landed_on := self.journal.get(_LANDED + commit)):
                others.append(commit)
        shown = ("show", "-z", "--format=", "--name-only", "--relative", "--no-renames", "-m")
        return set(await self.git.nul_separated(*shown, *others)) if others else set()

    async def edits(self) -> dict[str, str]:
        """What is uncommitted, apart from what the run has been given or has left there."""
        found = {path: fingerprint(self.root / path) for path in await self.git.uncommitted()}
        return dict(found.items() - self.overwritable_files.items())
