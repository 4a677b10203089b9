"""Finding commands that build and start the application."""

import msgspec

from boss.deploy import launch, lookup
from boss.deploy.delivery import trial_start
from boss.deploy.launch import Launch
from boss.deploy.shell import LaunchFailed
from boss.gates.app_checkout import app_checkout
from boss.gates.results import Check, GateReport, Problem
from boss.pipeline import plugin_steps
from boss.pipeline.answers import DeployPlan
from boss.pipeline.authoring import DocumentRequest, ask_for_document
from boss.pipeline.feature import FeatureRun
from boss.pipeline.work_profile import NO_PLAN
from boss.state import feedback
from boss.state.journal import Key
from boss.state.stages import DEVELOPMENT, QA_AND_RELEASE

_DEPLOY_PLAN = Key("deploy-plan", DeployPlan)


def save_deploy_plan(feature: FeatureRun, proposed: Launch, sample_data: str = "") -> None:
    """A way to start the application, to be tried before DevOps is asked for one."""
    deploy_plan = DeployPlan(feature.stub_document(feature.name), proposed, sample_data)
    feature.run.journal.put(_DEPLOY_PLAN, deploy_plan)


def known_deploy_plan(feature: FeatureRun) -> DeployPlan | None:
    """The plan's way to start the application, or the last that worked, under what the config says."""
    known = feature.run.journal.get(_DEPLOY_PLAN)
    if (
        not known
        and feature.profile.planning == NO_PLAN
        and (last_delivery := lookup.last_delivery(feature.app))
    ):
        known = DeployPlan(feature.stub_document(feature.name), last_delivery.launch)
    if not known and launch.is_fully_configured(feature.run.config.deploy):
        known = DeployPlan(feature.stub_document(feature.name), Launch())
    return known and msgspec.structs.replace(known, launch=launch_with_config(feature, known))


async def find_and_try_start_command(
    feature: FeatureRun, report: GateReport
) -> tuple[DeployPlan | None, Check | None]:
    """A way to start the application, and whether it worked, if Boss tried it for a delivery."""
    config = feature.run.config

    async def read_known_plan() -> list[DeployPlan]:
        return [known] if (known := known_deploy_plan(feature)) else []

    known_plans = await feature.run.step("earlier-plan", list[DeployPlan], read_known_plan)
    build_or_tests_failed = any(
        c.blocks and c.name in ("build", "tests") for gate in report.gates for c in gate.checks
    )
    if build_or_tests_failed or feature.pack.config.skip_deploy:
        return known_plans[0] if known_plans else None, None
    if known_plans and launch.is_fully_configured(config.deploy):
        return known_plans[0], await _try_start(feature, known_plans[0], is_from_config=True)
    first_attempt = feature.within("launch-1")

    async def take_feedback() -> list[str]:
        waiting = feedback.take(first_attempt.run.journal, first_attempt.run.scope, [QA_AND_RELEASE])
        return [f"A deployment that followed your last plan went wrong:\n{each.text}" for each in waiting]

    complaints = await first_attempt.run.step("feedback", list[str], take_feedback)
    deploy_plan = (
        known_plans[0]
        if known_plans and not complaints
        else await _ask_for_deploy_plan(first_attempt, complaints)
    )
    check = await _try_start(first_attempt, deploy_plan, is_from_config=False)
    for number in range(2, config.pipeline.launch_rounds + 2):
        if not check.blocks or check.problems:
            break
        attempt = feature.within(f"launch-{number}")
        failed_launch = msgspec.json.encode(deploy_plan.launch).decode()
        new_plan = await _ask_for_deploy_plan(
            attempt, [f"Boss tried {failed_launch}, and it failed: {check.detail}"]
        )
        if launch_with_config(feature, new_plan) == launch_with_config(feature, deploy_plan):
            break  # the fault is in the code
        deploy_plan = msgspec.structs.replace(
            new_plan, sample_data=new_plan.sample_data or deploy_plan.sample_data
        )
        check = await _try_start(attempt, deploy_plan, is_from_config=False)
    return deploy_plan, check


async def _ask_for_deploy_plan(feature: FeatureRun, complaints: list[str]) -> DeployPlan:
    role = "devops" if "devops" in feature.pack.roles else feature.pack.developers[0]
    request = DocumentRequest(
        role,
        "deploy-report.md",
        ["architecture.md", "tech-review.md", *plugin_steps.artifacts(feature, DEVELOPMENT)],
        feedback=complaints,
        role_prompt=feature.role_prompt("devops"),
        may_run_commands=True,
    )
    config = feature.run.config.deploy
    return await ask_for_document(
        feature, request, DeployPlan, lambda a: launch.validation_errors(launch.with_config(a.launch, config))
    )


async def _try_start(feature: FeatureRun, deploy_plan: DeployPlan, *, is_from_config: bool) -> Check:
    run = feature.run

    async def attempt() -> Check:
        effective_launch = launch_with_config(feature, deploy_plan)
        try:
            async with app_checkout(feature.gate_subject(), effective_launch) as app_copy:
                await trial_start(
                    app_copy.checkout.environment, effective_launch, run.config.deploy, app_copy.variables
                )
        except LaunchFailed as failure:
            if is_from_config:  # the user's own command, so no agent is paid to guess at it
                raise
            return Check("start", "failed", failure.message)
        if app_copy.left_behind:
            problems = [Problem("git does not ignore this file", path) for path in app_copy.left_behind]
            return Check("start", "failed", "Building and starting it changes the working tree.", problems)
        run.journal.put(_DEPLOY_PLAN, deploy_plan)
        return Check("start", "passed", "It builds and starts.")

    return await run.step("rehearsal", Check, attempt, "building and starting the app")


def launch_with_config(feature: FeatureRun, deploy_plan: DeployPlan) -> Launch:
    return launch.with_config(deploy_plan.launch, feature.run.config.deploy)
