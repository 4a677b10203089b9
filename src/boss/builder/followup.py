"""Answering what came back on finished work, with one more build on top of it."""

from dataclasses import replace
from pathlib import Path

from boss.builder import landing, loop, preflight, targets, verification
from boss.builder.conditions import BuildBlocked
from boss.builder.folders import load_folders
from boss.builder.interface import BuildOptions, BuildResult
from boss.builder.targets import BuildTarget
from boss.documents import specs
from boss.documents.templates import render
from boss.gates import receipt
from boss.runs import lifecycle
from boss.runs.run import Run
from boss.state.feedback import Feedback
from boss.state.records import STORIES


def instructions(feedback: list[Feedback]) -> str:
    return render("boss.builder", "prompts/feedback.md", feedback=feedback)


def _commands(run: Run) -> list[str]:
    """The specs' verification commands, read from the checkout where the run lands, which no agent edits."""
    stories = run.journal.under(STORIES)
    names = (
        [run.record.resume_name] if run.directory.kind == "build" else [story.spec_file for story in stories]
    )
    paths = filter(Path.is_file, (run.destination_git.root / name for name in names))
    return [command for path in paths for command in specs.read_spec(path).commands]


async def answer(run: Run, feedback: list[Feedback]) -> BuildResult:
    """Only a change to the code lands. It must pass the specs' commands, and renews a build's receipt."""
    run = await preflight.with_repository(run)
    intent = "Deal with what came back:\n\n" + "\n".join(f"- {each.id}: {each.title}" for each in feedback)
    options = BuildOptions(
        context=instructions(feedback),
        needs_test_by_finding={each.id: False for each in feedback},
        skip_planner=True,
        require_failing_first=False,
        route="oneshot",
        default_review_depth="none",
    )

    async def find() -> BuildTarget:
        folder = load_folders(run.pinned_policy_dir, run.directory.project_root).implementation
        return targets.intent_target(
            run.destination_git.root, intent, f"Follow up on {run.record.title}", folder
        )

    target = await run.step("target", BuildTarget, find)
    async with lifecycle.in_workspace(run, keep_if_stopped=True) as inside:
        job = loop.new_job(inside, target, options)
        job = replace(job, earlier_commands=_commands(inside))
        if run.directory.kind == "build" and not run.destination_git.private_git_dir:
            job = replace(job, receipt_file=receipt.beside(run.record.resume_name))
        result = await run.step("built", BuildResult, lambda: loop.build(job))
        work = await run.step("work", landing.FinishedWork, lambda: landing.work_of(job))
        try:
            if result.status == "done" and await verification.changed_files(job, work.base, work.commit):
                await run.once("landed", lambda: landing.merge_and_land(inside, work, result.removable_tests))
                return result
        except BuildBlocked as error:
            result = BuildResult("blocked", str(error.condition), error.detail)
        await inside.workspace.start_over(work.base)
    return BuildResult(result.status, result.blocking_condition, result.detail, replies=result.replies)
