"""Answering what came back on finished work, with one more build on top of it."""

from dataclasses import replace

from boss.build import landing, targets, verifying, worker
from boss.build.assignment import Assignment, BuildResult
from boss.build.folders import load_folders
from boss.build.halts import Halt
from boss.build.targets import Target
from boss.documents.templates import render
from boss.runs import lifecycle
from boss.runs.run import Run
from boss.state.feedback import Feedback


def instructions(told: list[Feedback]) -> str:
    return render("boss.build", "prompts/feedback.md", told=told)


async def answer(run: Run, told: list[Feedback], receipt: str) -> BuildResult:
    """Only a change to the code lands. `receipt` is the one to renew, if there is one."""
    intent = "Deal with what came back:\n\n" + "\n".join(f"- {each.id}: {each.title}" for each in told)
    assignment = Assignment(
        context=instructions(told),
        findings={each.id: False for each in told},
        is_planned=True,
        prove=False,
        route="oneshot",
        auto_review="none",
    )

    async def find() -> Target:
        folder = load_folders(run.policy_root, run.place.root).implementation
        return targets.intent_target(run.project.root, intent, f"Follow up on {run.record.title}", folder)

    target = await run.step("target", Target, find)
    async with lifecycle.in_workspace(run, keep_if_stopped=True) as inside:
        job = replace(worker.new_job(inside, target, assignment), receipt=receipt)
        result = await run.step("built", BuildResult, lambda: worker.build(job))
        work = await run.step("work", landing.Work, lambda: landing.work_of(job))
        try:
            if result.status == "done" and await verifying.changed_files(job, work.base, work.commit):
                await run.once("landed", lambda: landing.land(inside, work, result.removals))
                return result
        except Halt as halt:
            result = BuildResult("blocked", str(halt.condition), halt.detail)
        await inside.workspace.start_over(work.base)
    return BuildResult(result.status, result.blocking_condition, result.detail, replies=result.replies)
