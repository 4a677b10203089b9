"""Calling an agent, the same way for every backend: journal, budgets, guards, and repair of bad answers."""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from boss.agents import choice, retries, transcript
from boss.agents.allowance import Allowance
from boss.agents.answers import A as A
from boss.agents.answers import converted
from boss.agents.backend import AgentSettings, Call
from boss.agents.budgets import UsageLedger
from boss.agents.guards import Guard, Guards
from boss.agents.monitor import CallMonitor
from boss.agents.recording import Recorder
from boss.agents.tasks import Declined, NoValidAnswer, Reply, Task
from boss.config.load import Config
from boss.documents.templates import render
from boss.errors import Paused
from boss.state.journal import Journal, Key
from boss.state.records import CALLS, RUN, CallRecord
from boss.system.git import Git
from boss.system.secrets import mask

Validator = Callable[[A], Sequence[str]]
"""What is wrong with an answer that fits its schema. It must depend on the answer alone."""

REPLIES = Key("reply/", Reply)
_HEADLESS = {"BOSS_AGENT": "1"}
_MAX_QUOTED = 100_000
_MAX_CHARACTERS = 300


class Caller:
    def __init__(self, agent: str, config: Config, journal: Journal, record_to: Path | None = None) -> None:
        self.agent = agent
        self.config = config
        self.journal = journal
        self._recorder = Recorder(record_to, journal) if record_to else None
        self.guards = Guards(journal)
        self._replaced_agents: set[str] = set()
        run = journal.get(RUN)
        calls = journal.under(CALLS)
        self.ledger = UsageLedger(
            config.budget, (c for c in calls if not run or c.started_at >= run.started_at)
        )
        self.allowance = Allowance(journal, self.ledger, config.budget.run)

    async def ask(
        self,
        task: Task,
        shape: type[A],
        *,
        git: Git,
        project: Git | None = None,
        protected: Sequence[str] = (),
        validate: Validator[A] | None = None,
        continue_task: str = "",
        env: Mapping[str, str] | None = None,
    ) -> A:
        """A validated answer. A task that the journal holds an answer to is not paid for again.

        `continue_task` is the id of an earlier task whose conversation goes on, where the backend allows.
        `git` is the worktree of `project`, and changes to paths that match `protected` are discarded.
        """
        attempt, problems = task, list[str]()
        for repair in range(1, self.config.agent.repairs + 2):
            guard = self.guards.around(attempt, git, project or git, protected)
            answer = (await self._reply(attempt, git, guard, continue_task, env or {})).answer
            if isinstance(answer, dict) and answer.get("blocked"):
                raise Declined(str(answer["blocked"]))
            try:
                value = converted(answer, shape)
                problems = list(validate(value)) if validate else []
            except msgspec.ValidationError as error:
                problems = [str(error)]
            if not problems:
                return value
            continue_task = attempt.id
            attempt = replace(task, id=f"{task.id}~{repair}", prompt=_repair_prompt(task, answer, problems))
        why = "; ".join(problems) + _last_words(answer)
        raise NoValidAnswer(f"The {task.role} role gave no usable answer to {task.id}: {why}")

    async def _reply(
        self, task: Task, git: Git, guard: Guard, continue_task: str, env: Mapping[str, str]
    ) -> Reply:
        """The journal's reply, or else a new one.

        A reply is stored before the guard undoes forbidden changes, and is marked answered only after that.
        So a run that is killed in between repeats the guard, and not the call.
        """
        reply = self.journal.get(REPLIES + task.id)
        known = self.journal.get(CALLS + task.id)
        if reply and known and known.status == "answered":
            return reply
        settings = choice.settings_for(task.role, self.agent, self.config.agent)
        monitor = CallMonitor(known or _new_record(task, settings), self.journal, self.ledger)
        if not reply:
            monitor.check_budgets()
        async with contextlib.nullcontext() if reply else self.allowance.reserve(monitor.record):
            if self._recorder:
                self._recorder.prepare(task)
            try:
                async with guard as tree:
                    if self._recorder:
                        self._recorder.begin(task, tree)
                    reply = reply or await self._call_agent(task, settings, monitor, git, continue_task, env)
                if self._recorder:
                    await self._recorder.save(task, reply, settings, git)
            except BaseException as error:
                stopped = isinstance(error, asyncio.CancelledError | Paused)
                monitor.save(status="stopped" if stopped else "failed", ended_at=time.time())
                raise
            monitor.save(status="answered", ended_at=time.time())
        return reply

    async def _call_agent(
        self,
        task: Task,
        settings: AgentSettings,
        monitor: CallMonitor,
        git: Git,
        continue_task: str,
        env: Mapping[str, str],
    ) -> Reply:
        with self.journal.transaction():
            monitor.save(status="running", ended_at=None)
            self.journal.log("call", task.id, f"{task.role} started {task.kind}")
        earlier = self.journal.get(REPLIES + continue_task)
        conversation = earlier.conversation if earlier and _can_continue(earlier, settings, task) else ""
        variables = env if settings.agent == "host" else {**env, **_HEADLESS}
        with transcript.opened(self.journal.folder / monitor.record.transcript) as log:
            log.write(task.prompt)
            call = Call(task, settings, self.config.agent, git, self.journal, variables, log, conversation)
            call.isolation = self.config.gates.isolation
            reply = await retries.until_answered(call, monitor, self._replaced_agents)
            self.journal.put(REPLIES + task.id, reply)
        for unit in self.ledger.unreported_units(monitor.record):
            call.warn_once(f"{reply.agent} reports no {unit}, so that budget does not count its calls.")
        return reply


def _can_continue(earlier: Reply, settings: AgentSettings, task: Task) -> bool:
    """Only these two can continue in another folder: Codex, for one, would run commands in the first."""
    can_move = settings.agent == "claude" or settings.agent.startswith("api:")
    return earlier.agent == settings.agent and (can_move or earlier.cwd == task.cwd)


def _new_record(task: Task, settings: AgentSettings) -> CallRecord:
    size, log = len(task.prompt.encode()), transcript.name(task.id)
    return CallRecord(
        task.id, task.kind, task.role, settings.agent, time.time(), size, task.story, transcript=log
    )


def _repair_prompt(task: Task, answer: Any, problems: list[str]) -> str:
    quoted = json.dumps(answer, ensure_ascii=False)[:_MAX_QUOTED]
    return render("boss.agents", "prompts/repair.md", task=task, answer=quoted, problems=problems)


def _last_words(answer: Any) -> str:
    """Prose in place of an answer is often the only sign of what went wrong."""
    words = " ".join(mask(answer).split()) if isinstance(answer, str) else ""
    return f" It ended with: {words[-_MAX_CHARACTERS:]!r}" if words else ""
