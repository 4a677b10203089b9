"""Keeping the stage machine, and the plugins that follow it, in step with a run."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import msgspec

from boss.errors import Blocked, BossError, Failed, Paused
from boss.gates.results import GateReport
from boss.pipeline.feature import FeatureRun
from boss.plugins import hooks, registry
from boss.plugins.manifest import Hook
from boss.state import checkpoints, execution, stages
from boss.state.checkpoints import Outline, Question
from boss.state.execution import GateEntry
from boss.state.stages import PLAN_REVIEW, Stage, StageStatus

_TRANSITIONS_TO_RUNNING: dict[StageStatus, tuple[StageStatus, ...]] = {
    "pending": ("running",),
    "running": (),
    "failed": ("retrying", "running"),
    "retrying": ("running",),
    "completed": ("running",),
}


@dataclass
class StageAttempt:
    """One go at a stage. Setting `failure` fails the stage without stopping the run."""

    failure: str = ""


async def reset(feature: FeatureRun) -> None:
    """Put the stages that this run will do back to pending, and record its parameters."""
    request, config = feature.request, feature.run.config.pipeline
    with execution.editing(feature.run.journal) as state:
        state.parameters = {
            "skipUI": feature.pack.config.skip_ui,
            "skipDeploy": feature.pack.config.skip_deploy,
            "quick": request.quick,
            "hitlLevel": request.hitl_level,
            "roles": "core" if feature.pack.config.role_preset == "core" else request.roles,
            "pack": request.pack,
        }
        state.quality_gates = {}
        for number, name in stages.NAMES.items():
            if number >= request.continue_from:
                retries = config.review_rounds if number <= PLAN_REVIEW else config.repair_rounds
                state.stages[number] = Stage(name, max_retries=retries)
            elif state.stages[number].status != "completed":
                state.stages[number].status = "skipped"
    registry.register(feature.run.journal, feature.run.pinned_policy_dir)


def skip(feature: FeatureRun, number: int) -> None:
    with execution.editing(feature.run.journal) as state:
        if state.stages[number].status == "pending":
            stages.move(state.stages[number], "skipped")


@contextlib.asynccontextmanager
async def running_stage(feature: FeatureRun, number: int) -> AsyncIterator[StageAttempt]:
    """Run the block as a stage. One that had ended before a resume is not moved again."""
    run, step = feature.run, f"stage-{number}"
    attempt = StageAttempt()
    if run.has_done(step):
        yield attempt
        return
    _set_status(feature, number, "running")
    try:
        await run_plugin_hooks(feature, "pre-stage", number)
        yield attempt
        await run_plugin_hooks(feature, "post-stage", number)
    except BossError as error:
        if not isinstance(error, Paused):
            _set_status(feature, number, "failed", error.message, blocked=isinstance(error, Blocked))
        raise
    with run.journal.transaction():
        _set_status(feature, number, "failed" if attempt.failure else "completed", attempt.failure or None)
        run.mark_done(step)


def fail(feature: FeatureRun, number: int, reason: str) -> None:
    """Fail a stage that had completed, because a gate that follows it did."""
    _set_status(feature, number, "running")
    _set_status(feature, number, "failed", reason)


def _set_status(
    feature: FeatureRun, number: int, status: StageStatus, reason: str | None = None, *, blocked: bool = False
) -> None:
    with execution.editing(feature.run.journal) as state:
        entry = state.stages[number]
        if entry.status == "skipped":  # a rejection may send work back to a stage that the run began after
            entry.status = "pending"
        for step in _TRANSITIONS_TO_RUNNING[entry.status] if status == "running" else (status,):
            stages.move(entry, step, reason)
    shown = "blocked" if blocked else status
    feature.run.journal.log("stage", str(number), f"Stage {number}, {entry.name}: {shown}")


async def run_plugin_hooks(feature: FeatureRun, hook: Hook, number: int) -> None:
    run = feature.run

    async def run_scripts() -> None:
        root, policy = run.destination_git.root, run.pinned_policy_dir
        if await hooks.fire(
            hook, root=root, policy_root=policy, feature=feature.name, stage=number, journal=run.journal
        ):
            await feature.commit_external_edits("a plugin's")

    await run.once(f"{hook}-{number}", run_scripts)


def record_gates(feature: FeatureRun, number: int, report: GateReport) -> None:
    with execution.editing(feature.run.journal) as state:
        for gate in report.gates:
            entry = GateEntry(gate.passed, msgspec.to_builtins(gate.checks), stages.now())
            state.quality_gates[gate.name] = entry
            state.stages[number].gate_results[gate.name] = {
                "passed": gate.passed,
                "executedAt": entry.executed_at,
            }


async def ask_for_approval(
    feature: FeatureRun,
    name: str,
    title: str,
    artifacts: list[str],
    *,
    questions: Sequence[Question] = (),
    outline: Outline | None = None,
) -> tuple[str, list[Question]]:
    """Wait for a person, and commit their edits. Returns their comment if they send it back, and answers."""
    documents = feature.existing_paths(artifacts)
    checkpoint = await feature.run.wait_for_approval(
        name, title, documents, questions=questions, outline=outline
    )

    async def record_decision() -> None:
        await feature.commit_external_edits()
        with execution.editing(feature.run.journal) as state:
            state.human_interventions.append(_intervention(checkpoint))

    await feature.run.once(f"{name}/decided", record_decision)
    comment = checkpoint.comment or "It was sent back with no comment."
    return comment if checkpoint.decision == "sent-back" else "", checkpoint.questions


def halt_at_limit(feature: FeatureRun, reason: str) -> str:
    """Halt at a limit. Returns the comment with which a person resumes."""
    fix = f'`{feature.resume_command}` allows one more round; add `--send-back "ADVICE"` to guide it.'
    return feature.run.raise_until_resumed("limit", Failed(reason, fix))


def _intervention(checkpoint: checkpoints.Checkpoint) -> dict[str, object]:
    return {
        "checkpoint": checkpoint.id,
        "decision": checkpoint.decision,
        "comment": checkpoint.comment,
        "timestamp": stages.now(),
    }
