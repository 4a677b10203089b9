"""`boss build` as a run: beginning it, and carrying it out."""

import dataclasses
from pathlib import Path

import msgspec

from boss.agents import choice
from boss.build import rerun, worker, workspace
from boss.build.assignment import BuildResult
from boss.build.folders import load_folders
from boss.build.halts import Condition, Halt
from boss.build.job import Job
from boss.build.request import BuildRequest
from boss.build.targets import RESULT_PREFIX, Target
from boss.build.workflow import load_workflow, warn_of_unused_settings
from boss.config.load import load_config
from boss.errors import Blocked, SetupError
from boss.runs import budgets, lifecycle
from boss.runs.run import Run
from boss.state.places import Place, all_places, place_for
from boss.state.records import Outcome
from boss.system.git import Git


async def start(root: Path, request: BuildRequest, agent: str | None, record_to: Path | None) -> Place:
    """The place to drive: that of a stopped build of the same thing, or else a newly begun one."""
    config = load_config(root)
    load_workflow(root, config.build, request.assignment)
    if busy := next((place for place in all_places(root) if place.running_process() is not None), None):
        raise SetupError(f"{busy.name} is already running in this project.", "Wait for it, or stop it.")
    settled = rerun.settle(root, request, agent)
    if isinstance(settled, Place):
        return settled
    request = settled
    target = request.target(root, load_folders(root, root).implementation)
    if await workspace.has_repository(root):
        await Git(root).require_identity()
    try:
        agent = choice.choose(agent, config.agent)
    except choice.NoAgent as error:
        agent, request = "", msgspec.structs.replace(request, no_agent=f"{error.message} {error.fix}")
    place = place_for(root, "build", target.spec_file)
    lifecycle.begin(
        place, request, title=target.title, target=target.spec_file, agent=agent, record_to=record_to
    )
    return place


async def execute(run: Run) -> Outcome:
    request = run.request(BuildRequest)

    async def find() -> Target:
        return request.target(run.root, load_folders(run.policy_root, run.root).implementation)

    async def preflight(job: Job) -> None:
        await warn_of_unused_settings(run)
        await workspace.check(job)
        if request.no_agent:
            raise Halt(Condition.NO_AGENT, request.no_agent)
        await workspace.drop_false_start(job)

    budgets.allow(run, budgets.CALLS_A_STORY)
    if not await run.step("has-repository", bool, lambda: workspace.has_repository(run.root)):
        run = dataclasses.replace(run, git=workspace.private_git(run.root))
    run = dataclasses.replace(run, story=request.story_id)
    await run.once("prepare", lambda: workspace.prepare(run.git))
    return _outcome(await worker.build(run, find, request.assignment, preflight))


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
        return Outcome("blocked", Blocked.exit_code, reason, fix, details=details)
    return Outcome("completed", reason=f"{result.spec_file} is {result.status}.", details=details)
