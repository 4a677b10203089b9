"""`boss worker`: taking stories from the task queue, a limited number at a time."""

import asyncio
import os
import shutil
import socket
import sys
import uuid
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from boss.epic.cluster.attempt import Attempt, WorkerContext
from boss.epic.cluster.messages import (
    ACTIVITY,
    REFUSED,
    UNABLE,
    Heartbeat,
    Ticket,
    Unreachable,
    WorkerIdentity,
    version,
)
from boss.epic.cluster.remote import SharedRemote
from boss.epic.cluster.server import TemporalServer
from boss.epic.cluster.story_ref import FETCHED, Superseded
from boss.epic.cluster.workflow import StoryWorkflow
from boss.errors import BossError, SetupError
from boss.system import leftovers, lock, process, process_marks, worktrees
from boss.system.git import Git
from boss.system.names import digest
from boss.system.secrets import mask

_LOOK_S = 10


async def open_context(root: Path, name: str, agent: str, say: Callable[[str], None]) -> WorkerContext:
    git = Git(root)
    if not git.is_repository():
        raise SetupError(
            f"A worker needs a clone of the project, and {root} is not one.", "Run it in a clone."
        )
    await git.require_identity()
    state = git.layout.shared / "boss-worker"
    state.mkdir(exist_ok=True)
    clone = Git(git.layout.top)
    return WorkerContext(name or f"{os.getpid()}@{socket.gethostname()}", clone, state, agent, say)


async def serve(
    context: WorkerContext,
    address: str,
    task_queue: str,
    addresses: Sequence[str],
    jobs: int,
    stop: asyncio.Event,
) -> None:
    """Until `stop` is set. The stories in hand are then saved, and left to other workers."""
    own = uuid.uuid4().hex
    with (
        lock.exclusive(context.state / "lock", what="This clone's worker"),
        process_marks.marking(digest(str(context.state))),
        process_marks.marking(own),
    ):
        await _clear_up(context)
        remotes = {
            await (remote := SharedRemote(context.clone, given)).identity(): remote for given in addresses
        }
        server = TemporalServer(
            address, "", task_queue, str(WorkerIdentity(context.name, version(), list(remotes)))
        )
        await server.workers()
        async with server.asking() as client:
            worker = Worker(
                client,
                task_queue=task_queue,
                workflows=[StoryWorkflow],
                activities=[_Activities(context, remotes).build_story],
                max_concurrent_activities=jobs,
                max_cached_workflows=0,  # or a dead worker would hold up the workflows that it had cached
                max_heartbeat_throttle_interval=timedelta(seconds=0.1),
                disable_eager_activity_execution=True,
            )
        # An agent outlives a worker that is killed, and would go on spending beside its successor.
        guard = [sys.executable, "-P", "-m", "boss.epic.cluster.reaper", str(os.getpid()), own]
        process.start_detached(guard, cwd=context.state, log=context.state / "reaper.log", env=os.environ)
        served = ", ".join(map(str, remotes.values()))
        context.say(f"Worker {context.name}, Boss {version()}, serves {served} from {server}")
        watching = asyncio.create_task(_watch(context, server))
        try:
            async with worker:
                await stop.wait()
        except RuntimeError as error:
            raise SetupError(f"Temporal stopped this worker: {error.__cause__ or error}") from error
        finally:
            watching.cancel()


async def _watch(context: WorkerContext, server: TemporalServer) -> None:
    was_there = True
    while True:
        await asyncio.sleep(_LOOK_S)
        try:
            await server.workers()
        except Unreachable as error:
            if was_there:
                context.say(f"{error.message}\nThis worker keeps trying.")
            was_there = False
        else:
            if not was_there:
                context.say("The Temporal server answers again")
            was_there = True


async def _clear_up(context: WorkerContext) -> None:
    """What a killed worker left. Its stories went on elsewhere, from their last saved step."""
    clone = context.clone
    await asyncio.to_thread(process_marks.kill_marked, digest(str(context.state)))
    await leftovers.clear(clone)
    for top in worktrees.outer_folder(clone.root).parent.glob(f"*/{context.prefix}*"):
        await worktrees.delete(clone, top)
    for folder in context.state.glob(f"{context.prefix}*"):
        shutil.rmtree(folder)
    for ref in (
        await clone.text("for-each-ref", "--format=%(refname)", f"{FETCHED}{context.prefix}*")
    ).split():
        await clone.raw("update-ref", "-d", ref)


class _Activities:
    def __init__(self, context: WorkerContext, remotes: dict[str, SharedRemote]) -> None:
        self._context, self._remotes = context, remotes
        self._refused: set[str] = set()

    @activity.defn(name=ACTIVITY)
    async def build_story(self, given: dict[str, Any]) -> str:
        ticket, info, say = self._accepted(given), activity.info(), self._context.say
        heard = msgspec.convert(info.heartbeat_details[0], Heartbeat).calls if info.heartbeat_details else []
        attempt = Attempt(self._context, self._remotes[ticket.remote], ticket, info.attempt, heard)
        beating = asyncio.create_task(_beat(attempt, ticket))
        try:
            commit = await attempt.carry_out()
        except asyncio.CancelledError:
            say(f"{ticket.name}: stopped here")
            if (cause := activity.cancellation_details()) and cause.cancel_requested:
                raise
            raise _failure("The worker has left the story.", REFUSED) from None
        except Superseded:
            say(f"{ticket.name}: stopped here, since it has been handed on")
            raise _failure("The story has been handed on.", REFUSED) from None
        except Exception as error:
            why = mask(error.message if isinstance(error, BossError) else repr(error))[:1000]
            say(f"{ticket.name}: given back. {why}")
            raise _failure(f"Worker {self._context.name} gave the story back. {why}", UNABLE) from None
        finally:
            beating.cancel()
        say(f"{ticket.name}: handed in")
        return commit

    def _accepted(self, given: dict[str, Any]) -> Ticket:
        if given.get("remote") not in self._remotes:
            reason = "it is for a remote that this worker was not started with"
        elif given.get("version") != version():
            reason = f"it is from Boss {given.get('version')}, and this is Boss {version()}"
        else:
            return msgspec.convert(given, Ticket)
        if (news := f"{given.get('name')}: refused, since {reason}") not in self._refused:
            self._refused.add(news)
            self._context.say(news)
        raise _failure(news, REFUSED)


async def _beat(attempt: Attempt, ticket: Ticket) -> None:
    while True:
        activity.heartbeat(msgspec.to_builtins(attempt.heartbeat()))
        await asyncio.sleep(ticket.beat_s)


def _failure(message: str, kind: str) -> ApplicationError:
    """Benign, so that the SDK does not print a traceback for it."""
    return ApplicationError(message, type=kind, category=ApplicationErrorCategory.BENIGN)
