"""How the work in a folder ended, and what it took."""

import contextlib
from pathlib import Path

import msgspec

from boss.runs import lifecycle
from boss.state.records import CALLS
from boss.state.run_dirs import all_run_dirs


class Effort(msgspec.Struct, frozen=True):
    status: str
    agent_calls: int = 0
    prompt_bytes: int = 0
    wall_seconds: float | None = None
    """None for work that has not ended."""


def measure(root: Path) -> Effort:
    run_dirs = all_run_dirs(root)
    records = [record for run_dir in run_dirs if (record := lifecycle.read_record(run_dir))]
    if not records:
        return Effort("not started")
    calls = []
    for run_dir in run_dirs:
        with contextlib.closing(run_dir.journal()) as journal:
            calls += journal.under(CALLS)
    last = max(records, key=lambda record: record.started_at)
    began = min(each.started_at for each in [*records, *calls])
    seconds = round(last.ended_at - began, 1) if last.ended_at else None
    return Effort(last.outcome.status, len(calls), sum(call.prompt_bytes for call in calls), seconds)
