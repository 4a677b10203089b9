"""The runs that wait for the host agent, as `boss next` and `boss submit` see them."""

import contextlib
import shlex
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from boss.agents import host
from boss.agents.tasks import Task
from boss.errors import SetupError
from boss.runs import lifecycle
from boss.state.records import RunRecord
from boss.state.run_dirs import RunDirectory, all_run_dirs

_POLL_S = 0.25


@dataclass(frozen=True)
class ReadyTask:
    name: str
    """The task's id, after its run's name if another run has a task with the same id."""
    task: Task
    prompt_file: Path
    answer_file: Path


def host_runs(root: Path) -> list[tuple[RunDirectory, RunRecord]]:
    """The oldest first."""
    records = [(run_dir, lifecycle.read_record(run_dir)) for run_dir in all_run_dirs(root)]
    runs = [(run_dir, record) for run_dir, record in records if record and record.agent == "host"]
    if not runs:
        raise SetupError("No run in this project uses the host agent.", "Start one with `--agent host`.")
    return sorted(runs, key=lambda run: run[1].started_at)


def wait(root: Path, seconds: float) -> tuple[list[ReadyTask], RunDirectory, RunRecord]:
    """The ready tasks, and the run that is going on or else the last to stop.

    Tasks that start together are posted one by one, so the list must be the same twice in a row.
    """
    deadline, seen = time.monotonic() + seconds, list[ReadyTask]()
    while True:
        runs = host_runs(root)
        live = [(run_dir, record) for run_dir, record in runs if record.outcome.status == "running"]
        if not live:
            return [], *max(runs, key=lambda run: run[1].ended_at or run[1].started_at)
        ready = _ready([run_dir for run_dir, _ in live])
        if (ready and ready == seen) or time.monotonic() >= deadline:
            return ready, *live[-1]
        seen = ready
        time.sleep(_POLL_S)


def _ready(run_dirs: list[RunDirectory]) -> list[ReadyTask]:
    found = []
    for run_dir in run_dirs:
        with contextlib.closing(run_dir.journal()) as journal:
            found += [
                (run_dir, task, host.prompt_file(journal, task.id), host.answer_file(journal, task.id))
                for task in host.waiting(journal)
            ]
    uses = Counter(task.id for _, task, *_ in found)
    return [
        ReadyTask(task.id if uses[task.id] == 1 else f"{run_dir.name}:{task.id}", task, prompt, answer)
        for run_dir, task, prompt, answer in found
    ]


def find_task(root: Path, name: str) -> tuple[RunDirectory, str]:
    """The run that takes an answer to `name`, and the task's id in it. A run that is going on comes first."""
    matches, answered = [], False
    for run_dir, _ in host_runs(root):
        task_id = name.removeprefix(f"{run_dir.name}:")
        with contextlib.closing(run_dir.journal()) as journal:
            answered = answered or host.has_answer(journal, task_id)
            if host.takes_answer(journal, task_id):
                matches.append((run_dir, task_id))
    matches = [match for match in matches if match[0].running_process() is not None] or matches
    if len(matches) > 1:
        names = " or ".join(shlex.quote(f"{run_dir.name}:{task_id}") for run_dir, task_id in matches)
        raise SetupError(f"Several runs wait for {name}.", f"Submit it as {names}.")
    if not matches:
        reason = f"{name} already has an answer." if answered else f"No task {name} is waiting."
        raise SetupError(reason, "`boss next` lists the tasks that are.")
    return matches[0]
