"""Stage 2, second half: tasks.md for people, and SPEC.md with stories.yaml for the epic loop."""

import itertools
from collections.abc import Mapping, Sequence

import msgspec

from boss.documents import criteria, frontmatter, stories
from boss.documents.spec_edits import shortened
from boss.documents.stories import Story
from boss.epic import schedule
from boss.errors import SetupError
from boss.pipeline import plugin_steps
from boss.pipeline.answers import Objection, Tasks
from boss.pipeline.authoring import DocumentRequest, ask_for_document
from boss.pipeline.feature import PLAN_DOCUMENTS, FeatureRun
from boss.pipeline.task_lists import stories_from_tasks
from boss.pipeline.work_profile import PLAN_BY_ROLE, PLAN_IN_ONE_CALL
from boss.state.stages import PLAN_REVIEW, PLANNING
from boss.system.files import read_text, write_atomic

PLAN_AND_REVIEW = [*PLAN_DOCUMENTS, "tech-review.md"]
SMALL_CHANGE_ID = "change"
REPAIR_ID_PREFIX = "repair-"


async def split_plan_into_stories(feature: FeatureRun) -> None:
    async def read_criteria() -> dict[str, str]:
        return feature.new_criteria()

    new_criteria = await feature.run.step("criteria", dict[str, str], read_criteria)
    asks_scrum_master = feature.profile.planning == PLAN_BY_ROLE and "scrum-master" in feature.pack.roles
    answer = await _ask_scrum_master(feature, new_criteria) if asks_scrum_master else None

    async def save() -> None:
        planned_stories = _stories(answer) if answer else _without_scrum_master(feature, new_criteria)
        document = answer.document if answer else feature.stub_document(_title(feature))
        body = f"{document}\n\n{feature.render_section('tasks', stories=planned_stories)}"
        feature.save("tasks.md", PLAN_REVIEW, body, {"role": "scrum-master"} if answer else {})
        _write_spec(feature)
        write_atomic(feature.path(stories.FILE_NAME), stories.dump(planned_stories))
        await feature.land_documents("split the work into stories")

    await feature.run.once("tasks/save", save)


async def ensure_stories(feature: FeatureRun) -> None:
    """Complete a folder that has only some of the plan, and check what a person may have edited."""
    if not feature.path(stories.FILE_NAME).exists():
        if feature.has("tasks.md"):
            planned = stories_from_tasks(read_text(feature.path("tasks.md")))
        else:
            planned = _without_scrum_master(feature, feature.new_criteria())
        write_atomic(feature.path(stories.FILE_NAME), stories.dump(planned))
    if not feature.path("SPEC.md").exists():
        _write_spec(feature)
    planned = read_stories(feature)
    if feature.profile.planning == PLAN_IN_ONE_CALL and any(story.criteria for story in planned):
        reassigned = criteria.assigned(feature.new_criteria(), without_repairs(feature))
        reassigned += [story for story in planned if story.id.startswith(REPAIR_ID_PREFIX)]
        if reassigned != planned:
            write_atomic(feature.path(stories.FILE_NAME), stories.dump(reassigned))
    elif any(story.criteria for story in planned) and (
        errors := criteria.assignment_errors(feature.new_criteria(), planned)
    ):
        raise SetupError(
            f"prd.md and stories.yaml in {feature.folder} disagree: {' '.join(errors)}",
            f"Edit either so that they agree, then `{feature.resume_command}`.",
        )
    await feature.land_documents("settle the stories")


def read_stories(feature: FeatureRun) -> list[Story]:
    path = feature.path(stories.FILE_NAME)
    return stories.load(path.parent) if path.exists() else []


def without_repairs(feature: FeatureRun) -> list[Story]:
    """The stories apart from repairs."""
    return [story for story in read_stories(feature) if not story.id.startswith(REPAIR_ID_PREFIX)]


def single_story(feature: FeatureRun) -> Story:
    return Story(
        "1",
        _title(feature),
        feature.translations["change" if feature.request.amends_product else "whole"],
        depends_on=[],
    )


