"""Stages 1 and 2: a plan that the tech lead and the user accept, and the work profile that fits it."""

import itertools
import shutil
from dataclasses import replace

from boss.documents import specs
from boss.documents.spec_edits import shortened
from boss.pipeline import (
    plan_by_role,
    plan_in_one_call,
    plugin_steps,
    product_scope,
    stage_status,
    story_list,
    tech_review,
    work_profile,
)
from boss.pipeline.answers import Objection
from boss.pipeline.feature import PLAN_DOCUMENTS, FeatureRun
from boss.pipeline.work_profile import NO_PLAN, PLAN_BY_ROLE, PLAN_IN_ONE_CALL, WorkProfile
from boss.runs import budgets
from boss.state.checkpoints import Outline
from boss.state.stages import DEVELOPMENT, PLAN_REVIEW, PLANNING

_AMENDMENT_INSTRUCTIONS = (
    "The product is delivered, and the request is a change to it. The documents must describe the whole "
    "product as it will be. Reword or drop only the criteria that the request replaces, and copy the others "
    "to the letter."
)
_PLAN_WRITERS = {
    NO_PLAN: story_list.write_change_story,
    PLAN_IN_ONE_CALL: plan_in_one_call.draft,
    PLAN_BY_ROLE: plan_by_role.draft,
}


async def plan(feature: FeatureRun) -> FeatureRun:
    """The feature, with the work profile that its stories get."""
    if feature.request.continue_from <= PLAN_REVIEW:
        await _plan_until_accepted(feature)
    await _set_call_budget(feature)
    return await choose_profile(feature, after_planning=True)


async def choose_profile(feature: FeatureRun, *, after_planning: bool) -> FeatureRun:
    """Choose by what is known of the work: once before planning, and again after it."""
    step = "profile" if after_planning else "first-profile"

    async def choose() -> WorkProfile:
        return _profile_for_work(feature)

    return replace(feature, profile=await feature.run.step(step, WorkProfile, choose))


def _profile_for_work(feature: FeatureRun) -> WorkProfile:
    request, stories = feature.request, story_list.without_repairs(feature)
    has_plan = stories if request.amends_product else feature.has("prd.md") or feature.has("tasks.md")
    if has_plan or request.continue_from > PLANNING:
        is_small_change = [story.id for story in stories] == [story_list.SMALL_CHANGE_ID]
    else:
        is_short = len(request.requirement.encode()) <= work_profile.MAX_SMALL_CHANGE_BYTES
        is_small_change = is_short and feature.base is not None and DEVELOPMENT in feature.pack.config.stages
    return work_profile.choose(request, is_small_change=is_small_change, stories=len(stories))


async def _set_call_budget(feature: FeatureRun) -> None:
    async def set_budget() -> None:
        story_count = len(story_list.without_repairs(feature)) or 1
        budgets.set_expected_calls(feature.run, _profile_for_work(feature).expected_calls(story_count))

    await feature.run.once("size", set_budget)


async def restart_with_plan(feature: FeatureRun) -> FeatureRun:
    """With a plan, after the builder found the change too large to make without one."""
    restarted = replace(feature.within("planned"), profile=work_profile.ONE_STORY)

    async def discard_stories() -> None:
        shutil.rmtree(feature.path(specs.STORIES_FOLDER), ignore_errors=True)
        await feature.land_documents("plan the change first")
        await stage_status.reset(feature)
        feature.run.log("note", "This is more than a small change, so it is planned first")

    await restarted.run.once("reset", discard_stories)
    return restarted


async def _plan_until_accepted(feature: FeatureRun) -> None:
    # Documents that the run did not write are rewritten only on a person's word.
    rewrites_left = (
        feature.run.config.pipeline.review_rounds if feature.request.continue_from == PLANNING else 0
    )
    must_amend_plan = (
        feature.request.amends_product and feature.profile.planning != NO_PLAN and feature.has("prd.md")
    )
    objections = [Objection("prd.md", _AMENDMENT_INSTRUCTIONS)] if must_amend_plan else []
    for number in itertools.count(1):
        this_pass = feature.within(f"plan-{number}")
        objections, is_from_user = await _draft_and_review(this_pass, objections)
        if not objections:
            return
        if not is_from_user and (rewrites_left := rewrites_left - 1) < 0:
            reasons = "\n".join(f"- {each.artifact}: {each.reason}" for each in objections)
            if comment := stage_status.halt_at_limit(this_pass, f"The plan was rejected:\n{reasons}"):
                objections = [*objections, *_objections_from_comment(comment)]


async def _draft_and_review(feature: FeatureRun, objections: list[Objection]) -> tuple[list[Objection], bool]:
    """Returns what must change, and whether it is the user who says so."""
    needs_plan = feature.profile.planning != NO_PLAN
    if objections or feature.request.continue_from == PLANNING:
        async with stage_status.running_stage(feature, PLANNING):
            await _PLAN_WRITERS[feature.profile.planning](feature, objections)
            await plugin_steps.run_plugin_roles(feature, PLANNING)
        if gate_objections := await _plugin_objections(feature, PLANNING):
            return gate_objections, False
        if needs_plan and feature.request.approval_level == "interactive":
            comment, _ = await stage_status.ask_for_approval(feature, "design", "The design", PLAN_DOCUMENTS)
            if comment:
                return _objections_from_comment(comment), True
    if PLAN_REVIEW in feature.pack.config.stages:
        async with stage_status.running_stage(feature, PLAN_REVIEW) as attempt:
            if needs_plan:
                if lead_objections := await tech_review.review_plan(feature):
                    attempt.failure = "The tech lead rejected the plan."
                    return lead_objections, False
                await story_list.split_plan_into_stories(feature)
            await plugin_steps.run_plugin_roles(feature, PLAN_REVIEW)
        if gate_objections := await _plugin_objections(feature, PLAN_REVIEW):
            return gate_objections, False
    else:
        stage_status.skip(feature, PLAN_REVIEW)
        if needs_plan:
            await story_list.split_plan_into_stories(feature)
    return ([] if feature.request.approval_level == "off" else await _ask_user(feature)), True


async def _ask_user(feature: FeatureRun) -> list[Objection]:
    await _set_call_budget(feature)
    scope = product_scope.load(feature)
    titles = [shortened(story.title, 200) for story in story_list.without_repairs(feature)]
    comment, answered = await stage_status.ask_for_approval(
        feature,
        "plan",
        "The plan",
        ["SPEC.md"] if feature.profile.planning == NO_PLAN else [*story_list.PLAN_AND_REVIEW, "tasks.md"],
        questions=scope.questions,
        outline=Outline(scope.will_build or titles, scope.left_out),
    )
    if comment:
        changed_answers = [f"{each.text} {each.answer}" for each in answered if each.is_changed]
        return _objections_from_comment("\n".join([comment, *changed_answers]))
    if answered:
        await tech_review.apply_answers(feature.within("answers"), answered)
    return []


def _objections_from_comment(comment: str) -> list[Objection]:
    return [Objection("prd.md", f"The user says: {comment}")]


async def _plugin_objections(feature: FeatureRun, stage: int) -> list[Objection]:
    report = await plugin_steps.run_gates_after(feature, stage)
    return [] if report.passed else [Objection("prd.md", f"A gate refused the plan:\n{report.evidence()}")]
