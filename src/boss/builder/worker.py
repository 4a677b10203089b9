"""One story or intent: route, plan, implement, review, commit."""

from collections.abc import Awaitable, Callable

import msgspec

from boss.builder import (
    baselines,
    customization,
    finishing,
    implementing,
    lenses,
    planning,
    reviewing,
    targets,
    verifying,
)
from boss.builder.assignment import Assignment, BuildResult
from boss.builder.finishing import Stop
from boss.builder.folders import load_folders
from boss.builder.halts import Condition, Halt
from boss.builder.job import Job
from boss.builder.record import Record
from boss.builder.targets import Target
from boss.builder.workflow import load_workflow
from boss.documents import specs
from boss.runs.run import Run
from boss.system import snapshots

Preflight = Callable[[Job], Awaitable[None]]


class _Ending(msgspec.Struct, frozen=True):
    result: BuildResult | None = None
    stop: Stop | None = None


def new_job(run: Run, target: Target, assignment: Assignment) -> Job:
    workflow = load_workflow(run.policy_root, run.config.build, assignment)
    folders = load_folders(run.policy_root, run.directory.root)
    return Job(
        run, target, assignment, workflow, folders, Record(run.root / target.spec_file, target.text or "")
    )


async def build_story(run: Run, folder: str, story_id: str, assignment: Assignment) -> BuildResult:
    """Build one entry of a folder's stories.yaml. A halt is returned, and leaves a clean tree."""

    async def find() -> Target:
        return targets.story_target(run.root, folder, story_id)

    async def perform() -> BuildResult:
        job = new_job(run, await run.step("target", Target, find), assignment)
        result = await build(job)
        await customization.on_complete(job, result)
        return result

    return await run.step("built", BuildResult, perform)


async def build(job: Job, preflight: Preflight | None = None) -> BuildResult:
    """`preflight` marks a build that a person started, and may halt it."""
    ending = await job.run.step("ended", _Ending, lambda: _attempt(job, preflight))
    if ending.stop:
        return await finishing.blocked(job.within("blocked"), ending.stop)
    assert ending.result
    return ending.result


async def _attempt(job: Job, preflight: Preflight | None) -> _Ending:
    run, progress = job.run, job.progress
    try:
        status = _entry_status(job)
        if preflight:
            await run.once("preflight", lambda: preflight(job))
        await customization.activate(job)
        progress.found = await run.step("found", str, lambda: snapshots.take(run.git))
        progress.verified_tree = progress.found  # a mend that refutes every finding has nothing to check
        return _Ending(await _carry_on(job, status))
    except Halt as halt:
        # Work that only a hook stands in the way of goes to the person, who can mend and commit it.
        stays = preflight is not None and halt.condition is Condition.LEFT_DIRTY
        return _Ending(
            stop=Stop(halt.condition, halt.detail, job.record.text, "" if stays else progress.found)
        )


async def _carry_on(job: Job, status: str) -> BuildResult:
    if status == "draft":
        await planning.plan(job)
    if job.assignment.halt_after_planning and status in ("draft", "ready-for-dev"):
        return await finishing.ready(job)
    lenses.chosen(job)  # halts now, and not after the work is paid for, if there are none
    job.progress.is_followup = status == "done"
    if status in ("in-review", "done"):
        await baselines.record(job, "in-review")
        if status == "in-review":
            await implementing.find_proofs(job)
        await implementing.verify(job, Condition.VERIFICATION)
    else:
        await baselines.record(job, "in-progress")
        await implementing.implement(job)
    review = await reviewing.review(job)
    # Someone may have edited the worktree while the build was stopped.
    if await job.run.step("edited-since", bool, lambda: verifying.is_stale(job)):
        await implementing.verify(job.within("final"), Condition.VERIFICATION)
    attempt = job
    for number in range(1, job.run.config.build.fix_attempts + 1):
        try:
            return await finishing.done(attempt, review)
        except finishing.HookRefused as refusal:
            attempt = job.within(f"hook-{number}")
            await implementing.satisfy_hook(attempt, refusal)
    return await finishing.done(attempt, review)


def _entry_status(job: Job) -> str:
    target, spec = job.target, job.record.spec
    if target.refusal:
        raise Halt(target.refusal, target.reason)
    if target.text is None:
        return "draft"
    if spec.status == "blocked":
        raise _already_blocked(job)
    if spec.status == "dropped":
        raise Halt(Condition.DROPPED, "Nothing was attempted, and nothing was changed.")
    if spec.status not in specs.STATUSES:
        written = f"`{spec.status}`" if spec.status else "blank"
        raise Halt(
            Condition.UNKNOWN_STATUS, f"The status was {written}. Use one of {', '.join(specs.STATUSES)}."
        )
    return "done" if spec.status == "built" else spec.status  # checked and reviewed before it is called so


def _already_blocked(job: Job) -> Halt:
    remedy = "An earlier result says why. When that is settled, set the status to draft or ready-for-dev"
    if job.target.story_id:
        return Halt(Condition.BLOCKED_STORY, f"{remedy}, or delete the record to start afresh.")
    return Halt(Condition.BLOCKED_SPEC, f"{remedy}.")
