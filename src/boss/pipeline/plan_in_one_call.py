"""Stage 1 in one call: the PRD, the architecture, the UI specification, the stories and the launch."""

from collections.abc import Sequence

import msgspec

from boss.deploy import launch
from boss.documents import criteria, stories
from boss.documents.stories import Story
from boss.epic import schedule
from boss.pipeline import launching, plan_by_role, story_list, templates
from boss.pipeline.answers import Objection, Plan
from boss.pipeline.authoring import ask_or_halt
from boss.pipeline.feature import FeatureRun
from boss.runs import renaming
from boss.state.stages import PLANNING
from boss.system.files import write_atomic

_AUTHOR_BY_ARTIFACT = {"prd.md": "pm", "architecture.md": "architect", "ui-spec.md": "ui-designer"}


async def draft(feature: FeatureRun, objections: Sequence[Objection]) -> None:
    run, request = feature.run, feature.request
    document_templates = {
        artifact: templates.load(artifact, run.pinned_policy_dir, request.language)
        for artifact, role in _AUTHOR_BY_ARTIFACT.items()
        if role in feature.pack.roles
    }

    def validate(plan: Plan) -> list[str]:
        errors = [
            f"{artifact}: {fault}"
            for artifact, text in _documents(plan, document_templates).items()
            for fault in templates.validation_errors(text, document_templates[artifact])
        ]
        errors += criteria.validation_errors(plan.prd) + (
            schedule.problems(_stories(plan)) if plan.stories else []
        )
        effective_launch = launch.with_config(plan.launch, run.config.deploy)
        needs_launch = not feature.pack.config.skip_deploy and not launch.is_fully_configured(
            run.config.deploy
        )
        return errors + (launch.validation_errors(effective_launch) if needs_launch else [])

    async def ask(task: str, user_replies: Sequence[str]) -> Plan:
        feedback = [*(objection.reason for objection in objections), *user_replies]
        earlier_drafts = feature.existing_paths(list(document_templates)) if objections else []
        prompt = feature.prompt(
            "plan", templates=document_templates, feedback=feedback, earlier=earlier_drafts
        )
        prompt += feature.advice_for_long_requirement()
        return await run.ask(task, Plan, kind="product-plan", role="pm", prompt=prompt, validate=validate)

    plan = await ask_or_halt(feature, "plan", Plan, ask, "The pm role could not write the plan")
    if request.name_is_provisional:
        renaming.request_rename(run, plan.name or plan.title)

    async def save() -> None:
        documents = _documents(plan, document_templates)
        plan_by_role.save_prd(feature, documents.pop("prd.md"), plan)
        for artifact, text in documents.items():
            feature.save(artifact, PLANNING, text, {"role": _AUTHOR_BY_ARTIFACT[artifact]})
        planned_stories = _stories(plan) if len(plan.stories) > 1 else [story_list.single_story(feature)]
        write_atomic(feature.path(stories.FILE_NAME), stories.dump(planned_stories))
        launching.save_deploy_plan(feature, plan.launch, plan.sample_data)
        await feature.land_documents("add the plan")

    await run.once("plan/save", save)


def _documents(plan: Plan, document_templates: dict[str, str]) -> dict[str, str]:
    written = {"prd.md": plan.prd, "architecture.md": plan.architecture}
    written |= {"ui-spec.md": plan.ui_spec} if plan.has_ui else {}
    return {
        name: templates.tidy(text, document_templates[name])
        for name, text in written.items()
        if name in document_templates
    }


def _stories(plan: Plan) -> list[Story]:
    return msgspec.convert(plan.stories, list[Story], from_attributes=True)
