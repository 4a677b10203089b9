"""Stage 3: the epic loop, with the pipeline's roles, and repair work when a gate sends the product back."""

import functools
import itertools

import msgspec

from boss.builder.answers import Resolution
from boss.builder.interface import BuildOptions, DocumentsToAmend, ReviewLens, RolePrompt
from boss.builder.resolutions import read as read_resolutions
from boss.documents import specs, stories
from boss.documents.specs import Deferred
from boss.documents.stories import Story
from boss.epic import progress, summary
from boss.epic.cluster.extra import dispatcher_for
from boss.epic.loop import run_epic
from boss.epic.summary import EpicResult
from boss.errors import Blocked
from boss.pipeline import browser, launching, plugin_steps, product_scope, story_list
from boss.pipeline.answers import Bug, Developer
from boss.pipeline.feature import PLAN_DOCUMENTS, FeatureRun
from boss.pipeline.story_list import REPAIR_ID_PREFIX
from boss.pipeline.work_profile import NO_PLAN
from boss.runs.run import Run
from boss.state.journal import Key
from boss.state.stages import PLAN_REVIEW, QA_AND_RELEASE

_BUGS_TO_MEND = Key("to-mend/", list[Bug])
_NEEDS_PLAN = "needs a plan:"


class Repair(msgspec.Struct, frozen=True):
    """Why the product goes back to the developers."""

    reason: str
    instructions: str
    role: Developer = "backend"
    exempt_from_limit: bool = msgspec.field(default=False, name="by_person")
    """A person or an outside event asked for it, so it does not count against `repair_rounds`."""
    bugs: list[Bug] = []


class NeedsPlan(Blocked):
    """The builder of what looked like a small change says that it is not one."""


async def build_stories(feature: FeatureRun, round_run: Run, repair: Repair | None) -> EpicResult:
    """Build every story that is not done. Stories keep the feature's own scope in every round."""

    async def next_repair_id() -> str:
        used_ids = {story.id for story in story_list.read_stories(feature)}
        return next(name for n in itertools.count(1) if (name := f"{REPAIR_ID_PREFIX}{n}") not in used_ids)

    await round_run.once("stories", lambda: story_list.ensure_stories(feature))
    only_story = None
    if repair:
        story_id = await round_run.step("repair/id", str, next_repair_id)
        await round_run.once("repair/add", lambda: _add_repair(feature, story_id, repair))
        if feature.request.continue_from == QA_AND_RELEASE:  # the user says that the other stories are built
            only_story = story_id
    return await round_run.step("develop", EpicResult, lambda: _run_feature_epic(feature, only_story))


async def _run_feature_epic(feature: FeatureRun, only_story: str | None) -> EpicResult:
    options_for = functools.partial(_build_options, feature)
    jobs, dispatch = feature.request.jobs or feature.profile.jobs, dispatcher_for(feature.request.cluster)
    result = await run_epic(
        feature.run, feature.folder, jobs=jobs, only=only_story, options_for=options_for, dispatch=dispatch
    )
    if any(
        story.id == story_list.SMALL_CHANGE_ID and _NEEDS_PLAN in story.stop_reason.lower()
        for story in result.stories
    ):
        raise NeedsPlan(result.stories[0].stop_reason)
    if not result.done:
        raise Blocked(*summary.explain(result, feature.name))
    return result


async def _add_repair(feature: FeatureRun, story_id: str, repair: Repair) -> None:
    existing_stories = story_list.read_stories(feature)
    feature.run.journal.put(_BUGS_TO_MEND + story_id, repair.bugs)
    if all(story.id != story_id for story in existing_stories):
        story = Story(
            story_id, feature.translations["repair"], repair.instructions, repair.role, depends_on=[]
        )
        stories.append(feature.path(stories.FILE_NAME).parent, [story])
    await feature.land_documents("add repair work")


def resolutions(feature: FeatureRun, built: EpicResult) -> dict[str, Resolution]:
    """What the developer did about each bug in the last story, if that was a repair."""
    last = built.stories[-1] if built.stories else None
    if not last or not last.id.startswith(REPAIR_ID_PREFIX):
        return {}
    return read_resolutions(specs.read_spec(feature.run.work_root / last.spec_file))


