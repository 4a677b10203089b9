"""`host`: the coding agent that the user is talking to. A task waits in the journal until `boss submit`."""

import asyncio
import json
import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from boss.agents.answers import without_secrets
from boss.agents.backend import Call
from boss.agents.tasks import Task, file_stem
from boss.documents.templates import render
from boss.state.journal import Journal, Key
from boss.state.records import RUN
from boss.system.files import write_atomic

_ANSWERS = Key("host/answer/", dict[str, Any])
_POLL_S = 0.1


class _Posted(msgspec.Struct, frozen=True):
    task: Task
    at: float
    awaited: bool = True
    """False once the run stops waiting. An answer is still taken, for when the run resumes."""


_POSTED = Key("host/task/", _Posted)


def waiting(journal: Journal) -> list[Task]:
    return [posted.task for posted in _unanswered(journal) if posted.awaited]


def takes_answer(journal: Journal, task_id: str) -> bool:
    return any(posted.task.id == task_id for posted in _unanswered(journal))


def has_answer(journal: Journal, task_id: str) -> bool:
    return journal.has(_ANSWERS + task_id)


def submit(journal: Journal, task_id: str, answer: dict[str, Any]) -> None:
    with journal.transaction():
        if not has_answer(journal, task_id):
            journal.put(_ANSWERS + task_id, without_secrets(answer))
        journal.delete(_POSTED + task_id)


def prompt_file(journal: Journal, task_id: str) -> Path:
    return journal.folder / "host" / f"{file_stem(task_id)}.md"


def answer_file(journal: Journal, task_id: str) -> Path:
    return prompt_file(journal, task_id).with_suffix(".answer.json")


def _unanswered(journal: Journal) -> list[_Posted]:
    record = journal.get(RUN)
    return [posted for posted in journal.under(_POSTED) if not record or posted.at >= record.started_at]


class HostAgent:
    async def perform(self, call: Call) -> Any:
        journal, task = call.journal, call.task
        posted = _Posted(task, time.time())
        write_atomic(prompt_file(journal, task.id), _full_prompt(call))
        _post(journal, posted)
        try:
            while not has_answer(journal, task.id):
                await asyncio.sleep(_POLL_S)
        finally:
            _post(journal, replace(posted, awaited=False))
        answer = journal.get(_ANSWERS + task.id)
        call.transcript.write(json.dumps(answer, ensure_ascii=False))
        return answer


def _post(journal: Journal, posted: _Posted) -> None:
    with journal.transaction():
        if not has_answer(journal, posted.task.id):
            journal.put(_POSTED + posted.task.id, posted)


def _full_prompt(call: Call) -> str:
    return render(
        "boss.agents",
        "prompts/host.md",
        task=call.task,
        env=call.env,
        schema=json.dumps(call.task.answer_schema, ensure_ascii=False),
        answer_file=answer_file(call.journal, call.task.id),
    )
