"""Stage 4, second half: how the application starts, gate2, and the delivery."""

import itertools
from dataclasses import replace

import msgspec

from boss.deploy import apps, launch
from boss.deploy.delivery import Delivery, LaunchFailed, deliver, rehearse
from boss.deploy.launch import Launch
from boss.gates import receipt
from boss.gates.app_checkout import app_checkout, app_variables
from boss.gates.results import Check, Gate, GateReport, Problem
from boss.gates.runner import run_gates
from boss.pipeline import extensions, quality
from boss.pipeline.answers import DeployPlan
from boss.pipeline.authoring import Commission, author
from boss.pipeline.feature import Feature
from boss.pipeline.quality import Findings

_WORKING_PLAN = "deploy-plan"


async def plan(feature: Feature) -> tuple[DeployPlan, Check]:
    """A way to start the application, and whether it worked when Boss tried it."""
    config = feature.run.config
    if launch.is_complete(config.deploy):
        document = feature.without_author(feature.name)
        proposal = DeployPlan(document, launch.effective(None, config.deploy))
        return proposal, await _try(feature, proposal, configured=True)

    async def earlier() -> list[DeployPlan]:
        return [known] if (known := feature.run.journal.get(_WORKING_PLAN, DeployPlan)) else []

    reused, feedback = await feature.run.step("earlier-plan", list[DeployPlan], earlier), list[str]()
    for number in itertools.count(1):
        attempt = feature.within(f"launch-{number}")
        proposal = reused[0] if reused and number == 1 else await _ask(attempt, feedback)
        check = await _try(attempt, proposal, configured=False)
        if not check.blocks or check.problems or number > config.pipeline.launch_rounds:
            break
        feedback = [
            f"Boss tried {msgspec.json.encode(proposal.launch).decode()}, and it failed: {check.detail}"
        ]
    return proposal, check


async def _ask(feature: Feature, feedback: list[str]) -> DeployPlan:
    role = "devops" if "devops" in feature.pack.roles else feature.pack.developers[0]
    order = Commission(
        role,
        "deploy-report.md",
        ["architecture.md", "tech-review.md", *extensions.artifacts(feature, 4)],
        feedback=feedback,
        role_prompt=feature.role_prompt("devops"),
        tries_things=True,
    )
    config = feature.run.config.deploy
    return await author(
        feature, order, DeployPlan, lambda a: launch.faults(launch.effective(a.launch, config))
    )


async def _try(feature: Feature, proposal: DeployPlan, *, configured: bool) -> Check:
    run = feature.run

    async def attempt() -> Check:
        chosen = _effective(feature, proposal)
        try:
            async with app_checkout(feature.subject(), chosen) as copy:
                await rehearse(copy.site.environment, chosen, run.config.deploy, copy.variables)
        except LaunchFailed as failure:
            if configured:  # the user's own command, so no agent is paid to guess at it
                raise
            return Check("start", "failed", failure.message)
        if copy.left_behind:
            problems = [Problem("git does not ignore this file", path) for path in copy.left_behind]
            return Check("start", "failed", "Building and starting it changes the working tree.", problems)
        run.journal.put(_WORKING_PLAN, proposal)
        return Check("start", "passed", "It builds and starts.")

    return await run.step("rehearsal", Check, attempt)


async def judge(feature: Feature, findings: Findings, proposal: DeployPlan, start: Check) -> Findings:
    """Add gate2 to the findings; or, if the application did not start, that."""

    async def run() -> Findings:
        gates = [Gate("launch", [start])] if start.blocks else []
        if not start.blocks and "gate2" in quality.gate_names(feature):
            subject = replace(quality.subject(feature, findings), launch=_effective(feature, proposal))
            gates = (await run_gates(["gate2"], subject)).gates
        report = msgspec.structs.replace(findings.report, gates=findings.report.gates + gates)
        judged = msgspec.structs.replace(findings, report=report)
        await quality.publish(feature, judged)
        extensions.require_available(feature, GateReport(gates))
        return judged

    return await feature.run.step("gate2", Findings, run)


async def release(feature: Feature, findings: Findings, proposal: DeployPlan | None) -> Delivery | None:
    """Deliver the product, unless deployment is skipped, and commit the receipt."""
    run, subject = feature.run, quality.subject(feature, findings)
    delivery = None
    if proposal:
        chosen = _effective(feature, proposal)
        subject = replace(subject, launch=chosen)
        launch.save(run.place, chosen)
        if chosen.target == "local" and not apps.status(run.place).running:
            run.forget("deliver")
        delivery = await run.step("deliver", Delivery, lambda: _deliver(feature, chosen))
        run.journal.put("delivery", delivery)
        facts = feature.facts(
            "deploy", delivery=delivery, commit=await _code_commit(feature), feature=feature.name
        )
        front = {"status": "delivered", "target": delivery.target, "url": delivery.url}
        feature.save("deploy-report.md", 4, f"{proposal.document}\n\n{facts}", front)
    await run.once(
        "receipt", lambda: receipt.write(subject, findings.report, quality.table(feature, findings))
    )
    await feature.commit("record the delivery")
    return delivery


async def _deliver(feature: Feature, chosen: Launch) -> Delivery:
    run = feature.run
    return await deliver(run.place, chosen, run.config.deploy, await app_variables(feature.subject(), chosen))


async def _code_commit(feature: Feature) -> str:
    return await feature.run.git.text("log", "-1", "--format=%H", "--", ".", ":(exclude).boss")


def _effective(feature: Feature, proposal: DeployPlan) -> Launch:
    return launch.effective(proposal.launch, feature.run.config.deploy)