def deferred_findings(feature: FeatureRun) -> list[Deferred]:
    """What the stories' reviews found and left."""
    records = sorted(feature.path(specs.STORIES_FOLDER).glob("*.md"))
    return [each for record in records for each in specs.read_spec(record).deferred]


def _build_options(feature: FeatureRun, story: Story) -> BuildOptions:
    criteria = {key: text for key, text in feature.criteria().items() if key in story.criteria}
    options = BuildOptions(
        context_for_fixes=feature.pack.guidance,
        criteria=criteria,
        require_tests=True,
        leaves_gates_for_later=True,
        # A repair's tests may only add coverage, and then pass before the change too.
        require_failing_first=not story.id.startswith(REPAIR_ID_PREFIX),
    )
    with_prompts = _options_for_one_developer if feature.profile.developers == "one" else _options_by_role
    options = with_prompts(feature, story, options)
    return msgspec.structs.replace(options, context=options.context + feature.advice_for_long_requirement())


def _options_for_one_developer(feature: FeatureRun, story: Story, options: BuildOptions) -> BuildOptions:
    journal, is_repair = feature.run.journal, story.id.startswith(REPAIR_ID_PREFIX)
    planned_stories = story_list.without_repairs(feature)
    original_round = (
        progress.last_round(journal, planned_stories[0].id)
        if is_repair and len(planned_stories) == 1
        else None
    )
    context = feature.prompt(
        "mend" if is_repair else "change" if feature.profile.planning == NO_PLAN else "build",
        documents=feature.existing_paths([*PLAN_DOCUMENTS, *plugin_steps.artifacts(feature, PLAN_REVIEW)]),
        has_others=len(planned_stories) > 1,
        deploy_plan=launching.known_deploy_plan(feature),
        browser="" if feature.request.cluster else browser.command(),
    )
    bugs = journal.get(_BUGS_TO_MEND + story.id) or []
    needs_review = feature.profile.code_review == "each story" and not is_repair
    return msgspec.structs.replace(
        options,
        context=context,
        skip_planner=True,
        route="oneshot",
        default_review_depth="quick" if needs_review else "none",
        obsolete_tests=[*product_scope.load(feature).removed_tests, *feature.obsolete_tests()],
        to_amend=_documents_to_amend(feature)
        if story.id == story_list.SMALL_CHANGE_ID and feature.has("prd.md")
        else None,
        needs_test_by_finding={bug.id: bug.severity != "low" for bug in bugs},
        continue_task=f"{original_round.scope}implement" if original_round else "",
    )


def _documents_to_amend(feature: FeatureRun) -> DocumentsToAmend:
    bugs = [bug.id for bug in feature.known_bugs()]
    return DocumentsToAmend(
        feature.existing_paths(PLAN_DOCUMENTS), feature.translations["later"], feature.proved_criteria(), bugs
    )


def _options_by_role(feature: FeatureRun, story: Story, options: BuildOptions) -> BuildOptions:
    developers = feature.pack.developers
    roles = (
        developers if story.role == "both" else [story.role if story.role in developers else developers[0]]
    )
    reading_list = [
        name for name in story_list.PLAN_AND_REVIEW if name != "ui-spec.md" or "frontend" in roles
    ]
    lenses = []
    if "qa" in feature.pack.roles:
        qa_prompt = feature.prompt(
            "story-check", role_prompt=feature.role_prompt("qa"), criteria=options.criteria
        )
        lenses.append(ReviewLens("qa", qa_prompt, name="QA", role="qa"))
    return msgspec.structs.replace(
        options,
        implementers=[RolePrompt(role, feature.role_prompt(role)) for role in roles],
        context=feature.prompt(
            "story-context", [*reading_list, "tasks.md", *plugin_steps.artifacts(feature, PLAN_REVIEW)]
        ),
        extra_lenses=lenses,
    )
