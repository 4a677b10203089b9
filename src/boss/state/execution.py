"""A feature's stages, gates and metrics. The journal holds them, and `execution.json` is their export."""

import contextlib
from collections.abc import Iterator
from typing import Any

import msgspec

from boss.state import stages
from boss.state.journal import Journal, Key
from boss.state.stages import Stage
from boss.system.files import write_atomic

FILE_NAME = "execution.json"
UNEXPORTED = "execution-unexported"
"""Marks a state that a query read from a tracked execution.json, which is still the one that counts."""


class GateEntry(msgspec.Struct, rename="camel"):
    passed: bool
    checks: list[Any]
    executed_at: str
    status: str = "completed"


class Metrics(msgspec.Struct, rename="camel"):
    total_duration: float = 0
    stage_timings: dict[str, float] = {}
    gate_pass_rate: float | None = None
    retry_total: int = 0


class Execution(msgspec.Struct, rename="camel", kw_only=True):
    schema_version: str = "0.1.0"
    feature: str
    created_at: str
    updated_at: str
    status: str = "initialized"
    parameters: dict[str, Any] = {}
    stages: dict[int, Stage]
    quality_gates: dict[str, GateEntry] = {}
    metrics: Metrics = msgspec.field(default_factory=Metrics)
    plugins: list[Any] = []
    human_interventions: list[Any] = []


_KEY = Key("execution", Execution)


def is_recorded(journal: Journal) -> bool:
    return journal.has(_KEY) and not journal.has(UNEXPORTED)


def exported(execution: Execution) -> bytes:
    return msgspec.json.format(msgspec.json.encode(execution)) + b"\n"


def read(journal: Journal) -> Execution:
    return journal.get(_KEY) or Execution(
        feature=journal.folder.parent.name,
        created_at=stages.now(),
        updated_at=stages.now(),
        stages={number: Stage(name) for number, name in stages.NAMES.items()},
    )


@contextlib.contextmanager
def editing(journal: Journal, *, export: bool = True) -> Iterator[Execution]:
    """Change the execution under the journal's write lock; its status and metrics are then derived."""
    with journal.transaction():
        execution = read(journal)
        yield execution
        execution.updated_at = stages.now()
        execution.status = stages.overall_status(list(execution.stages.values()))
        execution.metrics = _metrics(execution)
        journal.put(_KEY, execution)
        if export:
            journal.delete(UNEXPORTED)
            write_atomic(journal.folder / FILE_NAME, exported(execution))
        else:
            journal.mark(UNEXPORTED)


def forget(journal: Journal) -> None:
    journal.delete(_KEY)


def _metrics(execution: Execution) -> Metrics:
    timings = {str(number): stage.seconds for number, stage in execution.stages.items() if stage.start_time}
    passed = [gate.passed for gate in execution.quality_gates.values()]
    return Metrics(
        total_duration=round(sum(timings.values()), 3),
        stage_timings=timings,
        gate_pass_rate=round(100 * sum(passed) / len(passed), 1) if passed else None,
        retry_total=sum(stage.retry_count for stage in execution.stages.values()),
    )
