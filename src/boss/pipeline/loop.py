"""plan -> build -> try -> mend -> release -> hand over"""

import itertools
from dataclasses import replace

from boss.epic.summary import EpicResult
from boss.pipeline import (
    development,
    extensions,
    handing_over,
    launching,
    mending,
    packs,
    process,
    product,
    quality,
    settling,
    tracking,
    trying,
    workspace,
)
from boss.pipeline.answers import DeployPlan
from boss.pipeline.development import NeedsPlan, Repair
from boss.pipeline.feature import Feature
from boss.pipeline.quality import Findings
from boss.pipeline.request import FeatureRequest
from boss.runs.run import Run
from boss.state.delivery import Delivery
from boss.state.records import Outcome


async def execute(run: Run) -> Outcome:
    feature = await _open(run)
    if not run.has_done("needs-plan"):
        try:
            return await _course(feature)
        except NeedsPlan:
            run.mark_done("needs-plan")
    return await _course(await settling.start_again(feature))


async def _course(feature: Feature) -> Outcome:
    feature = await settling.plan(feature)
    delivery = await _build_until_released(feature)
    handing_over.save(feature)
    for number in (2, 3, 4):
        tracking.skip(feature, number)
    return Outcome("completed", url=delivery.url if delivery else None)


async def _open(run: Run) -> Feature:
    request = run.request(FeatureRequest)
    base = await workspace.base_revision(run, request)
    pack = packs.for_request(request, run.policy_root)
    feature = Feature(
        replace(run, config=pack.applied_to(run.config.for_app(request.app))),
        request,
        pack,
        base,
        process.FULL,
    )
    await run.once("reset", lambda: tracking.reset(feature))
    await run.once("browser", lambda: quality.warn_of_no_browser(feature))
    await feature.take_edits()
    await workspace.commit_accepted_policy(run)
    if request.is_change:
        await product.take_over(feature)
    return await settling.with_process(feature, "first-process")


async def _build_until_released(feature: Feature) -> Delivery | None:
    """Stages 3 and 4. Each round after the first begins by mending what the one before it found."""
    stages, allowed = feature.pack.config.stages, feature.run.config.pipeline.repair_rounds
    built, findings = EpicResult([], {}, []), None
    repair: Repair | None = None
    for number in itertools.count(1):
        this = feature.within(f"release-{number}")
        if 3 in stages and (repair or (number == 1 and feature.request.continue_from <= 3)):
            built = await _build(feature, this, repair)
        repair = mending.needed(this, await extensions.gates_after(this, 3)) if 3 in stages else None
        if repair is None:
            if 4 not in stages:
                return None
            async with tracking.stage(this, 4) as attempt:
                judged_code = await this.run.step("code", str, lambda: workspace.code_state(feature.run))
                findings, proposal = await _try(this, built, findings)
                repair = mending.needed(this, findings.report, findings.open_bugs, may_ship=allowed <= 0)
                repair = repair or await mending.before_release(this, judged_code)
                if repair is None:
                    released = await mending.release_or_repair(this, findings, proposal)
                    if not isinstance(released, Repair):
                        return released
                    repair = released
                attempt.failure = repair.reason
        repair = repair if repair.instructions else None
        if repair and not repair.by_person and (allowed := allowed - 1) < 0:
            repair = await mending.after_giving_up(this, repair)
    raise AssertionError("unreachable")


async def _build(feature: Feature, this_round: Feature, repair: Repair | None) -> EpicResult:
    async with tracking.stage(this_round, 3):
        built = await development.develop(feature, this_round.run, repair)
        await extensions.add_artifacts(this_round, 3)
    return built


async def _try(
    feature: Feature, built: EpicResult, earlier: Findings | None
) -> tuple[Findings, DeployPlan | None]:
    """All that Boss, QA and the reviewer can find is found in one round, so that one call mends it."""

    async def look() -> Findings:
        return await quality.first_look(feature, built, earlier, development.resolutions(feature, built))

    findings = await feature.run.step("first-look", Findings, look, "checking the whole product")
    proposal, start = await launching.plan(feature, findings.report)
    findings = await trying.try_product(feature, findings, proposal, starts=not (start and start.blocks))
    await extensions.add_artifacts(feature, 4)
    await tracking.fire(feature, "pre-gate", 4)
    findings = await quality.judge(feature, findings)
    if proposal and start:
        findings = await launching.judge(feature, findings, proposal, start)
    await tracking.fire(feature, "post-gate", 4)
    return findings, proposal if start else None
