"""Why a remote story is not moving, and how long the run waits for it."""

import shlex
import time

from boss.epic import progress
from boss.epic.cluster.messages import Ticket, Unreachable, WorkerIdentity
from boss.epic.cluster.server import TemporalServer, WorkflowStatus
from boss.errors import Paused
from boss.runs.run import Run

_QUIET_S = 3  # a hand-over takes a moment even when all is well
_RETRIED_WITHIN_S = 15
_MAX_NAMED = 5


def missing_worker(
    workers: list[WorkerIdentity], ticket: Ticket, server: TemporalServer
) -> Unreachable | None:
    """None if one of `workers` may build the story."""
    serving = [worker for worker in workers if ticket.remote in worker.remotes]
    if not workers:
        command = f"boss worker --temporal {shlex.quote(server.address)} --remote REMOTE"
        return Unreachable(f"No worker answers on {server}.", f"Start one in a clone with `{command}`.")
    if not serving:
        return Unreachable(
            f"No worker on {server} serves this run's remote; there are {_some([w.name for w in workers])}.",
            "Start a worker with the same repository as its --remote.",
        )
    if all(worker.version != ticket.version for worker in serving):
        theirs = _some([f"{worker.name} has {worker.version}" for worker in serving])
        return Unreachable(
            f"This is Boss {ticket.version}, and no worker has that version: {theirs}.",
            "Install the same Boss on every machine, and restart the workers.",
        )
    return None


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(sorted(names)[:_MAX_NAMED]) + more


class WaitTimer:
    """Pauses the run after `cluster.wait_s` of trouble. Workers that are only busy are no trouble."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._still_since: float | None = None
        self._troubled_since: float | None = None
        self._attempt, self._attempt_since = 0, 0.0
        self._said = ""

    def moving(self) -> None:
        if self._said:
            progress.set_status(self._run.journal, self._run.story, "running")
        self._still_since, self._troubled_since, self._said = None, None, ""

    def waiting(self, status: WorkflowStatus) -> None:
        """A fault counts while it recurs. Once the story is left in the queue, its worker has other work."""
        is_taken, now = status.state == "claiming", time.monotonic()
        if status.attempt != self._attempt:
            self._attempt, self._attempt_since = status.attempt, now
        if status.fault and (is_taken or now - self._attempt_since < _RETRIED_WITHIN_S):
            self.troubled(Unreachable(status.fault, "Put that right on the worker, or stop it."))
        else:
            self._troubled_since = None
            self._say(
                "waits for a free worker" if not is_taken else self._said or "waits for a worker to fetch it"
            )

    def troubled(self, trouble: Unreachable) -> None:
        """Raises Paused when it has gone on for too long."""
        wait_s, now = self._run.config.cluster.wait_s, time.monotonic()
        self._troubled_since = self._troubled_since or now
        if now - self._troubled_since >= wait_s:
            resume = f"boss resume {shlex.quote(self._run.record.resume_name)}"
            raise Paused(trouble.message, f"{trouble.fix} Then run `{resume}`.".strip())
        self._say(f"waits up to {wait_s:g} s. {trouble.message}")

    def _say(self, text: str) -> None:
        self._still_since = self._still_since or time.monotonic()
        if text != self._said and time.monotonic() - self._still_since >= _QUIET_S:
            self._said = text
            self._run.log("story", text)
            progress.set_status(self._run.journal, self._run.story, "running", text)
