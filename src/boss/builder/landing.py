"""Landing finished work: merge it with the person's branch in its worktree, check that, move the branch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec

from boss.builder.conditions import BuildBlocked, Condition
from boss.builder.interface import RolePrompt
from boss.builder.job import BuildJob
from boss.documents import spec_commands, specs
from boss.documents.templates import render
from boss.errors import Blocked, Paused, SetupError
from boss.gates.runner import check_merge, check_story
from boss.gates.subject import GateSubject
from boss.runs.run import Run
from boss.runs.workspace import MAX_LANDINGS
from boss.system import snapshots
from boss.system.git import GitError
from boss.system.lists import listed

_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


class MergeReport(msgspec.Struct):
    summary: Annotated[str, msgspec.Meta(description="What you changed, and why both sides still hold.")]


class FinishedWork(msgspec.Struct, frozen=True, kw_only=True):
    """The commits from `base` to `commit`, which have passed their own checks and review."""

    name: str
    """Never used twice, and safe as a git ref."""
    title: str
    spec_file: str
    spec_text: str = ""
    base: str
    commit: str
    role: RolePrompt
    story_id: str = ""
    commits: list[str] = []
    """For the record of an epic's story, which always lands as one merge."""

    @property
    def label(self) -> str:
        return f"story {self.story_id}" if self.story_id else "the change"


async def work_of(job: BuildJob) -> FinishedWork:
    """What a build has committed in the run's own worktree."""
    worktree = job.run.workspace.worktree
    assert worktree
    return FinishedWork(
        name=Path(worktree.top).name,
        title=job.target.title,
        spec_file=job.target.spec_file,
        spec_text=job.record.text,
        base=worktree.last_shared_commit,
        commit=await job.run.git.head(),
        role=job.implementers[0],
    )


async def merge_and_land(run: Run, work: FinishedWork, removable_tests: Sequence[str]) -> str:
    """The commit that the branch moved to. `removable_tests` are the tests that any spec asked to remove."""
    workspace, ref = run.workspace, f"refs/boss/stories/{work.name}"
    await run.git.raw("update-ref", ref, work.commit)
    base, commit = work.base, work.commit
    async with workspace.landing_lock():
        for number in range(1, MAX_LANDINGS + 1):  # again whenever a person commits meanwhile
            attempt = run.within(f"merge-{number}")
            tip = await attempt.step("tip", str, workspace.destination.tip)
            if work.story_id or tip != base:
                try:
                    merged = await _Merge(
                        attempt, run, work, removable_tests, base, commit, tip
                    ).merge_and_repair()
                except BuildBlocked as error:
                    raise BuildBlocked(
                        error.condition, f"{error.detail}\n\nIts commits are kept as `{ref}`."
                    ) from error
                if merged is None:
                    continue
                base, commit = tip, merged
            if await workspace.destination.advance(tip, commit):
                await workspace.follow_landing(tip, commit)
                await run.git.raw("update-ref", "-d", ref)
                return commit
    raise BuildBlocked(
        Condition.MERGE_CONFLICT,
        f"{workspace.branch_keeps_moving().message} The commits are kept as `{ref}`.",
    )


