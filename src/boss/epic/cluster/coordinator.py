"""The dispatcher that hands each story to a worker, follows it, and fetches its commits to be landed."""

import asyncio
import contextlib
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from boss.epic import dispatch, worktree
from boss.epic.cluster import call_records, waiting
from boss.epic.cluster.messages import Ticket, Unreachable, version
from boss.epic.cluster.mirror import Mirror
from boss.epic.cluster.remote import SharedRemote
from boss.epic.cluster.server import TemporalServer, WorkflowStatus
from boss.epic.cluster.story_ref import (
    FILES,
    INPUT,
    StoryRef,
    Superseded,
    WorkerInput,
    WorkerProgress,
    policy_digest,
)
from boss.epic.dispatch import BuiltStory, StoryRequest
from boss.epic.requests import Cluster
from boss.errors import Blocked, BossError, Failed, Paused, SetupError
from boss.runs import policy
from boss.runs.run import Run
from boss.state import checkpoints
from boss.state.budget import used_by
from boss.state.journal import Key
from boss.system import snapshots
from boss.system.git import Git

_STOPS = {kind.exit_code: kind for kind in (Failed, SetupError, Blocked, Paused)}
_WINDING_DOWN_S = 20
_MAX_LOST = 3


async def check_connection(root: Path, cluster: Cluster) -> Cluster:
    """The cluster with its namespace settled, if its server and its remote answer."""
    server = TemporalServer(cluster.address, cluster.namespace, cluster.task_queue)
    await server.workers()
    await SharedRemote(Git(root), cluster.remote).probe()
    return replace(cluster, namespace=server.namespace)


class Coordinator:
    def __init__(self, cluster: Cluster) -> None:
        self._server = TemporalServer(cluster.address, cluster.namespace, cluster.task_queue)
        self._remote = cluster.remote

    async def dispatch(self, run: Run, request: StoryRequest) -> BuiltStory:
        story_ref = StoryRef(SharedRemote(run.destination_git, self._remote), request.name, request.name)
        story = _RemoteStory(run, request, self._server, story_ref)
        if worktree.exists(run) and not story.ticket:  # it was begun before the run was given a cluster
            return await dispatch.build_locally(run, request)
        built = await run.step("cluster/built", BuiltStory, story.build)
        with contextlib.suppress(Unreachable):
            await story_ref.close()
        return built


