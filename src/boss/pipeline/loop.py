"""The pipeline: plan -> build -> try -> mend -> release -> hand over."""

import itertools
from dataclasses import dataclass, field, replace

from boss.epic.summary import EpicResult
from boss.pipeline import (
    code_changes,
    delivered_product,
    development,
    launching,
    mending,
    packs,
    planning,
    plugin_steps,
    qa,
    quality_gates,
    release,
    repository,
    stage_status,
    work_profile,
)
from boss.pipeline.answers import DeployPlan
from boss.pipeline.development import NeedsPlan, Repair
from boss.pipeline.feature import FeatureRun
from boss.pipeline.hand_over import hand_over
from boss.pipeline.mending import Recheck
from boss.pipeline.quality_gates import ProductFindings
from boss.pipeline.request import FeatureRequest
from boss.runs.run import Run
from boss.state.delivery import Delivery
from boss.state.records import Outcome
from boss.state.stages import DEVELOPMENT, QA_AND_RELEASE


@dataclass
class _State:
    """What one step hands to the next, and one round to the next."""

    repairs_left: int
    repair: Repair | None = None
    built: EpicResult = field(default_factory=lambda: EpicResult([], {}, []))
    findings: ProductFindings | None = None
    deploy_plan: DeployPlan | None = None
    delivery: Delivery | None = None


async def execute(run: Run) -> Outcome:
    feature = await _prepare_feature(run)
    if not run.has_done("needs-plan"):
        try:
            return await _run_stages(feature)
        except NeedsPlan:  # a small change is built with no plan, unless its developer asks for one
            run.mark_done("needs-plan")
    return await _run_stages(await planning.restart_with_plan(feature))


async def _run_stages(feature: FeatureRun) -> Outcome:
    feature = await planning.plan(feature)
    state = _State(repairs_left=feature.run.config.pipeline.repair_rounds)
    for number in itertools.count(1):
        this_round = feature.within(f"release-{number}")
        problem: Repair | Recheck | None
        problem = await _build(feature, this_round, state, is_first_round=number == 1)
        if not problem and QA_AND_RELEASE in feature.pack.config.stages:
            async with stage_status.running_stage(this_round, QA_AND_RELEASE) as attempt:
                problem = await _try_product(this_round, state) or await _release(this_round, state)
                attempt.failure = problem.reason if problem else ""
        if not problem:
            break
        if isinstance(problem, Recheck):
            state.repair = None
        else:
            state.repair = await _spend_repair_round(this_round, state, problem)
    return hand_over(feature, state.delivery)


async def _prepare_feature(run: Run) -> FeatureRun:
    request = run.request(FeatureRequest)
    base = await repository.base_revision(run, request)
    pack = packs.for_request(request, run.pinned_policy_dir)
    config = pack.applied_to(run.config.for_app(request.app))
    feature = FeatureRun(replace(run, config=config), request, pack, base, work_profile.FULL)
    await run.once("reset", lambda: stage_status.reset(feature))
    await run.once("browser", lambda: quality_gates.warn_of_no_browser(feature))
    await feature.commit_external_edits()
    await repository.commit_accepted_policy(run)
    if request.amends_product:
        await delivered_product.prepare_change(feature)
    return await planning.choose_profile(feature, after_planning=False)


async def _build(
    feature: FeatureRun, this_round: FeatureRun, state: _State, *, is_first_round: bool
) -> Repair | None:
    """Stage 3: the stories in the first round, and a repair in each later one."""
    if DEVELOPMENT not in feature.pack.config.stages:
        return None
    if state.repair or (is_first_round and feature.request.continue_from <= DEVELOPMENT):
        async with stage_status.running_stage(this_round, DEVELOPMENT):
            state.built = await development.build_stories(feature, this_round.run, state.repair)
            await plugin_steps.run_plugin_roles(this_round, DEVELOPMENT)
    return mending.repair_request_for(this_round, await plugin_steps.run_gates_after(this_round, DEVELOPMENT))


async def _try_product(feature: FeatureRun, state: _State) -> Repair | Recheck | None:
    """The gates, QA and the reviewer all report in one round, so that one call mends all that they find."""
    code_hash = await feature.run.step("code", str, lambda: code_changes.land_and_hash_code(feature.run))
    findings = await quality_gates.run_before_qa(feature, state.built, state.findings)
    deploy_plan, start_check = await launching.find_and_try_start_command(feature, findings.gate_report)
    findings = await qa.run_qa_and_code_review(
        feature, findings, deploy_plan, start_failed=bool(start_check and start_check.blocks)
    )
    await plugin_steps.run_plugin_roles(feature, QA_AND_RELEASE)
    await stage_status.run_plugin_hooks(feature, "pre-gate", QA_AND_RELEASE)
    findings = await quality_gates.run_after_qa(feature, findings)
    if deploy_plan and start_check:
        findings = await quality_gates.check_running_app(feature, findings, deploy_plan, start_check)
    await stage_status.run_plugin_hooks(feature, "post-gate", QA_AND_RELEASE)
    state.findings, state.deploy_plan = findings, deploy_plan if start_check else None
    repair = mending.repair_request_for(
        feature, findings.gate_report, findings.bugs_to_mend, accept_open_bugs=state.repairs_left <= 0
    )
    return (
        repair
        or await mending.ask_for_release_approval(feature)
        or await mending.repair_for_feedback(feature)
        or await mending.request_recheck_if_changed(feature, code_hash)
    )


async def _spend_repair_round(feature: FeatureRun, state: _State, repair: Repair) -> Repair | None:
    """What the next round builds. None if a person mended the code by hand while the run was halted."""
    if repair.exempt_from_limit:
        return repair
    state.repairs_left -= 1
    return repair if state.repairs_left >= 0 else await mending.halt_out_of_repairs(feature, repair)


async def _release(feature: FeatureRun, state: _State) -> Repair | None:
    assert state.findings
    released = await release.release_or_request_repair(feature, state.findings, state.deploy_plan)
    if isinstance(released, Repair):
        return released
    state.delivery = released
    return None
