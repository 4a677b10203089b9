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
from boss.epic import dispatch, worktree
from boss.epic.cluster import call_records
from boss.epic.cluster.messages import Heartbeat, Ticket, Unreachable
from boss.epic.cluster.remote import SharedRemote
from boss.epic.cluster.saver import Saver, SavingRun
from boss.epic.cluster.story_ref import (
    FETCHED,
    INPUT,
    PROGRESS,
    StoryRef,
    Superseded,
    WorkerError,
    WorkerInput,
    WorkerProgress,
    policy_digest,
)
from boss.errors import BossError, Paused
from boss.runs import policy
from boss.runs.destination import Destination
from boss.runs.run import Run
from boss.runs.workspace import TICKET, Workspace
from boss.state import budget, checkpoints
from boss.state.journal import Journal
from boss.state.records import CALLS, CallRecord, Outcome, RunRecord
from boss.state.run_dirs import RunDirectory
from boss.system import worktrees
from boss.system.git import Git
from boss.system.names import digest
from boss.system.secrets import mask

_MAX_FRUITLESS = 5


@dataclass(frozen=True)
class WorkerContext:
    """What all of one worker's stories share."""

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
        self,
        context: WorkerContext,
        remote: SharedRemote,
        ticket: Ticket,
        number: int,
        heard: list[CallRecord],
    ) -> None:
        """`heard` are the calls in the last attempt's last heartbeat, which it may never have saved."""
        self._context, self._ticket, self._number, self._heard = context, ticket, number, heard
        self._name = context.prefix + uuid.uuid4().hex[:8]
        self._story_ref = StoryRef(remote, ticket.name, self._name)
        self._saver: Saver | None = None
        self._has_claimed = False

    def heartbeat(self) -> Heartbeat:
        calls = self._saver.calls() if self._saver else self._heard
        return Heartbeat(self._number, self._story_ref.tip if self._has_claimed else "", calls)

    async def carry_out(self) -> str:
        """The last commit of the story's ref, which holds the result or the reason for stopping."""
        try:
            worker_input, progress = await self._claim()
            try:
                await self._build(worker_input, progress)
            except (Unreachable, Superseded):
                raise
            except Exception as error:
                await self._leave(progress, self._stop_for(error))
            return self._story_ref.tip
        finally:
            await self._story_ref.drop_copy()

    async def _claim(self) -> tuple[WorkerInput, WorkerProgress]:
        story_ref, ticket, claim = self._story_ref, self._ticket, (self._ticket.turn, self._number)
        await story_ref.fetch()
        worker_input = await story_ref.read(INPUT, WorkerInput)
        if worker_input is None or (worker_input.turn, policy_digest(worker_input.policy)) != (
            ticket.turn,
            ticket.policy,
        ):
            raise Unreachable(f"The remote {story_ref.remote} does not hold this hand-over of {ticket.name}.")
        last = await story_ref.read(PROGRESS, WorkerProgress) or WorkerProgress(
            head=worker_input.request.base
        )
        if last.claim >= claim:
            raise Superseded
        fruitless = 1 + (last.fruitless if last.claim[0] == ticket.turn else 0)
        progress = replace(
            last, claim=claim, worker=self._context.name, fruitless=fruitless, built=None, stop=None
        )
        await story_ref.add("Claim the story", {PROGRESS: msgspec.json.encode(progress)})
        self._has_claimed = True
        # Kept so that the next fetch brings only what is new.
        await self._context.clone.run_unchecked("update-ref", f"{FETCHED}base", worker_input.request.base)
        self._context.say(f"{ticket.name}: {'taken over from ' + last.worker if last.worker else 'started'}")
        return worker_input, progress

    async def _build(self, worker_input: WorkerInput, progress: WorkerProgress) -> None:
        story_id = worker_input.request.story.id
        if progress.fruitless > _MAX_FRUITLESS:
            raise Paused(
                f"Story {story_id} was taken {_MAX_FRUITLESS} times, and no step was saved.",
                "See in their output why they died or could not push, then run `boss resume`.",
            )
        async with self._opened(worker_input, progress) as run:
            saver = Saver(run, self._story_ref, progress)
            await saver.restore()
            self._saver = saver
            saving = SavingRun(**vars(run), save=saver.after_step)
            try:
                await saver.finish(built=await dispatch.build_in_worktree(saving, worker_input.request))
            except asyncio.CancelledError:
                with contextlib.suppress(BossError, Superseded):
                    await saver.finish()
                raise
            except (Unreachable, Superseded):
                raise
            except Exception as error:
                await saver.finish(stop=self._stop_for(error))

    @contextlib.asynccontextmanager
    async def _opened(self, worker_input: WorkerInput, progress: WorkerProgress) -> AsyncIterator[Run]:
        """A run with a journal and a worktree that last for this attempt only."""
        folder, git = self._context.state / self._name, Git(self._context.clone.root / worker_input.project)
        git.root.mkdir(parents=True, exist_ok=True)
        try:
            with contextlib.closing(Journal(folder)) as journal:
                run = self._new_run(worker_input, progress, journal, git)
                async with worktree.in_story_worktree(run, self._name, progress.head) as inside:
                    # The clone's own checkout may be of any age, so the project is read from the worktree.
                    run_dir = dataclasses.replace(run.directory, project_root=inside.work_root)
                    yield dataclasses.replace(inside, directory=run_dir, scope=worker_input.scope)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            await asyncio.shield(worktrees.delete(git, worktrees.outer_folder(git.root) / self._name))

    def _new_run(
        self, worker_input: WorkerInput, progress: WorkerProgress, journal: Journal, git: Git
    ) -> Run:
        request, agent, pinned = worker_input.request, self._context.agent, journal.folder / "policy"
        with journal.transaction():
            for call in [
                *worker_input.others,
                *call_records.latest(worker_input.calls, self._heard, progress.calls),
            ]:
                journal.put(CALLS + call.id, call_records.cut_short(call))
            if worker_input.budget:
                budget.save(journal, worker_input.budget)
            for approval in worker_input.approvals:
                checkpoints.reach(journal, approval)
            journal.put(TICKET, worker_input.subject_ticket)
        policy.write(worker_input.policy, pinned)
        config = load_config(pinned)
        record = RunRecord(
            request.story.title, request.folder, {}, agent, None, 1, time.time(), Outcome("running")
        )
        run_dir, caller = RunDirectory(git.root, "epic", self._name), Caller(agent, config, journal)
        caller.allowance.elsewhere = worker_input.elsewhere
        workspace = Workspace(Destination(git, journal), worktrees.outer_folder(git.root), config)
        return Run(run_dir, record, journal, config, pinned, caller, git, workspace, story=request.story.id)

    async def _leave(self, progress: WorkerProgress, stop: WorkerError) -> None:
        """For a stop outside the build, when there may be no worktree to save."""
        saved = await self._story_ref.read(PROGRESS, WorkerProgress) or progress
        if not saved.built:
            await self._story_ref.add(
                "Leave the story", {PROGRESS: msgspec.json.encode(replace(saved, stop=stop))}
            )

    def _stop_for(self, error: Exception) -> WorkerError:
        if isinstance(error, BossError):
            stop = WorkerError(error.exit_code, error.message, error.fix)
        else:
            self._context.say(mask("".join(traceback.format_exception(error))))
            message = mask(f"Boss met an error that it did not expect: {error!r}")
            stop = WorkerError(1, message, "That worker's output has more. Try `boss resume`.")
        self._context.say(f"{self._ticket.name}: {stop.message}")
        return stop
