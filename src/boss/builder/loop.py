"""`boss build` as a run: beginning it, and carrying it out."""

from dataclasses import replace
from pathlib import Path

import msgspec

from boss.agents import choice
from boss.builder import customization, finishing, landing, preflight, rerun, worker
from boss.builder.assignment import BuildResult
from boss.builder.finishing import Stop
from boss.builder.folders import load_folders
from boss.builder.halts import Condition, Halt
from boss.builder.job import Job
from boss.builder.landing import Work
from boss.builder.request import BuildRequest
from boss.builder.targets import RESULT_PREFIX, Target
from boss.builder.workflow import load_workflow, warn_of_unused_settings
from boss.config.load import Config, load_config
from boss.documents import specs
from boss.errors import Blocked
from boss.gates import readiness, receipt
from boss.gates.subject import GateSubject
from boss.runs import branching, budgets, lifecycle
from boss.runs.run import Run
from boss.state.records import Outcome
from boss.state.run_dirs import RunDirectory, run_dir_for
from boss.system import snapshots
from boss.system.git import Git


async def start(
    root: Path,
    request: BuildRequest,
    agent: str | None,
    record_to: Path | None,
    branch_options: branching.BranchOptions,
) -> RunDirectory:
    """The place to drive: that of a stopped build of the same thing, or else a newly begun one."""
    config = load_config(root)
    load_workflow(root, config.build, request.assignment)
    settled = rerun.settle(root, request, agent)
    if isinstance(settled, RunDirectory):
        return await _continue(settled, config, branch_options)
    request = settled
    target = request.target(rerun.folder_with_spec(root, request), load_folders(root, root).implementation)
    if has_repository := await preflight.has_repository(root):
        await Git(root).require_identity()
    try:
        agent = choice.choose(agent, config.agent)
    except choice.NoAgent as error:
        agent, request = "", msgspec.structs.replace(request, no_agent=f"{error.message} {error.fix}")
    run_dir = run_dir_for(root, "build", target.spec_file)
    if await rerun.awaits_merge(run_dir, request):
        return await _continue(run_dir, config, branch_options)
    if agent and not request.assignment.halt_after_planning:
        await readiness.require_tools(("gate0", "gate1"), GateSubject(Git(root), config, root))
    if has_repository:
        is_under_way = specs.parse_spec(root / target.spec_file, target.text or "").status.startswith("in-")
        await branching.choose(
            run_dir,
            config,
            branch_options,
            title=target.title,
            agent=agent,
            inputs=["." if is_under_way else request.folder or target.spec_file],
            is_continued=bool(preflight.worktree_with_work(run_dir)),
        )
    lifecycle.begin(
        run_dir, request, title=target.title, target=target.spec_file, agent=agent, record_to=record_to
    )
    return run_dir


async def _continue(
    run_dir: RunDirectory, config: Config, branch_options: branching.BranchOptions
) -> RunDirectory:
    """`--pr` may be new to it."""
    record = lifecycle.read_record(run_dir)
    assert record is not None
    await branching.choose(
        run_dir,
        config,
        branch_options,
        title=record.title,
        agent=record.agent,
        inputs=[record.target],
        is_continued=True,
    )
    return run_dir


async def execute(run: Run) -> Outcome:
    """plan -> implement -> verify -> review -> commit in the run's worktree, and then land."""
    request = run.request(BuildRequest)
    run = await preflight.with_repository(run)
    run = await rerun.go_on_or_begin_again(replace(run, story=request.story_id))
    budgets.allow(run, budgets.CALLS_A_STORY)
    result = await run.step("result", BuildResult, lambda: _build_and_land(run, request))
    return _outcome(msgspec.structs.replace(result, commits=[]) if run.project.store else result)


async def _build_and_land(run: Run, request: BuildRequest) -> BuildResult:
    kept = preflight.worktree_with_work(run.directory)

    async def find() -> Target:
        return request.target(
            kept or run.project.root, load_folders(run.policy_root, run.root).implementation
        )

    async def check(job: Job) -> None:
        await warn_of_unused_settings(run)
        await preflight.take_work(job)
        if request.no_agent:
            raise Halt(Condition.NO_AGENT, request.no_agent)
        await preflight.drop_false_start(job)

    await run.once("prepare", lambda: preflight.prepare(run.git))
    target = await run.step("target", Target, find)
    if fault := await run.step("write-fault", str, lambda: preflight.write_fault(run.git)):
        stop = Stop(Condition.READ_ONLY_REPOSITORY, fault, target.text or "")
        return await finishing.blocked(worker.new_job(run, target, request.assignment), stop)
    async with lifecycle.in_workspace(run, keep_if_stopped=True) as inside:
        job = worker.new_job(inside, target, request.assignment)
        job = job if run.project.store else replace(job, receipt=receipt.beside(target.spec_file))
        await run.once("take-records", lambda: preflight.take_records(job))
        built = await run.step("built", BuildResult, lambda: worker.build(job, check))
        result = await run.step("landed", BuildResult, lambda: _land(job, built))
        await customization.on_complete(job, result, run.workspace.checkout.branch)
        if not await run.workspace.has_landed_all():
            await run.workspace.land()
        return result


async def _land(job: Job, result: BuildResult) -> BuildResult:
    """Code lands once it passes together with the person's commits. A record alone lands as it is."""
    run, workspace = job.run, job.run.workspace
    if result.status == "done" and (run.has_done("work") or not await workspace.has_landed_all()):
        await branching.ask_hooks_again(run)
        work = await run.step("work", Work, lambda: landing.work_of(job))
        try:
            await landing.land(run, work, result.removals)
        except Halt as halt:
            await run.once("abandon", lambda: workspace.start_over(work.base))
            stop = Stop(halt.condition, halt.detail, work.spec_text)
            result = await finishing.blocked(job.within("unlanded"), stop)
    uncommitted = [
        path
        for path in await run.git.uncommitted()
        if job.is_record(path) or result.blocking_condition == Condition.LEFT_DIRTY
    ]
    ignored = await run.git.ignored(
        [path for path in job.records_in(job.root) if not Path(path).is_absolute()]
    )
    if uncommitted:  # what would undo a person's commit stays behind, and is saved when the worktree closes
        theirs = await snapshots.changed_paths(run.git, workspace.landed, await run.project.head())
        uncommitted = [p for p in uncommitted if p not in theirs or workspace.checkout.is_as_lent(p)]
    await workspace.checkout.receive([*uncommitted, *ignored], job.root)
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
