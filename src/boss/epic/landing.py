"""Landing a story: merge it with the branch in its own worktree, check the result, then move the branch."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import msgspec
from msgspec.structs import replace

from boss.documents import spec_commands, specs
from boss.documents.templates import render
from boss.epic import records, workplace
from boss.epic.order import Built, Order
from boss.epic.trunk import Trunk
from boss.errors import Blocked, SetupError
from boss.gates.runner import check_merge, check_story
from boss.gates.subject import Subject
from boss.runs.run import Run
from boss.system import snapshots
from boss.system.git import GitError

CONFLICT, BROKEN, REFUSED = "merge conflict", "merge check failed", "merge commit refused"
_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


class Change(msgspec.Struct):
    summary: Annotated[str, msgspec.Meta(description="What you changed, and why both sides still hold.")]


class _CannotLand(Exception):
    """Its arguments are the blocking condition and the detail."""


async def land(run: Run, trunk: Trunk, order: Order, built: Built, removals: Sequence[str]) -> Built:
    """The story as it landed, or blocked. `removals` are the tests that any story was asked to remove."""
    ref = f"refs/boss/stories/{order.name}"
    await run.git.raw("update-ref", ref, built.commit)
    commits = (await run.git.text("rev-list", "--reverse", f"{order.base}..{built.commit}")).split()
    built = replace(built, result=replace(built.result, commits=commits))
    try:
        async with workplace.entered(run, order) as inside, trunk.turn():
            work = built.commit
            for number in itertools.count(1):  # again whenever a person commits meanwhile
                attempt = inside.within(f"merge-{number}")
                tip = await attempt.step("tip", str, trunk.tip)
                work = await _Merge(attempt, order, built, removals, trunk.branch, tip, work).checked()
                if await trunk.advance(tip, work):
                    break
    except _CannotLand as stop:
        condition, detail = stop.args
        return records.blocked(built, condition, f"{detail}\n\nThe story's commits are kept as `{ref}`.")
    await run.git.raw("update-ref", "-d", ref)
    return records.landed(built, work)


@dataclass(frozen=True)
class _Merge:
    run: Run
    order: Order
    built: Built
    removals: Sequence[str]
    branch: str
    tip: str
    work: str

    async def checked(self) -> str:
        """A commit that holds the branch and the story, and passes the tests."""
        run = self.run
        conflicts = await run.step("conflicts", list[str], self._merge)
        if conflicts:
            await self._ask("resolve", "resolve", CONFLICT, conflicts=conflicts)
            await run.once("resolved", partial(self._require_resolved, conflicts))
        commit = await run.step("commit", str, self._commit_merge)
        evidence = await run.step("check", str, partial(self._check, edited=bool(conflicts)))
        for number in range(1, run.config.epic.merge_repairs + 1):
            if not evidence:
                break
            await self._ask(f"repair-{number}", "repair", BROKEN, evidence=evidence)
            message = f"fix: make story {self.order.story.id} work with {self.branch}"
            commit = await run.step(f"commit-{number}", str, partial(self._commit, message))
            evidence = await run.step(f"check-{number}", str, partial(self._check, edited=True))
        if evidence:
            raise _CannotLand(
                BROKEN, f"The story passes alone, but not together with {self.branch}:\n\n{evidence}"
            )
        return commit

    async def _merge(self) -> list[str]:
        git = self.run.git
        await git.raw("add", "--all")  # so that the reset also removes what an interrupted merge had written
        await git.raw("reset", "--hard", "--quiet", "--no-recurse-submodules", self.tip)
        options = ("--no-ff", "--no-commit", "--no-verify-signatures", "--no-rerere-autoupdate")
        result = await git.attempt("merge", *options, self.work)
        if result.ok:
            return []
        conflicts = await git.names("diff", "--name-only", "-z", "--relative", "--diff-filter=U")
        if not conflicts:
            raise GitError(result)
        self.run.log("story", f"conflicts with {self.branch} in {', '.join(conflicts)}")
        return conflicts

    async def _require_resolved(self, conflicts: list[str]) -> None:
        files = {name: self.run.root / name for name in conflicts}
        if left := [
            name for name, path in files.items() if path.is_file() and _MARKER.search(path.read_bytes())
        ]:
            raise _CannotLand(CONFLICT, f"Conflict markers remain in {', '.join(left)}.")
        git = self.run.git
        own = set(await snapshots.changed_paths(git, self.order.base, self.built.commit)) - set(
            self.built.papers
        )
        if own.isdisjoint(await snapshots.changed_paths(git, self.tip, await snapshots.take(git))):
            raise _CannotLand(CONFLICT, "The resolution kept nothing of the story's change.")

    async def _commit_merge(self) -> str:
        git, story = self.run.git, self.order.story
        if (head := await git.head()) != self.tip:
            return head
        if (record := git.root / self.built.result.spec_file).is_file():
            specs.update_spec(record, {"commits": self.built.result.commits})
        # An agent's git commands may have made git forget that this is a merge.
        (await git.own_folder() / "MERGE_HEAD").write_text(self.work + "\n")
        return await self._commit(f"Merge story {story.id} into {self.branch}\n\n{story.title}")

    async def _commit(self, message: str) -> str:
        try:
            return await self.run.git.commit(message, paths=())
        except GitError as error:
            raise _CannotLand(REFUSED, error.result.tail()) from error

    async def _check(self, *, edited: bool) -> str:
        """What fails in the merged tree. After an agent's edit, both sides' tests must also be intact."""
        reports = [await check_merge(self._with_commands(self._subject(self.tip)))]
        if edited and reports[0].passed:
            reports += [
                await check_story(self._subject(side), prove=False, require_tests=False)
                for side in (self.tip, self.built.commit)
            ]
        failing = next((report for report in reports if not report.passed), None)
        if failing and not failing.with_status("failed"):
            raise SetupError(
                f"The merge check of story {self.order.story.id} could not run:\n{failing.evidence()}",
                "Put that right, then run `boss resume`.",
            )
        return failing.evidence() if failing else ""

    def _subject(self, base: str) -> Subject:
        run = self.run
        return Subject(
            run.git,
            run.config,
            run.policy_root,
            base,
            journal=run.journal,
            env=run.env,
            removals=self.removals,
            story=run.story,
            project=run.place.root,
        )

    def _with_commands(self, subject: Subject) -> Subject:
        own, landed = spec_commands.at_merge(self.run.root / self.built.result.spec_file)
        return dataclasses.replace(subject, commands=own, landed_commands=landed)

    async def _ask(self, name: str, kind: str, condition: str, **facts: object) -> None:
        role = next(iter(self.order.assignment.implementers), None)
        prompt = render(
            "boss.epic",
            f"prompts/{kind}.md",
            role=role.prompt if role else "",
            story=self.order.story,
            spec_file=self.built.result.spec_file,
            base=self.order.base,
            tip=self.tip,
            commit=self.built.commit,
            **facts,
        )
        try:
            await self.run.ask(
                name,
                Change,
                kind=kind,
                role=role.name if role else "developer",
                prompt=prompt,
                access="write",
            )
        except Blocked as stop:
            raise _CannotLand(
                condition, "\n\n".join(filter(None, [stop.message, str(facts.get("evidence", ""))]))
            ) from stop
