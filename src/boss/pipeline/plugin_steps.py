"""What plugins add to a stage: further roles, and gates after it."""

from boss.errors import SetupError
from boss.gates import plugin_gates
from boss.gates.results import GateReport
from boss.gates.runner import run_gates
from boss.pipeline import stage_status
from boss.pipeline.answers import Document
from boss.pipeline.authoring import DocumentRequest, ask_for_document
from boss.pipeline.feature import FeatureRun
from boss.pipeline.templates import ARTIFACTS
from boss.plugins import registry


def artifacts(feature: FeatureRun, up_to_stage: int) -> list[str]:
    stages = range(1, up_to_stage + 1)
    return [role.artifact for n in stages for role in registry.roles_for(feature.run.pinned_policy_dir, n)]


async def run_plugin_roles(feature: FeatureRun, stage: int) -> None:
    for role in registry.roles_for(feature.run.pinned_policy_dir, stage):
        reading_list = [
            *(name for name in ARTIFACTS if name != "deploy-report.md"),
            *artifacts(feature, stage - 1),
        ]
        request = DocumentRequest(role.name, role.artifact, reading_list, role_prompt=role.prompt)
        answer = await ask_for_document(feature.within(f"stage-{stage}"), request, Document)

        async def save(request: DocumentRequest = request, answer: Document = answer) -> None:
            feature.save(request.artifact, stage, answer.document, {"role": request.role})
            await feature.land_documents(f"add {request.artifact}")

        await feature.run.once(f"stage-{stage}/{role.artifact}", save)


async def run_gates_after(feature: FeatureRun, stage: int) -> GateReport:
    """The gate plugins of a stage before the last. Those that the pack lists run at the release."""
    names = plugin_gates.for_stage(feature.run.pinned_policy_dir, stage)
    if 4 in feature.pack.config.stages:
        names = [name for name in names if name not in feature.pack.config.gates]
    if not names:
        return GateReport([])

    async def run_and_record() -> GateReport:
        report = await run_gates(names, feature.gate_subject())
        stage_status.record_gates(feature, stage, report)
        stop_if_a_check_could_not_run(feature, report)
        return report

    await stage_status.run_plugin_hooks(feature, "pre-gate", stage)
    report = await feature.run.step(f"gates-{stage}", GateReport, run_and_record)
    await stage_status.run_plugin_hooks(feature, "post-gate", stage)
    return report


def stop_if_a_check_could_not_run(feature: FeatureRun, report: GateReport) -> None:
    """A check that could not run is the machine's fault, so no agent is paid to repair it."""
    if missing := report.with_status("unavailable"):
        raise SetupError(
            "These checks could not run:\n"
            + "\n".join(f"- {check.name}: {check.detail}" for check in missing),
            f"Install what is missing, or waive it under [gates.waive]. Then `{feature.resume_command}`.",
        )
