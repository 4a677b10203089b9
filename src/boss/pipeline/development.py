"""Stage 3: the epic loop, with the pipeline's roles, and repair work when a gate sends the product back."""

import functools
import itertools

import msgspec

from boss.build.assignment import Assignment, Lens, RoleBrief
from boss.documents import stories
from boss.documents.stories import Story
from boss.epic import summary
from boss.epic.cluster.extra import dispatcher_for
from boss.epic.loop import run_epic
from boss.epic.summary import EpicResult
from boss.errors import Blocked
from boss.pipeline import extensions, splitting
from boss.pipeline.answers import Developer
from boss.pipeline.feature import Feature
from boss.runs.run import Run

_REPAIR = "repair-"


class Repair(msgspec.Struct, frozen=True):
    """Why the product goes back to the developers."""

    reason: str
    instructions: str
    """Empty if it only needs judging again."""
    role: Developer = "backend"
    by_person: bool = False


async def develop(feature: Feature, this_round: Run, repair: Repair | None) -> EpicResult:
    """Build every story that is not done. Stories keep the feature's own scope in every round."""

    async def name_repair() -> str:
        taken = {story.id for story in stories.load(feature.run.place.folder)}
        return next(name for n in itertools.count(1) if (name := f"{_REPAIR}{n}") not in taken)

    await this_round.once("stories", lambda: splitting.ensure_stories(feature))
    only = None
    if repair:
        story_id = await this_round.step("repair/id", str, name_repair)
        await this_round.once("repair/add", lambda: _add_repair(feature, story_id, repair))
        if feature.request.continue_from == 4:  # the user says that the other stories are built
            only = story_id
    return await this_round.step("develop", EpicResult, lambda: _build(feature, only))


async def _build(feature: Feature, only: str | None) -> EpicResult:
    assign = functools.partial(_assign, feature)
    jobs, dispatch = feature.request.jobs, dispatcher_for(feature.request.cluster)
    result = await run_epic(
        feature.run, feature.folder, jobs=jobs, only=only, assign=assign, dispatch=dispatch
    )
    if not result.done:
        raise Blocked(*summary.explain(result, feature.name))
    return result


async def _add_repair(feature: Feature, story_id: str, repair: Repair) -> None:
    known = stories.load(feature.run.place.folder)
    if all(story.id != story_id for story in known):
        story = Story(story_id, feature.words["repair"], repair.instructions, repair.role, depends_on=[])
        stories.append(feature.run.place.folder, [story])
    await feature.commit("add repair work")


def _assign(feature: Feature, story: Story) -> Assignment:
    developers = feature.pack.developers
    roles = (
        developers if story.role == "both" else [story.role if story.role in developers else developers[0]]
    )
    criteria = {key: text for key, text in feature.criteria().items() if key in story.criteria}
    reading = [name for name in splitting.PLAN if name != "ui-spec.md" or "frontend" in roles]
    lenses = []
    if "qa" in feature.pack.roles:
        check = feature.prompt("story-check", role_prompt=feature.role_prompt("qa"), criteria=criteria)
        lenses.append(Lens("qa", check, name="QA", role="qa"))
    return Assignment(
        implementers=[RoleBrief(role, feature.role_prompt(role)) for role in roles],
        context=feature.prompt("story-context", [*reading, "tasks.md", *extensions.artifacts(feature, 2)]),
        guidance=feature.pack.guidance,
        criteria=criteria,
        extra_lenses=lenses,
        require_tests=True,
        prove=not story.id.startswith(_REPAIR),  # tests that only add coverage pass before the change too
    )
