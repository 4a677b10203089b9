"""Releasing what has passed the gates, and recording it in deploy-report.md and the receipt."""

from dataclasses import replace

from boss.deploy import launch, running
from boss.deploy.delivery import deliver
from boss.deploy.launch import Launch
from boss.deploy.releases import FailedOnData
from boss.errors import Failed, Paused
from boss.gates import receipt
from boss.pipeline import code_changes, launching, quality_gates
from boss.pipeline.answers import DeployPlan
from boss.pipeline.development import Repair
from boss.pipeline.feature import FeatureRun
from boss.pipeline.quality_gates import ProductFindings
from boss.pipeline.release_candidate import candidate_of
from boss.state import branches
from boss.state.delivery import DELIVERY, Delivery
from boss.state.stages import QA_AND_RELEASE

_FAILED_ON_DATA = "unfit"


async def release_or_request_repair(
    feature: FeatureRun, findings: ProductFindings, deploy_plan: DeployPlan | None
) -> Delivery | Repair | None:
    """A fault that only real data shows is mended on a person's word, since its error may quote that data."""
    run = feature.run
    if not run.has_done(_FAILED_ON_DATA):
        try:
            return await _deliver_and_record(feature, findings, deploy_plan)
        except FailedOnData as failure:
            fix = f"`{feature.resume_command}` tries again, and then gives that error to the developer."
            advice = run.raise_until_resumed(_FAILED_ON_DATA, Failed(failure.message, fix))
            evidence = f"{failure.message}\n{advice}".strip()

    async def record() -> Repair:
        text = feature.prompt("repair", evidence=evidence, bugs=[])
        return Repair("The release failed on a copy of the data.", text, exempt_from_limit=True)

    return await run.step(_FAILED_ON_DATA, Repair, record)


async def _deliver_and_record(
    feature: FeatureRun, findings: ProductFindings, deploy_plan: DeployPlan | None
) -> Delivery | None:
    """Deliver the product, unless deployment is skipped, and commit the receipt."""
    run, subject = feature.run, quality_gates.subject_with_criteria(feature, findings)
    delivery = None
    if deploy_plan:
        effective_launch = launching.launch_with_config(feature, deploy_plan)
        subject = replace(subject, launch=effective_launch, sample_data=deploy_plan.sample_data)
    if deploy_plan and branches.load_own_branch(run.journal):  # the live app runs only what has been merged
        feature.save("deploy-report.md", QA_AND_RELEASE, deploy_plan.document, {"status": "rehearsed"})
    elif deploy_plan:
        launch.save(run.directory, effective_launch)
        if effective_launch.target == "local" and not running.status(feature.app).running:
            run.forget("deliver")
        delivery = await run.step(
            "deliver", Delivery, lambda: _deliver(feature, effective_launch), "deploying"
        )
        run.journal.put(DELIVERY, delivery)
        section = feature.render_section(
            "deploy", delivery=delivery, commit=await _code_commit(feature), feature=feature.name
        )
        front_matter = {"status": "delivered", "target": delivery.target, "url": delivery.url}
        feature.save("deploy-report.md", QA_AND_RELEASE, f"{deploy_plan.document}\n\n{section}", front_matter)
    await run.once(
        "receipt",
        lambda: receipt.write(subject, findings.gate_report, quality_gates.criteria_table(feature, findings)),
    )
    await feature.land_documents("record the delivery")
    return delivery


async def _deliver(feature: FeatureRun, effective_launch: Launch) -> Delivery:
    run = feature.run
    if effective_launch.target != "local" and (
        complaint := await code_changes.uncommitted_edits_message(run.destination_git)
    ):
        raise Paused(complaint, f"Commit or stash them, then run `{feature.resume_command}`.")
    passed_subject = replace(feature.gate_subject(), launch=effective_launch, revision=await run.git.head())
    delivery = await deliver(run.directory, candidate_of(passed_subject, feature.name))
    for warning in delivery.warnings:
        run.journal.log("warning", "deploy", warning)
    return delivery


async def _code_commit(feature: FeatureRun) -> str:
    return await feature.run.git.text("log", "-1", "--format=%H", "--", ".", ":(exclude).boss")
