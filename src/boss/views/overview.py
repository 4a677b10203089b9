"""How a run stands: the one model behind the terminal, the report and the dashboard.

It reads the journal's records, its warnings and its last event, so a long history does not slow it down.
"""

import contextlib
import time
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from boss.deploy import apps
from boss.gates.results import GateReport
from boss.runs import locate
from boss.runs.lifecycle import read_record
from boss.state import budget, checkpoints, claims, execution
from boss.state.budget import Budget
from boss.state.checkpoints import Checkpoint
from boss.state.journal import Journal
from boss.state.places import Kind, Place
from boss.state.records import (
    CALLS,
    STORIES,
    CallRecord,
    CriterionRecord,
    Outcome,
    RunRecord,
    StoryRecord,
    agent_label,
)
from boss.state.stages import Stage
from boss.views.spend import Spend, total

_NOT_RUN = (
    "Boss has not run this feature here. Its stages were set by hand or read from its files, unchecked."
)


class StageShown(msgspec.Struct, frozen=True):
    name: str
    status: str
    seconds: float


W = TypeVar("W", StageShown, StoryRecord)


class Delivered(msgspec.Struct, frozen=True):
    """What views show of a delivery."""

    target: str
    url: str | None = None
    status_code: int | None = None
    packages: list[str] = []


class Overview(msgspec.Struct, frozen=True, kw_only=True):
    kind: Kind
    name: str
    title: str
    target: str
    status: str
    reason: str = ""
    fix: str = ""
    url: str | None = None
    spec_file: str = ""
    commits: list[str] = []
    """Like `spec_file`, a single build's."""
    agent: str = ""
    started_at: float | None = None
    seconds: float | None = None
    stages: list[StageShown] = []
    stories: list[StoryRecord] = []
    calls: list[CallRecord] = []
    spend: Spend = Spend()
    budget: Budget | None = None
    gates: GateReport | None = None
    criteria: list[CriterionRecord] = []
    delivery: Delivered | None = None
    app_has_stopped: bool = False
    checkpoints: list[Checkpoint] = []
    """Those that wait for a decision."""
    warnings: list[str] = []
    claims: list[str] = []
    """Gate results that someone recorded by hand, or that an imported folder held."""

    @property
    def replayed(self) -> bool:
        return self.agent == "replay"

    @property
    def can_resume(self) -> bool:
        return self.started_at is not None and self.status not in ("running", "completed")

    @property
    def folder(self) -> str:
        """Where a feature or an epic has its documents, relative to the project root."""
        return f".boss/{self.name}" if self.kind == "feature" else self.target

    @property
    def calls_in_flight(self) -> list[CallRecord]:
        return [call for call in self.calls if call.status == "running"]


def read(place: Place, outcome: Outcome | None = None) -> Overview:
    """`outcome` stands in for the recorded one, for a run that is about to record it."""
    record = read_record(place)
    outcome = outcome or (record.outcome if record else None)
    with contextlib.closing(place.journal()) as journal:
        state = execution.read(journal) if place.kind == "feature" else None
        stages = list(state.stages.values()) if state else []
        delivery = journal.get("delivery", Delivered)
        overview = Overview(
            kind=place.kind,
            name=place.name,
            title=place.name,
            target=place.name,
            status=state.status if state else "initialized",
            stages=[_shown(stage, outcome) for stage in stages],
            claims=_claims(stages),
            stories=[_current(place, story) for story in journal.under(STORIES, StoryRecord)],
            gates=journal.get("gates", GateReport),
            criteria=journal.get("criteria", list[CriterionRecord]) or [],
            delivery=delivery,
            app_has_stopped=bool(delivery and delivery.target == "local" and not apps.status(place).running),
            warnings=list(dict.fromkeys(event.text for event in journal.events(kind="warning"))),
        )
        if record and outcome:
            return _with_run(overview, journal, record, outcome)
    return overview if overview.status == "initialized" else replace(overview, reason=_NOT_RUN)


def read_all(root: Path) -> list[Overview]:
    """Every run in the project, the latest first."""
    return [read(place) for place in locate.latest_first(root)]


def _with_run(overview: Overview, journal: Journal, record: RunRecord, outcome: Outcome) -> Overview:
    running = outcome.status == "running"
    now = time.time() if running else record.ended_at or _last_sign_of_life(journal, record)
    calls = [_settled(call, running) for call in journal.under(CALLS, CallRecord)]
    scope = f"attempt-{record.attempt}/" if record.attempt > 1 else ""
    return replace(
        overview,
        title=record.title,
        target=record.target,
        status=outcome.status,
        reason=outcome.reason,
        fix=outcome.fix,
        url=outcome.url,
        spec_file=outcome.details.get("spec_file") or "",
        commits=outcome.details.get("commits") or [],
        agent=agent_label(record.agent),
        started_at=record.started_at,
        seconds=round(now - record.started_at, 3),
        stages=[_halted(stage, outcome) for stage in overview.stages],
        stories=[_halted(story, outcome) for story in overview.stories],
        calls=calls,
        spend=total(calls),
        budget=budget.read(journal),
        checkpoints=[point for point in checkpoints.waiting(journal) if point.id.startswith(scope)],
    )


def _shown(stage: Stage, outcome: Outcome | None) -> StageShown:
    """The stage machine has no `blocked`, so the stage in which a run blocked is recorded as failed."""
    blocked = outcome and outcome.status == "blocked" and stage.failure_reason == outcome.reason
    return StageShown(stage.name, "blocked" if blocked else stage.status, stage.seconds)


def _claims(stages: list[Stage]) -> list[str]:
    return [
        f"{claims.describe(gate, result)} ({stage.name})"
        for stage in stages
        for gate, result in stage.gate_results.items()
        if result.get("source") == claims.SOURCE
    ]


def _current(place: Place, story: StoryRecord) -> StoryRecord:
    """An answer sets a blocked story's spec aside; the journal learns of that only when the run resumes."""
    answered = story.status == "blocked" and story.spec_file and not (place.root / story.spec_file).exists()
    return replace(story, status="pending", needs="") if answered else story


def _halted(work: W, outcome: Outcome) -> W:
    """Nothing is shown as running in a run that is not."""
    if outcome.status == "running" or work.status not in ("running", "landing"):
        return work
    return replace(work, status="paused" if outcome.status == "paused" else "interrupted")


def _last_sign_of_life(journal: Journal, record: RunRecord) -> float:
    return max([record.started_at, *(event.at for event in journal.events(after=journal.last_seq() - 1))])


def _settled(call: CallRecord, run_is_going: bool) -> CallRecord:
    cut_short = call.status == "running" and not run_is_going
    return replace(call, agent=agent_label(call.agent), status="failed" if cut_short else call.status)
