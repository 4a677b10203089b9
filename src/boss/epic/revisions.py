"""Revising the stories that have not begun, when a finished one reports that they no longer fit."""

from typing import Annotated

from msgspec import Meta, Struct

from boss.agents.tasks import Declined, NoValidAnswer
from boss.builder.interface import BuildResult
from boss.documents import specs
from boss.documents.spec_edits import one_line
from boss.documents.stories import Story
from boss.documents.templates import render
from boss.epic import folders, progress, worktree
from boss.epic.dispatch import StoryRequest
from boss.epic.story_state import read_state
from boss.runs.run import Run


class Revision(Struct, frozen=True):
    story: Annotated[str, Meta(description="Its id.")]
    change: Annotated[str, Meta(min_length=1, description="What its developer must do otherwise.")]
    reason: Annotated[str, Meta(min_length=1, description="One sentence.")]


class Revisions(Struct, frozen=True):
    revisions: list[Revision]


async def revise(run: Run, request: StoryRequest, result: BuildResult) -> None:
    """A revision is added beside its story, so that neither the story's words nor a criterion can be lost."""
    folder, story = request.folder, request.story

    async def not_begun() -> list[Story]:
        return [
            each
            for each in folders.load_stories(run.work_root / folder)
            if _has_not_begun(run, folder, each.id)
        ]

    if not (later := await run.step("epic/later", list[Story], not_begun)):
        run.log("note", f"No story is left to revise for this: {one_line(result.note_for_later_stories)}")
        return
    earlier = {each.id: specs.revisions(run.work_root / folder, each.id) for each in later}
    prompt = render(
        "boss.epic",
        "prompts/revise.md",
        story=story,
        record=result.spec_file,
        discovery=result.note_for_later_stories,
        spec=f"{folder}/{folders.SPEC_NAME}",
        later=later,
        earlier=earlier,
    )

    def validate(answer: Revisions) -> list[str]:
        return [
            f"{each.story} is not a listed story" for each in answer.revisions if each.story not in earlier
        ]

    try:
        # Not in the run's worktree, where a story that lands meanwhile would pass for the agent's doing.
        async with worktree.in_story_worktree(run, request.name, request.base) as inside:
            answer = await inside.ask(
                "revise", Revisions, kind="revise", role="scrum-master", prompt=prompt, validate=validate
            )
    except (Declined, NoValidAnswer) as error:
        reported = f"Story {story.id} reports: {one_line(result.note_for_later_stories)}"
        run.log("warning", f"{reported} Later stories were not revised: {error.message}")
        return
    files: dict[str, str] = {}
    for each in answer.revisions:
        if not _has_not_begun(run, folder, each.story):
            run.log("warning", f"Story {each.story} began without this revision: {one_line(each.change)}")
            continue
        entry = (
            f"## Revised after story {story.id}\n\n{each.change.strip()}\n\nWhy: {one_line(each.reason)}\n"
        )
        path = specs.revisions_file(run.work_root / folder, each.story).relative_to(run.work_root).as_posix()
        text = files.get(path, earlier[each.story])
        files[path] = text if entry in text else f"{text}\n{entry}".lstrip()
        run.log("note", f"Revised story {each.story}: {one_line(each.reason)}")
    if files:
        await run.workspace.commit_and_land(
            f"docs: revise the stories after story {story.id}", list(files), files
        )


def _has_not_begun(run: Run, folder: str, story_id: str) -> bool:
    last = progress.last_round(run.journal, story_id)
    return read_state(run.work_root, folder, story_id).status in ("pending", "draft") and not (
        last and last.is_open
    )
