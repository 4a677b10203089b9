"""The build loop, for one story or intent: plan -> implement -> verify -> review -> commit."""

from collections.abc import Awaitable, Callable
from functools import partial

import msgspec

from boss.builder import baselines, customization, finish, implementation, planning, reviewers, targets
from boss.builder.conditions import BuildBlocked, Condition
from boss.builder.finish import Blocker
from boss.builder.folders import load_folders
from boss.builder.interface import BuildOptions, BuildResult
from boss.builder.job import BuildJob, SpecRecord
from boss.builder.review import review_and_fix
from boss.builder.targets import BuildTarget
from boss.builder.workflow import load_workflow
from boss.documents import specs
from boss.runs.run import Run
from boss.system import snapshots

Preflight = Callable[[BuildJob], Awaitable[None]]


class _ResultOrBlocker(msgspec.Struct, frozen=True):
    """One of the two. A halt is a result too, so that a resumed run does not go through the stages again."""

    result: BuildResult | None = None
    blocker: Blocker | None = msgspec.field(default=None, name="stop")


def new_job(run: Run, target: BuildTarget, options: BuildOptions) -> BuildJob:
    workflow = load_workflow(run.pinned_policy_dir, run.config.build, options)
    folders = load_folders(run.pinned_policy_dir, run.directory.project_root)
    return BuildJob(
        run,
        target,
        options,
        workflow,
        folders,
        SpecRecord(run.work_root / target.spec_file, target.text or ""),
    )


async def build_story(run: Run, folder: str, story_id: str, options: BuildOptions) -> BuildResult:
    """Build one entry of a folder's stories.yaml. A halt is returned, and leaves a clean tree."""

    async def find_target() -> BuildTarget:
        return targets.story_target(run.work_root, folder, story_id)

    async def build_target() -> BuildResult:
        job = new_job(run, await run.step("target", BuildTarget, find_target), options)
        result = await build(job)
        await customization.on_complete(job, result)
        return result

    return await run.step("built", BuildResult, build_target)


async def build(job: BuildJob, preflight: Preflight | None = None) -> BuildResult:
    """`preflight` runs first, and may halt the build."""
    ending = await job.run.step("ended", _ResultOrBlocker, partial(_run_stages, job, preflight))
    if ending.blocker:
        return await finish.record_blocker(job.within("blocked"), ending.blocker)
    assert ending.result
    return ending.result


async def _run_stages(job: BuildJob, preflight: Preflight | None) -> _ResultOrBlocker:
    """The spec's status says at which stage to start."""
    try:
        status = await _prepare(job, preflight)
        if status == "draft":
            await planning.plan(job)
        if job.options.halt_after_planning and status in ("draft", "ready-for-dev"):
            return _ResultOrBlocker(await finish.stop_after_planning(job))
        reviewers.choose_or_halt(job)  # halts now, and not after the work is paid for, if there are none
        await baselines.set_baseline_and_begin(job, status)
        if status == "in-review":
            await implementation.map_criteria_to_existing_tests(job)
        elif status != "done":
            await implementation.implement(job)
        if not await implementation.refuted_all_findings(job):
            await implementation.verify_and_fix(job)
        review = await review_and_fix(job)
        return _ResultOrBlocker(await finish.commit(job, review))
    except BuildBlocked as error:
        # Work that only a hook stands in the way of goes to the person, who can mend and commit it.
        keeps_changes = job.started_by_person and error.condition is Condition.CANNOT_COMMIT
        revert_to = "" if keeps_changes else job.progress.start_snapshot
        return _ResultOrBlocker(blocker=Blocker(error.condition, error.detail, job.record.text, revert_to))


async def _prepare(job: BuildJob, preflight: Preflight | None) -> str:
    """Returns the status from which the build starts."""
    run, progress, status = job.run, job.progress, _entry_status(job)
    if preflight:
        await run.once("preflight", lambda: preflight(job))
    await customization.run_activation_steps(job)
    progress.start_snapshot = await run.step("found", str, lambda: snapshots.take(run.git))
    progress.verified_tree = progress.start_snapshot  # a mend that refutes every finding has nothing to check
    return status


def _entry_status(job: BuildJob) -> str:
    target, spec = job.target, job.record.spec
    if target.refusal:
        raise BuildBlocked(target.refusal, target.reason)
    if target.text is None:
        return "draft"
    if spec.status == "blocked":
        fix = "An earlier result says why. When that is settled, set the status to draft or ready-for-dev"
        if target.story_id:
            raise BuildBlocked(Condition.BLOCKED_STORY, f"{fix}, or delete the record to start afresh.")
        raise BuildBlocked(Condition.BLOCKED_SPEC, f"{fix}.")
    if spec.status == "dropped":
        raise BuildBlocked(Condition.DROPPED, "Nothing was attempted, and nothing was changed.")
    if spec.status not in specs.STATUSES:
        written = f"`{spec.status}`" if spec.status else "blank"
        raise BuildBlocked(
            Condition.UNKNOWN_STATUS, f"The status was {written}. Use one of {', '.join(specs.STATUSES)}."
        )
    return "done" if spec.status == "built" else spec.status  # checked and reviewed before it is called so
