"""Having a story built, here or on a cluster: a request goes out, and a commit comes back."""

from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from boss.builder.interface import BuildOptions, BuildResult
from boss.builder.loop import build_story
from boss.documents.stories import Story
from boss.epic import worktree
from boss.runs.run import Run
from boss.system import snapshots


class StoryRequest(msgspec.Struct, frozen=True):
    """Plain data, so that it can be sent to another machine."""

    name: str
    """Never used twice, and safe as a folder and as a git ref."""
    folder: str
    story: Story
    base: str
    """The commit to start from."""
    options: BuildOptions = msgspec.field(name="assignment")


class BuiltStory(msgspec.Struct, frozen=True):
    result: BuildResult
    commit: str
    spec_files: dict[str, bytes] = msgspec.field(name="papers")
    """The record and any patch that it cites, by path. They reach the project even if the commit does not."""


Dispatcher = Callable[[Run, StoryRequest], Awaitable[BuiltStory]]


async def build_locally(run: Run, request: StoryRequest) -> BuiltStory:
    async with worktree.in_story_worktree(run, request.name, request.base) as worktree_run:
        return await build_in_worktree(worktree_run, request)


async def build_in_worktree(run: Run, request: StoryRequest) -> BuiltStory:
    """One build, and as many of the follow-up reviews that it recommends as the config allows."""
    result = await build_story(run, request.folder, request.story.id, request.options)
    for number in range(1, run.config.epic.followups + 1):
        if result.status != "done" or not result.followup_review_recommended:
            break
        # Every lens has seen all but the patches, so one is enough.
        followup_options = replace(
            request.options,
            tests_by_criterion=result.tests_by_criterion,
            extra_lenses=[],
            default_review_depth="quick",
        )
        followup_result = await build_story(
            run.within(f"followup-{number}"), request.folder, request.story.id, followup_options
        )
        result = replace(
            followup_result,
            detail=result.detail if followup_result.status == "done" else followup_result.detail,
            risks=result.risks + followup_result.risks,
            tests_by_criterion=result.tests_by_criterion | followup_result.tests_by_criterion,
            note_for_later_stories=f"{result.note_for_later_stories}\n{followup_result.note_for_later_stories}".strip(),
            removable_tests=list(dict.fromkeys(result.removable_tests + followup_result.removable_tests)),
        )
    commit = await run.git.head()
    added = await snapshots.changed_paths(run.git, request.base, commit, only="A")
    spec_paths = [result.spec_file, *(path for path in added if ".intent-gap-" in path)]
    return BuiltStory(result, commit, {name: (run.work_root / name).read_bytes() for name in spec_paths})
