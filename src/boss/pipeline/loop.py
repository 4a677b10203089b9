"""requirement -> 1 plan -> 2 review, split -> 3 develop -> 4 gate, deploy -> URL"""

import contextlib
import functools
import itertools
from dataclasses import replace

from boss.deploy.delivery import Delivery
from boss.documents import stories
from boss.epic.summary import EpicResult
from boss.errors import Failed, SetupError
from boss.gates.results import GateReport
from boss.pipeline import (
    development,
    extensions,
    launching,
    packs,
    planning,
    quality,
    review,
    splitting,
    tracking,
    trials,
    workspace,
)
from boss.pipeline.answers import Bug, Objection
from boss.pipeline.development import Repair
from boss.pipeline.feature import Feature
from boss.pipeline.request import FeatureRequest
from boss.runs import budgets
from boss.runs.run import Run
from boss.state.records import Outcome


async def execute(run: Run) -> Outcome:
    request = run.request(FeatureRequest)
    base = await workspace.base_revision(run, request.continue_from)
    pack = packs.for_request(request, run.policy_root)
    feature = Feature(replace(run, config=pack.applied_to(run.config)), request, pack, base)
    await run.once("reset", lambda: tracking.reset(feature))
    await trials.set_aside(run)
    await workspace.commit_accepted_policy(run)
    if request.continue_from <= 2:
        await _settle_plan(feature)
    _size_budget(feature)
    delivery = await _build_until_released(feature)
    for number in (2, 3, 4):
        tracking.skip(feature, number)
    return Outcome("completed", url=delivery.url if delivery else None)


async def _settle_plan(feature: Feature) -> None:
    """Stages 1 and 2, until the tech lead and the user accept the plan."""
    # Documents that the run did not write are rewritten only on a person's word.
    allowed = feature.run.config.pipeline.review_rounds if feature.request.continue_from == 1 else 0
    objections: list[Objection] = []
    for number in itertools.count(1):
        this = feature.within(f"plan-{number}")
        objections, by_person = await _plan(this, objections)
        if not objections:
            return
        if not by_person and (allowed := allowed - 1) < 0:
            reasons = "\n".join(f"- {each.artifact}: {each.reason}" for each in objections)
            if comment := _give_up(this, f"The plan was rejected:\n{reasons}"):
                objections = [*objections, Objection("prd.md", f"The user says: {comment}")]


async def _plan(feature: Feature, objections: list[Objection]) -> tuple[list[Objection], bool]:
    """One pass. Returns what must change, and whether it is the user who says so."""
    confirms = feature.request.confirms
    if objections or feature.request.continue_from == 1:
        async with tracking.stage(feature, 1):
            await planning.draft(feature, objections)
            await extensions.add_artifacts(feature, 1)
        if refused := await _plugin_objections(feature, 1):
            return refused, False
        if confirms == "interactive" and (
            comment := await tracking.confirm(feature, "design", "The design", planning.ARTIFACTS)
        ):
            return [Objection("prd.md", f"The user says: {comment}")], True
    if 2 in feature.pack.config.stages:
        async with tracking.stage(feature, 2) as attempt:
            if rejected := await review.objections(feature):
                attempt.failure = "The tech lead rejected the plan."
                return rejected, False
            await splitting.split(feature)
            await extensions.add_artifacts(feature, 2)
        if refused := await _plugin_objections(feature, 2):
            return refused, False
    else:
        tracking.skip(feature, 2)
        await splitting.split(feature)
    _size_budget(feature)
    if confirms != "off" and (
        comment := await tracking.confirm(feature, "plan", "The plan", [*splitting.PLAN, "tasks.md"])
    ):
        return [Objection("prd.md", f"The user says: {comment}")], True
    return [], False


def _size_budget(feature: Feature) -> None:
    """Seven documents; and for each story a second developer and QA's review, beside a build's own calls."""
    with contextlib.suppress(SetupError):  # stage 3 writes a missing list, and reports a broken one
        count = len(stories.load(feature.run.place.folder))
        budgets.allow(feature.run, 7 + count * (budgets.CALLS_A_STORY + 2))


