"""One worker's attempt at a story: claim it, carry on from its last saved step, and say how it ended."""

import asyncio
import contextlib
import dataclasses
import shutil
import time
import traceback
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.agents.caller import Caller
from boss.config.load import load_config
from boss.epic import dispatch, workplace
from boss.epic.cluster import spending
from boss.epic.cluster.dossier import (
    BRIEF,
    FETCHED,
    PROGRESS,
    Brief,
    Dossier,
    Progress,
    Stop,
    Superseded,
    policy_digest,
)
from boss.epic.cluster.messages import Pulse, Ticket, Unreachable
from boss.epic.cluster.remote import Remote
from boss.epic.cluster.saving import Saver, SavingRun
from boss.errors import BossError, Paused
from boss.runs import policy
from boss.runs.checkout import Checkout
from boss.runs.run import Run
from boss.runs.workspace import Workspace
from boss.state import budget, checkpoints
from boss.state.journal import Journal
from boss.state.records import CALLS, CallRecord, Outcome, RunRecord
from boss.state.run_dirs import RunDirectory
from boss.system import worktrees
from boss.system.git import Git
from boss.system.names import digest
from boss.system.secrets import mask

_MOST_FRUITLESS = 5


@dataclass(frozen=True)
class Bench:
    """What a worker brings to every story."""

    name: str
    clone: Git
    """At the top of the repository."""
    state: Path
    agent: str
    say: Callable[[str], None]

    @property
    def prefix(self) -> str:
        """Begins the names of its worktrees and refs."""
        return f"worker-{digest(str(self.state))}-"


class Attempt:
    def __init__(
        self, bench: Bench, remote: Remote, ticket: Ticket, number: int, heard: list[CallRecord]
    ) -> None:
        """`heard` are the calls in the last attempt's last heartbeat, which it may never have saved."""
        self._bench, self._ticket, self._number, self._heard = bench, ticket, number, heard
        self._name = bench.prefix + uuid.uuid4().hex[:8]
        self._dossier = Dossier(remote, ticket.name, self._name)
        self._saver: Saver | None = None
        self._has_claimed = False

    def pulse(self) -> Pulse:
        calls = self._saver.calls() if self._saver else self._heard
        return Pulse(self._number, self._dossier.tip if self._has_claimed else "", calls)

    async def carry_out(self) -> str:
        """The dossier's last commit, which holds the result or the reason for stopping."""
        try:
            brief, progress = await self._claim()
            try:
                await self._build(brief, progress)
            except (Unreachable, Superseded):
                raise
            except Exception as error:
                await self._leave(progress, self._stop_for(error))
            return self._dossier.tip
        finally:
            await self._dossier.drop_copy()

    async def _claim(self) -> tuple[Brief, Progress]:
        dossier, ticket, claim = self._dossier, self._ticket, (self._ticket.turn, self._number)
        await dossier.fetch()
        brief = await dossier.read(BRIEF, Brief)
        if brief is None or (brief.turn, policy_digest(brief.policy)) != (ticket.turn, ticket.policy):
            raise Unreachable(f"The remote {dossier.remote} does not hold this hand-over of {ticket.name}.")
        last = await dossier.read(PROGRESS, Progress) or Progress(head=brief.order.base)
        if last.claim >= claim:
            raise Superseded
        fruitless = 1 + (last.fruitless if last.claim[0] == ticket.turn else 0)
        progress = replace(
            last, claim=claim, worker=self._bench.name, fruitless=fruitless, built=None, stop=None
        )
        await dossier.add("Claim the story", {PROGRESS: msgspec.json.encode(progress)})
        self._has_claimed = True
        # Kept so that the next fetch brings only what is new.
        await self._bench.clone.attempt("update-ref", f"{FETCHED}base", brief.order.base)
        self._bench.say(f"{ticket.name}: {'taken over from ' + last.worker if last.worker else 'started'}")
        return brief, progress

    async def _build(self, brief: Brief, progress: Progress) -> None:
        if progress.fruitless > _MOST_FRUITLESS:
            raise Paused(
                f"Story {brief.order.story.id} was taken {_MOST_FRUITLESS} times, and no step was saved.",
                "See in their output why they died or could not push, then run `boss resume`.",
            )
        async with self._opened(brief, progress) as run:
            saver = Saver(run, self._dossier, progress)
            await saver.restore()
            self._saver = saver
            saving = SavingRun(**vars(run), save=saver.after_step)
            try:
                await saver.finish(built=await dispatch.build_inside(saving, brief.order))
            except asyncio.CancelledError:
                with contextlib.suppress(BossError, Superseded):
                    await saver.finish()
                raise
            except (Unreachable, Superseded):
                raise
            except Exception as error:
                await saver.finish(stop=self._stop_for(error))

    @contextlib.asynccontextmanager
    async def _opened(self, brief: Brief, progress: Progress) -> AsyncIterator[Run]:
        """A run with a journal and a worktree that last for this attempt only."""
        folder, git = self._bench.state / self._name, Git(self._bench.clone.root / brief.project)
        git.root.mkdir(parents=True, exist_ok=True)
        try:
            with contextlib.closing(Journal(folder)) as journal:
                run = self._new_run(brief, progress, journal, git)
                here = replace(brief.order, name=self._name, base=progress.head)
                async with workplace.entered(run, here) as inside:
                    # The clone's own checkout may be of any age, so the project is read from the worktree.
                    run_dir = dataclasses.replace(run.directory, root=inside.root)
                    yield dataclasses.replace(inside, directory=run_dir, scope=brief.scope)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            await asyncio.shield(worktrees.delete(git, worktrees.home(git.root) / self._name))

    def _new_run(self, brief: Brief, progress: Progress, journal: Journal, git: Git) -> Run:
        order, agent, pinned = brief.order, self._bench.agent, journal.folder / "policy"
        with journal.transaction():
            for call in [*brief.others, *spending.latest(brief.calls, self._heard, progress.calls)]:
                journal.put(CALLS + call.id, spending.cut_short(call))
            if brief.budget:
                budget.save(journal, brief.budget)
            for approval in brief.approvals:
                checkpoints.reach(journal, approval)
        policy.write(brief.policy, pinned)
        config = load_config(pinned)
        record = RunRecord(
            order.story.title, order.folder, {}, agent, None, 1, time.time(), Outcome("running")
        )
        run_dir, caller = RunDirectory(git.root, "epic", self._name), Caller(agent, config, journal)
        caller.allowance.elsewhere = brief.elsewhere
        workspace = Workspace(Checkout(git, journal), worktrees.home(git.root), config)
        return Run(run_dir, record, journal, config, pinned, caller, git, workspace, story=order.story.id)

    async def _leave(self, progress: Progress, stop: Stop) -> None:
        """For a stop outside the build, when there may be no worktree to save."""
        saved = await self._dossier.read(PROGRESS, Progress) or progress
        if not saved.built:
            await self._dossier.add(
                "Leave the story", {PROGRESS: msgspec.json.encode(replace(saved, stop=stop))}
            )

    def _stop_for(self, error: Exception) -> Stop:
        if isinstance(error, BossError):
            stop = Stop(error.exit_code, error.message, error.fix)
        else:
            self._bench.say(mask("".join(traceback.format_exception(error))))
            message = mask(f"Boss met an error that it did not expect: {error!r}")
            stop = Stop(1, message, "That worker's output has more. Try `boss resume`.")
        self._bench.say(f"{self._ticket.name}: {stop.message}")
        return stop
