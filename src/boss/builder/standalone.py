"""`boss build` as a run of its own: the loop in the run's worktree, and then landing."""

from dataclasses import replace
from pathlib import Path

import msgspec

from boss.builder import customization, finish, landing, loop, preflight, starting
from boss.builder.conditions import BuildBlocked, Condition
from boss.builder.finish import Blocker
from boss.builder.folders import load_folders
from boss.builder.interface import BuildResult
from boss.builder.job import BuildJob
from boss.builder.landing import FinishedWork
from boss.builder.request import BuildRequest
from boss.builder.targets import RESULT_PREFIX, BuildTarget
from boss.builder.workflow import load_workflow, warn_of_unused_settings
from boss.errors import Blocked
from boss.gates import receipt
from boss.runs import branching, budgets, lifecycle
from boss.runs.run import Run
from boss.state.records import Outcome
from boss.system import snapshots


async def execute(run: Run) -> Outcome:
    request = run.request(BuildRequest)
    run = await preflight.with_repository(run)
    run = await starting.restart_if_stale(replace(run, story=request.story_id))
    budgets.set_expected_calls(
        run, load_workflow(run.pinned_policy_dir, run.config.build, request.options).expected_calls
    )
    result = await run.step("result", BuildResult, lambda: _build_and_land(run, request))
    return _outcome(
        msgspec.structs.replace(result, commits=[]) if run.destination_git.private_git_dir else result
    )


async def _build_and_land(run: Run, request: BuildRequest) -> BuildResult:
    kept = preflight.worktree_with_work(run.directory)

    async def find() -> BuildTarget:
        return request.target(
            kept or run.destination_git.root,
            load_folders(run.pinned_policy_dir, run.work_root).implementation,
        )

    async def check(job: BuildJob) -> None:
        await warn_of_unused_settings(run)
        await preflight.take_work(job)
        if request.no_agent:
            raise BuildBlocked(Condition.NO_AGENT, request.no_agent)
        await preflight.drop_false_start(job)

    await run.once("prepare", lambda: preflight.prepare(run.git))
    target = await run.step("target", BuildTarget, find)
    if fault := await run.step("write-fault", str, lambda: preflight.write_fault(run.git)):
        blocker = Blocker(Condition.READ_ONLY_REPOSITORY, fault, target.text or "")
        return await finish.record_blocker(loop.new_job(run, target, request.options), blocker)
    async with lifecycle.in_workspace(run, keep_if_stopped=True) as inside:
        job = replace(loop.new_job(inside, target, request.options), started_by_person=True)
        job = (
            job
            if run.destination_git.private_git_dir
            else replace(job, receipt_file=receipt.beside(target.spec_file))
        )
        await run.once("take-records", lambda: preflight.take_records(job))
        built = await run.step("built", BuildResult, lambda: loop.build(job, check))
        result = await run.step("landed", BuildResult, lambda: _land(job, built))
        await customization.on_complete(job, result, run.workspace.destination.branch)
        if not await run.workspace.has_landed_all():
            await run.workspace.land()
        return result


async def _land(job: BuildJob, result: BuildResult) -> BuildResult:
    """Code lands once it passes together with the person's commits. A spec alone lands unchecked."""
    run, workspace = job.run, job.run.workspace
    if result.status == "done" and (run.has_done("work") or not await workspace.has_landed_all()):
        await branching.ask_hooks_again(run)
        work = await run.step("work", FinishedWork, lambda: landing.work_of(job))
        try:
            await landing.merge_and_land(run, work, result.removable_tests)
        except BuildBlocked as error:
            await run.once("abandon", lambda: workspace.start_over(work.base))
            blocker = Blocker(error.condition, error.detail, work.spec_text)
            result = await finish.record_blocker(job.within("unlanded"), blocker)
    uncommitted = [
        path
        for path in await run.git.uncommitted()
        if job.is_record(path) or result.blocking_condition == Condition.CANNOT_COMMIT
    ]
    ignored = await run.git.ignored(
        [path for path in job.records_in(job.root) if not Path(path).is_absolute()]
    )
    if uncommitted:  # what would undo a person's commit stays behind, and is saved when the worktree closes
        theirs = await snapshots.changed_paths(run.git, workspace.landed, await run.destination_git.head())
        uncommitted = [p for p in uncommitted if p not in theirs or workspace.destination.is_replaceable(p)]
    await workspace.destination.copy_back_ignored([*uncommitted, *ignored], job.root)
    if result.status != "done" and result.commits:
        return msgspec.structs.replace(result, commits=[await workspace.land()])
    return result


def _outcome(result: BuildResult) -> Outcome:
    shown = (
        "status",
        "blocking_condition",
        "spec_file",
        "followup_review_recommended",
        "deferred",
        "commits",
    )
    details = {key: msgspec.to_builtins(getattr(result, key)) for key in shown}
    if result.status == "blocked":
        reason = f"{result.blocking_condition}\n{result.detail}"
        retry = "" if RESULT_PREFIX in result.spec_file else " To try again, change its status or delete it."
        fix = f"This is recorded in {result.spec_file}.{retry}"
        if result.blocking_condition == Condition.DROPPED:
            fix = f"To build it after all, change the status in {result.spec_file}."
        return Outcome("blocked", Blocked.exit_code, reason, fix, details=details)
    return Outcome("completed", reason=f"{result.spec_file} is {result.status}.", details=details)