async def _plugin_objections(feature: Feature, stage: int) -> list[Objection]:
    report = await extensions.gates_after(feature, stage)
    return [] if report.passed else [Objection("prd.md", f"A gate refused the plan:\n{report.evidence()}")]


async def _build_until_released(feature: Feature) -> Delivery | None:
    """Stages 3 and 4, until the gates pass."""
    stages, allowed = feature.pack.config.stages, feature.run.config.pipeline.repair_rounds
    repair: Repair | None = None
    built = EpicResult([], {}, [])
    for number in itertools.count(1):
        this = feature.within(f"release-{number}")
        result: Repair | Delivery | None = None
        if 3 in stages and (repair or (number == 1 and feature.request.continue_from <= 3)):
            await this.run.once("tools", functools.partial(quality.require_tools, feature))
            async with tracking.stage(this, 3):
                built = await development.develop(feature, this.run, repair)
                await extensions.add_artifacts(this, 3)
        if 3 in stages:
            result = _repair(this, await extensions.gates_after(this, 3), [])
        if 4 in stages and result is None:
            result = await _release(this, built)
        if not isinstance(result, Repair):
            return result
        repair = result if result.instructions else None
        if repair and not repair.by_person and (allowed := allowed - 1) < 0:
            repair = await _after_giving_up(this, repair)
    raise AssertionError("unreachable")


async def _release(feature: Feature, built: EpicResult) -> Repair | Delivery | None:
    """Stage 4. Returns the delivery, or why there cannot be one yet."""
    async with tracking.stage(feature, 4) as attempt:
        judged_code = await feature.run.step("code", str, lambda: workspace.code_state(feature.run.git))
        findings = await quality.test(feature, built)
        await extensions.add_artifacts(feature, 4)
        await tracking.fire(feature, "pre-gate", 4)
        findings, proposal = await quality.judge(feature, findings), None
        if findings.report.passed and not feature.pack.config.skip_deploy:
            proposal, start = await launching.plan(feature)
            findings = await launching.judge(feature, findings, proposal, start)
        await tracking.fire(feature, "post-gate", 4)
        repair = _repair(feature, findings.report, findings.bugs) or await _last_word(feature, judged_code)
        if repair:
            attempt.failure = repair.reason
            return repair
        return await launching.release(feature, findings, proposal)


async def _last_word(feature: Feature, judged_code: str) -> Repair | None:
    if feature.request.confirms == "interactive" and (
        comment := await tracking.confirm(feature, "release", "The release", ["qa-report.md"])
    ):
        return Repair("The user sent the release back.", f"The user asks for this: {comment}", by_person=True)
    if await workspace.has_changed(feature.run, judged_code):
        return Repair("The code changed after it was judged, so it is judged again.", "")
    return None


def _repair(feature: Feature, report: GateReport, bugs: list[Bug]) -> Repair | None:
    if report.passed:
        return None
    blocking = [bug for bug in bugs if bug.blocks]
    roles = {bug.role for bug in blocking} or {"backend"}
    text = feature.prompt(
        "repair", report=feature.relative("qa-report.md"), evidence=report.evidence(), bugs=blocking
    )
    return Repair(
        f"The gates did not pass:\n{report.evidence(5)}", text, "both" if len(roles) > 1 else roles.pop()
    )


async def _after_giving_up(feature: Feature, repair: Repair) -> Repair | None:
    """Halt. On resume, code that a person has changed meanwhile is judged before any more is spent on it."""
    before = await feature.run.step("code-at-halt", str, lambda: workspace.code_state(feature.run.git))
    comment = _give_up(feature, repair.reason)

    async def mended_by_hand() -> bool:
        return await workspace.code_state(feature.run.git) != before

    if comment:
        return Repair(repair.reason, f"{repair.instructions}\nThe user says: {comment}", repair.role)
    return None if await feature.run.step("mended", bool, mended_by_hand) else repair


def _give_up(feature: Feature, reason: str) -> str:
    fix = f'`{feature.resume_command}` allows one more round; add `--send-back "ADVICE"` to guide it.'
    return feature.run.halt("limit", Failed(reason, fix))