async def write_change_story(feature: FeatureRun, objections: Sequence[Objection]) -> None:
    """A small change is its own story. What the user said in sending it back is added."""

    async def save() -> None:
        earlier_texts = [story.description for story in read_stories(feature)] if objections else []
        text = "\n\n".join(
            [*(earlier_texts or [feature.request.requirement]), *(each.reason for each in objections)]
        )
        story = Story(SMALL_CHANGE_ID, shortened(feature.request.requirement, 60), text, depends_on=[])
        write_atomic(feature.path(stories.FILE_NAME), stories.dump([story]))
        _write_spec(feature)
        await feature.land_documents("record the change to make")

    await feature.run.once("change/save", save)


async def _ask_scrum_master(feature: FeatureRun, new_criteria: Mapping[str, str]) -> Tasks:
    developers = _developers(feature)
    roles = [*developers, "both"] if len(developers) > 1 else developers

    def validate(answer: Tasks) -> list[str]:
        planned = _stories(answer)
        role_errors = [
            f"Story {s.id} needs the role {s.role}, which this run lacks."
            for s in planned
            if s.role not in roles
        ]
        return [*schedule.problems(planned), *criteria.assignment_errors(new_criteria, planned), *role_errors]

    instructions = feature.prompt("split", criteria=new_criteria, developers=developers)
    request = DocumentRequest(
        "scrum-master", "tasks.md", PLAN_AND_REVIEW + plugin_steps.artifacts(feature, PLANNING), instructions
    )
    return await ask_for_document(feature, request, Tasks, validate)


def _developers(feature: FeatureRun) -> list[str]:
    """A pack that only plans has none, and leaves its stories to a later run."""
    return feature.pack.developers or ["backend", "frontend"]


def _stories(answer: Tasks) -> list[Story]:
    return msgspec.convert(answer.stories, list[Story], from_attributes=True)


def _without_scrum_master(feature: FeatureRun, new_criteria: Mapping[str, str]) -> list[Story]:
    """The stories of a shared plan; or else the PRD's own, in order."""
    if not new_criteria and feature.request.amends_product:
        return [single_story(feature)]
    if not new_criteria:
        raise SetupError(
            f"{feature.folder} has no stories.yaml, no tasks.md and no PRD with acceptance criteria.",
            "Start from an earlier stage with --continue-from 1 or 2.",
        )
    if feature.profile.planning == PLAN_IN_ONE_CALL:
        return criteria.assigned(new_criteria, read_stories(feature) or [single_story(feature)])
    developers = _developers(feature)
    front, prd = feature.read("prd.md")
    role = "both" if front.get("has_ui", True) and len(developers) > 1 else developers[0]
    groups = [list(ids) for _, ids in itertools.groupby(new_criteria, _user_story)]
    planned = []
    for number, ids in enumerate(groups, 1):
        section = criteria.user_story(prd, ids)
        title = section.title if section else f"{_title(feature)} ({number}/{len(groups)})"
        text = section.text if section else "\n".join(f"- {name}: {new_criteria[name]}" for name in ids)
        planned.append(Story(str(number), title, text, role, [str(number - 1)] if number > 1 else [], ids))
    return planned


def _user_story(criterion: str) -> str:
    return criterion.rpartition(".")[0]


def _title(feature: FeatureRun) -> str:
    return str((feature.has("prd.md") and feature.read("prd.md")[0].get("title")) or feature.name)


def _write_spec(feature: FeatureRun) -> None:
    body = feature.render_section(
        "spec",
        title=_title(feature),
        summary=feature.summary("prd.md") if feature.has("prd.md") else "",
        requirement=feature.request.requirement,
        criteria=feature.new_criteria(),
        documents=feature.existing_paths(PLAN_AND_REVIEW),
    )
    write_atomic(feature.path("SPEC.md"), frontmatter.join({"feature": feature.name}, body))
