"""Stage 4, second half: how the application starts, gate2, and the delivery."""

from dataclasses import replace

import msgspec

from boss.deploy import apps, launch, lookup, running
from boss.deploy.delivery import LaunchFailed, deliver, rehearse
from boss.deploy.launch import Launch
from boss.errors import Paused
from boss.gates import receipt
from boss.gates.app_checkout import app_checkout
from boss.gates.results import Check, Gate, GateReport, Problem
from boss.gates.runner import run_gates
from boss.pipeline import deploying, extensions, quality, workspace
from boss.pipeline.answers import DeployPlan
from boss.pipeline.authoring import DocumentRequest, author
from boss.pipeline.feature import Feature
from boss.pipeline.quality import Findings
from boss.state import branches, feedback
from boss.state.delivery import DELIVERY, Delivery
from boss.state.journal import Key

_WORKING_PLAN = Key("deploy-plan", DeployPlan)


def propose(feature: Feature, proposed: Launch, sample_data: str = "") -> None:
    """A way to start the application, to be tried before DevOps is asked for one."""
    proposal = DeployPlan(feature.without_author(feature.name), proposed, sample_data)
    feature.run.journal.put(_WORKING_PLAN, proposal)


def proposed(feature: Feature) -> DeployPlan | None:
    """The plan's way to start the application, or the last that worked, under what the config says."""
    known = feature.run.journal.get(_WORKING_PLAN)
    if not known and feature.process.planning == "none" and (earlier := lookup.delivered(_app(feature))):
        known = DeployPlan(feature.without_author(feature.name), earlier.launch)
    if not known and launch.is_complete(feature.run.config.deploy):
        known = DeployPlan(feature.without_author(feature.name), Launch())
    return known and msgspec.structs.replace(known, launch=_effective(feature, known))


async def plan(feature: Feature, report: GateReport) -> tuple[DeployPlan | None, Check | None]:
    """A way to start the application, and whether it worked, if Boss tried it for a delivery."""
    config = feature.run.config

    async def earlier() -> list[DeployPlan]:
        return [known] if (known := proposed(feature)) else []

    reused = await feature.run.step("earlier-plan", list[DeployPlan], earlier)
    is_broken = any(c.blocks and c.name in ("build", "tests") for gate in report.gates for c in gate.checks)
    if is_broken or feature.pack.config.skip_deploy:
        return reused[0] if reused else None, None
    if reused and launch.is_complete(config.deploy):
        return reused[0], await _try(feature, reused[0], configured=True)
    first = feature.within("launch-1")

    async def take() -> list[str]:
        told = feedback.take(first.run.journal, first.run.scope, [4])
        return [f"A deployment that followed your last plan went wrong:\n{each.text}" for each in told]

    events = await first.run.step("feedback", list[str], take)
    proposal = reused[0] if reused and not events else await _ask(first, events)
    check = await _try(first, proposal, configured=False)
    for number in range(2, config.pipeline.launch_rounds + 2):
        if not check.blocks or check.problems:
            break
        attempt, tried = feature.within(f"launch-{number}"), msgspec.json.encode(proposal.launch).decode()
        answer = await _ask(attempt, [f"Boss tried {tried}, and it failed: {check.detail}"])
        if _effective(feature, answer) == _effective(feature, proposal):  # the fault is in the code
            break
        proposal = msgspec.structs.replace(answer, sample_data=answer.sample_data or proposal.sample_data)
        check = await _try(attempt, proposal, configured=False)
    return proposal, check


async def _ask(feature: Feature, faults: list[str]) -> DeployPlan:
    role = "devops" if "devops" in feature.pack.roles else feature.pack.developers[0]
    order = DocumentRequest(
        role,
        "deploy-report.md",
        ["architecture.md", "tech-review.md", *extensions.artifacts(feature, 3)],
        feedback=faults,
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

    return await run.step("rehearsal", Check, attempt, "building and starting the app")


async def judge(feature: Feature, findings: Findings, proposal: DeployPlan, start: Check) -> Findings:
    """Add gate2 to the findings; or, if the application did not start, that."""

    async def run() -> Findings:
        gates = [Gate("launch", [start])] if start.blocks else []
        if not start.blocks and "gate2" in quality.gate_names(feature):
            subject = replace(quality.subject(feature, findings), launch=_effective(feature, proposal))
            subject = replace(subject, sample_data=proposal.sample_data)
            gates = (await run_gates(["gate2"], subject)).gates
        report = msgspec.structs.replace(findings.report, gates=findings.report.gates + gates)
        judged = msgspec.structs.replace(findings, report=report)
        await quality.publish(feature, judged)
        extensions.require_available(feature, GateReport(gates))
        return judged

    return await feature.run.step("gate2", Findings, run, "checking the running app")


async def release(feature: Feature, findings: Findings, proposal: DeployPlan | None) -> Delivery | None:
    """Deliver the product, unless deployment is skipped, and commit the receipt."""
    run, subject = feature.run, quality.subject(feature, findings)
    delivery = None
    if proposal:
        chosen = _effective(feature, proposal)
        subject = replace(subject, launch=chosen, sample_data=proposal.sample_data)
    if proposal and branches.load(run.journal):  # the live app runs only what has been merged
        feature.save("deploy-report.md", 4, proposal.document, {"status": "rehearsed"})
    elif proposal:
        launch.save(run.directory, chosen)
        if chosen.target == "local" and not running.status(_app(feature)).running:
            run.forget("deliver")
        delivery = await run.step("deliver", Delivery, lambda: _deliver(feature, chosen), "deploying")
        run.journal.put(DELIVERY, delivery)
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
    if chosen.target != "local" and (edited := await workspace.unjudged_edits(run.project)):
        raise Paused(edited, f"Commit or stash them, then run `{feature.resume_command}`.")
    judged = replace(feature.subject(), launch=chosen, revision=await run.git.head())
    delivery = await deliver(run.directory, deploying.candidate(judged, feature.name))
    for warning in delivery.warnings:
        run.journal.log("warning", "deploy", warning)
    return delivery


async def _code_commit(feature: Feature) -> str:
    return await feature.run.git.text("log", "-1", "--format=%H", "--", ".", ":(exclude).boss")


def _app(feature: Feature) -> apps.App:
    return apps.named(feature.run.directory.root, feature.run.config.deploy.app)


def _effective(feature: Feature, proposal: DeployPlan) -> Launch:
    return launch.effective(proposal.launch, feature.run.config.deploy)