@dataclass(frozen=True)
class _Merge:
    run: Run
    shared_scope: Run
    """The same run, in the scope that all attempts at the merge share."""
    work: FinishedWork
    removable_tests: Sequence[str]
    base: str
    commit: str
    tip: str

    @property
    def branch(self) -> str:
        return self.run.workspace.destination.branch

    async def merge_and_repair(self) -> str | None:
        """A commit that holds the branch and the work, and passes. None if the branch has moved since."""
        run = self.run
        conflicts = await run.step("conflicts", list[str], self._merge)
        if conflicts:
            if await run.step("moved", bool, partial(self._ask_person, conflicts)):
                return None
            await self._ask("resolve", "resolve", Condition.MERGE_CONFLICT, conflicts=conflicts)
            await run.once("resolved", partial(self._require_resolved, conflicts))
        commit = await run.step("commit", str, self._commit_merge)
        evidence = await run.step("check", str, partial(self._check, edited=bool(conflicts)))
        for number in range(1, run.config.epic.merge_repairs + 1):
            if not evidence:
                break
            await self._ask(f"repair-{number}", "repair", Condition.MERGE_CHECK, evidence=evidence)
            message = f"fix: make {self.work.label} work with {self.branch}"
            commit = await run.step(f"commit-{number}", str, partial(self._commit, message))
            evidence = await run.step(f"check-{number}", str, partial(self._check, edited=True))
        if evidence:
            raise BuildBlocked(
                Condition.MERGE_CHECK, f"It passes alone, but not together with {self.branch}:\n\n{evidence}"
            )
        return commit

    async def _merge(self) -> list[str]:
        git = self.run.git
        await git.raw("add", "--all")  # so that the reset also removes what an interrupted merge had written
        await git.raw("reset", "--hard", "--quiet", "--no-recurse-submodules", self.tip)
        if await git.contains(self.tip, self.base):
            options = ("--no-ff", "--no-commit", "--no-verify-signatures", "--no-rerere-autoupdate")
            result = await git.run_unchecked("merge", *options, self.commit)
        else:  # the person amended or dropped a commit, which a merge would bring back
            squashed = await snapshots.commit_of(git, f"{self.commit}^{{tree}}", self.work.title, self.base)
            result = await git.run_unchecked("cherry-pick", "--no-commit", "--no-rerere-autoupdate", squashed)
        if result.ok:
            return []
        if not (conflicts := await git.conflicts()):
            raise GitError(result)
        # The work began from these very files, so it already holds what the person has committed of them.
        if taken := await self.run.workspace.destination.committed_unchanged(conflicts):
            await snapshots.put_back(git, self.commit, await snapshots.take(git), taken)
            await git.unstage(sorted(taken), to=self.commit)
        if conflicts := [path for path in conflicts if path not in taken]:
            self.run.log("story", f"conflicts with {self.branch} in {', '.join(conflicts)}")
        return conflicts

    async def _ask_person(self, conflicts: list[str]) -> bool:
        """No agent rewrites a person's lines unasked. Returns whether the branch has moved meanwhile."""
        destination = self.run.workspace.destination
        is_rewritten = not await self.run.git.contains(self.tip, self.base)
        theirs = (
            set(conflicts) if is_rewritten else await destination.committed_by_others(self.base, self.tip)
        )
        if collisions := sorted(theirs.intersection(conflicts)):
            by_hand = f" To do that yourself, first run `git merge {self.commit[:12]}` and commit."
            self.shared_scope.raise_until_resumed(
                "collision",
                Paused(
                    f"Finished work on {self.work.label} cannot land, because your commits also changed: "
                    f"{listed(collisions, 20)}.",
                    f"{destination.resume_command} has an agent merge the two."
                    + ("" if destination.git.private_git_dir else by_hand),
                ),
            )
        return await destination.tip() != self.tip

    async def _require_resolved(self, conflicts: list[str]) -> None:
        files = {name: self.run.work_root / name for name in conflicts}
        if left := [
            name for name, path in files.items() if path.is_file() and _MARKER.search(path.read_bytes())
        ]:
            raise BuildBlocked(Condition.MERGE_CONFLICT, f"Conflict markers remain in {', '.join(left)}.")
        git = self.run.git
        own = set(await snapshots.changed_paths(git, self.work.base, self.work.commit)) - {
            self.work.spec_file
        }
        if own.isdisjoint(await snapshots.changed_paths(git, self.tip, await snapshots.take(git))):
            raise BuildBlocked(Condition.MERGE_CONFLICT, "The resolution kept nothing of the change.")

    async def _commit_merge(self) -> str:
        git, work = self.run.git, self.work
        if (head := await git.head()) != self.tip:
            return head
        if work.story_id and (record := git.root / work.spec_file).is_file():
            specs.update_spec(record, {"commits": work.commits})
        if await git.contains(self.tip, self.base):
            # An agent's git commands may have made git forget that this is a merge.
            (git.layout.own / "MERGE_HEAD").write_text(self.commit + "\n")
        return await self._commit(f"Merge {work.label} into {self.branch}\n\n{work.title}")

    async def _commit(self, message: str) -> str:
        try:
            await self.run.workspace.conventions.commit(self.run.git, message, paths=())
            return await self.run.git.head()
        except GitError as error:
            raise BuildBlocked(Condition.MERGE_REFUSED, error.result.tail()) from error

    async def _check(self, *, edited: bool) -> str:
        """What fails in the merged tree. After an agent's edit, both sides' tests must also be intact."""
        own, landed = spec_commands.at_merge(self.run.work_root / self.work.spec_file)
        if edited:  # the agent may have taken its own commands out of the spec
            built = await self.run.git.run_unchecked("show", f"{self.work.commit}:./{self.work.spec_file}")
            own = specs.parse_spec(Path(self.work.spec_file), built.text).commands if built.ok else own
        reports = [await check_merge(replace(self._subject(self.tip), commands=own, landed_commands=landed))]
        if edited and reports[0].passed:
            reports += [
                await check_story(self._subject(side), require_failing_first=False, require_tests=False)
                for side in (self.tip, self.work.commit)
            ]
        failing = next((report for report in reports if not report.passed), None)
        if failing and not failing.with_status("failed"):
            raise SetupError(
                f"The merge check of {self.work.label} could not run:\n{failing.evidence()}",
                "Put that right, then run `boss resume`.",
            )
        return failing.evidence() if failing else ""

    def _subject(self, base: str) -> GateSubject:
        run = self.run
        return GateSubject(
            run.git,
            run.config,
            run.pinned_policy_dir,
            base,
            journal=run.journal,
            env=run.env,
            removable_tests=self.removable_tests,
            story=run.story,
            project=run.directory.project_root,
            spec_file=self.work.spec_file,
            passed_test_runs=run.passed_test_runs,
        )

    async def _ask(self, name: str, kind: str, condition: Condition, **facts: object) -> None:
        prompt = render("boss.builder", f"prompts/{kind}.md", work=self.work, tip=self.tip, **facts)
        try:
            await self.run.ask(
                name, MergeReport, kind=kind, role=self.work.role.name, prompt=prompt, access="write"
            )
        except Blocked as blocker:
            detail = "\n\n".join(filter(None, [blocker.message, str(facts.get("evidence", ""))]))
            raise BuildBlocked(condition, detail) from blocker