class _RemoteStory:
    def __init__(self, run: Run, request: StoryRequest, server: TemporalServer, story_ref: StoryRef) -> None:
        self._run, self._request, self._server, self._story_ref = run, request, server, story_ref
        self._mirror, self._wait_timer = Mirror(run, story_ref), waiting.WaitTimer(run)
        self._key = Key(f"cluster-ticket/{run.scope}", tuple[Ticket | None, bool])
        self.ticket: Ticket | None
        self.ticket, self._is_out = run.journal.get(self._key) or (None, False)
        self._is_checked = False
        self._closing: asyncio.Task[None] | None = None
        self._fetched_for = ""
        self._lost = 0

    async def build(self) -> BuiltStory:
        try:
            progress = await self._follow()
        except (asyncio.CancelledError, BossError):
            await self._withdraw()
            raise
        finally:
            if self._closing:
                self._closing.cancel()
        if progress.built:
            return await self._check_out(progress, progress.built)
        self._remember(is_out=False)
        assert progress.stop
        stop = progress.stop
        raise _STOPS[stop.exit_code](f"On worker {progress.worker}: {stop.message}", stop.fix)

    async def _follow(self) -> WorkerProgress:
        while True:
            try:
                ticket = await self._current_ticket()
                if progress := await self._poll(ticket):
                    return progress
            except Unreachable as trouble:
                self._wait_timer.troubled(trouble)
                await asyncio.sleep(1)
            else:
                await self._sleep(ticket, ticket.beat_s)

    async def _sleep(self, ticket: Ticket, seconds: float) -> None:
        """Ends early when the workflow does."""
        if self._closing is None or self._closing.done():
            if self._closing:
                await asyncio.sleep(ticket.beat_s / 4)
            self._closing = asyncio.create_task(self._server.until_closed(ticket))
        await asyncio.wait([self._closing], timeout=seconds)

    async def _current_ticket(self) -> Ticket:
        """The one that a killed coordinator left, if it is still good, and otherwise a new one."""
        run, last = self._run, self.ticket
        if last and self._is_out and self._is_checked:
            return last
        pinned = policy.pinned(run.journal)
        remote = await self._story_ref.remote.identity()
        turn, takeover_s = last.turn if last else 0, run.config.cluster.takeover_s
        wanted = Ticket(version(), remote, self._request.name, turn, policy_digest(pinned), takeover_s)
        if not (self._is_out and wanted == last):
            await self._hand_out(last, wanted := replace(wanted, turn=turn + 1), pinned)
        self._is_checked = True
        return wanted

    async def _hand_out(self, last: Ticket | None, ticket: Ticket, pinned: policy.Policy) -> None:
        if last:
            await self._server.terminate(last)
        self.ticket = ticket
        self._remember(is_out=True)
        project = self._run.git.layout.prefix
        try:
            while not await self._write_input(ticket, project, pinned, is_first=last is None):
                last = ticket  # a worker of the turn before saved a step meanwhile
            await self._server.start(ticket)
        except Unreachable:
            self._remember(is_out=False)
            raise

    async def _write_input(
        self, ticket: Ticket, project: str, pinned: policy.Policy, *, is_first: bool
    ) -> bool:
        run, request = self._run, self._request
        if not is_first:
            self._mirror.note_calls((await self._mirror.catch_up()).calls, live=False)
        others = [call for call in run.caller.ledger.calls.values() if not call.id.startswith(run.scope)]
        sums = [
            call_records.summed("earlier rounds", run.story, [c for c in others if c.story == run.story]),
            call_records.summed("other work", "", [c for c in others if c.story != run.story]),
        ]
        calls, budget = self._mirror.calls(), run.caller.allowance.current()
        approvals = checkpoints.approved_with_comment(run.journal, run.record.scope)
        worker_input = WorkerInput(
            ticket.turn,
            request,
            run.scope,
            project,
            pinned,
            calls,
            sums,
            budget,
            used_by(others),
            approvals,
            run.workspace.conventions.ticket,
        )
        try:
            await self._story_ref.add(
                "Hand the story out", {INPUT: msgspec.json.encode(worker_input)}, {}, [request.base]
            )
        except Superseded:
            return False
        return True

    async def _poll(self, ticket: Ticket) -> WorkerProgress | None:
        """How the story ended, if it has."""
        status = await self._server.status(ticket)
        match status.state:
            case "completed":
                return await self._collect(ticket)
            case "unknown":
                self._remember(is_out=False)
            case "withdrawn":
                self._remember(is_out=False)
                raise Paused(
                    f"The workflow {ticket.workflow_id} was ended in Temporal.",
                    "`boss resume` hands it out again.",
                )
            case _:
                await self._follow_activity(ticket, status)
        return None

    async def _follow_activity(self, ticket: Ticket, status: WorkflowStatus) -> None:
        heartbeat, is_working = status.heartbeat, status.state == "working"
        self._mirror.note_calls(heartbeat.calls if heartbeat else [], live=is_working)
        if running := next((call for call in self._mirror.calls() if call.status == "running"), None):
            # The run's budget alone: a worker knows only what the others had spent at the hand-over.
            self._run.caller.ledger.check(replace(running, id="", story=""))
        if heartbeat and is_working:
            if heartbeat.saved != self._fetched_for:
                await self._mirror.catch_up()
                self._fetched_for = heartbeat.saved
            self._wait_timer.moving()
            return
        workers = [] if status.state == "unseen" else await self._server.workers()
        if trouble := waiting.missing_worker(workers, ticket, self._server):
            self._wait_timer.troubled(trouble)
        else:
            self._wait_timer.waiting(status)

    async def _collect(self, ticket: Ticket) -> WorkerProgress | None:
        """Temporal takes a result from the latest attempt only, and the ref must end with that one."""
        commit = await self._server.result(ticket)
        progress = await self._mirror.catch_up()
        self._mirror.note_calls(progress.calls, live=False)
        if commit == self._story_ref.tip:
            return progress
        self._remember(is_out=False)
        self._lost += 1
        if self._lost >= _MAX_LOST:
            raise Paused(
                f"The remote lost what was handed in for story {self._run.story} {self._lost} times.",
                "Stop whatever deletes or rewrites its refs, such as a mirror, then run `boss resume`.",
            )
        self._run.log(
            "warning",
            f"The remote no longer holds what was handed in, so story {self._run.story} goes out again",
        )
        return None

    async def _check_out(self, progress: WorkerProgress, built: BuiltStory) -> BuiltStory:
        """Leave a worktree as a build on this machine would have, so that all that follows is the same."""
        run, request = self._run, self._request
        descends = (await run.git.run_unchecked("merge-base", "--is-ancestor", request.base, built.commit)).ok
        if (
            not descends
            or built.result.spec_file not in built.spec_files
            or not all(map(_is_spec_file, built.spec_files))
        ):
            self._remember(is_out=False)
            raise Failed(f"What worker {progress.worker} handed in is not a build of story {run.story}.")
        await self._story_ref.restore_refs(progress)
        async with worktree.in_story_worktree(run, request.name, built.commit) as inside:
            await snapshots.check_out(inside.git, self._story_ref.entries[FILES])
        return built

    async def _withdraw(self) -> None:
        """Have the worker end its agent and save, and learn what was spent."""
        ticket, server = self.ticket, self._server
        if not (ticket and self._is_out):
            return
        try:
            if (await server.status(ticket)).state == "working":
                await server.cancel(ticket)
                await self._sleep(ticket, _WINDING_DOWN_S)
            await server.terminate(ticket)
        except Unreachable:
            self._run.log("story", "may go on at its worker, since the server could not be told to stop it")
            return
        self._remember(is_out=False)
        self._mirror.note_calls([], live=False)
        with contextlib.suppress(Unreachable):
            self._mirror.note_calls((await self._mirror.catch_up()).calls, live=False)

    def _remember(self, *, is_out: bool) -> None:
        self._is_out = is_out
        self._run.journal.put(self._key, (self.ticket, is_out))


def _is_spec_file(name: str) -> bool:
    path = PurePosixPath(name)
    return (
        path.suffix in (".md", ".patch") and not path.is_absolute() and {"..", ".git"}.isdisjoint(path.parts)
    )
