"""Whether the product goes back to the developers, and with what."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from boss.builder import followup
from boss.deploy import launch
from boss.gates.results import Gate, GateReport
from boss.pipeline import code_changes, stage_status
from boss.pipeline.answers import Bug
from boss.pipeline.development import Repair
from boss.pipeline.feature import FeatureRun
from boss.runs import budgets
from boss.state import feedback
from boss.state.stages import DEVELOPMENT, QA_AND_RELEASE


@dataclass(frozen=True)
class Recheck:
    """Why the product goes through the gates again, with nothing for the developers to do."""

    reason: str


def repair_request_for(
    feature: FeatureRun, report: GateReport, bugs: Sequence[Bug] = (), *, accept_open_bugs: bool = False
) -> Repair | None:
    """A failed check or a medium bug calls for a round, which takes the low bugs too.

    `accept_open_bugs`: the rounds are used up, so bugs that no gate refuses go out, listed in the handover.
    """
    if report.passed and (accept_open_bugs or all(bug.severity == "low" for bug in bugs)):
        return None
    roles = {bug.role for bug in bugs} or {"backend"}
    titles = "\n".join(f"- {bug.id} ({bug.severity}): {bug.title}" for bug in bugs[:5])
    reason = f"Bugs to mend:\n{titles}" if report.passed else f"The gates did not pass:\n{report.evidence(5)}"
    failed = [c for gate in report.gates for c in gate.checks if c.blocks and not (bugs and c.name == "bugs")]
    evidence = GateReport([Gate("", failed)]).evidence() if failed else ""
    text = feature.prompt("repair", evidence=evidence, bugs=bugs)
    return Repair(reason, text, "both" if len(roles) > 1 else roles.pop(), bugs=list(bugs))


async def ask_for_release_approval(feature: FeatureRun) -> Repair | None:
    """A repair if the person sends the release back."""
    if feature.request.approval_level != "interactive":
        return None
    comment, _ = await stage_status.ask_for_approval(feature, "release", "The release", ["qa-report.md"])
    if not comment:
        return None
    return Repair(
        "The user sent the release back.", f"The user asks for this: {comment}", exempt_from_limit=True
    )


async def request_recheck_if_changed(feature: FeatureRun, code_hash: str) -> Recheck | None:
    """The person may have edited the code meanwhile."""
    if await code_changes.land_and_detect_change(feature.run, code_hash):
        return Recheck("The code changed after it was judged, so it is judged again.")
    return None


async def repair_for_feedback(feature: FeatureRun) -> Repair | Recheck | None:
    """Events from outside. Those for DevOps, if it plans the start, wait for the next round's stage 4."""
    run, config = feature.run, feature.pack.config
    devops_plans_launch = not (config.skip_deploy or launch.is_fully_configured(run.config.deploy))

    async def take_feedback() -> list[feedback.Feedback]:
        budgets.set_expected_calls(run, run.caller.allowance.used().calls + budgets.CALLS_FOR_FEEDBACK)
        return feedback.take(
            run.journal, run.scope, [DEVELOPMENT] if devops_plans_launch else [DEVELOPMENT, QA_AND_RELEASE]
        )

    has_waiting_feedback = (
        DEVELOPMENT in config.stages and feedback.waiting(run.journal) and not run.has_done("changed")
    )
    if not (has_waiting_feedback or run.has_done("feedback")):
        return None
    events = await run.step("feedback", list[feedback.Feedback], take_feedback)
    bugs = [Bug(each.id, each.title, "low", "open", each.text) for each in events]
    reason = "An event came from outside."
    if not events:
        return Recheck(reason)
    return Repair(reason, followup.instructions(events), exempt_from_limit=True, bugs=bugs)


async def halt_out_of_repairs(feature: FeatureRun, repair: Repair) -> Repair | None:
    """Halt. On resume, code that a person has changed meanwhile is judged before any more is spent on it."""
    code_hash = await feature.run.step(
        "code-at-halt", str, lambda: code_changes.land_and_hash_code(feature.run)
    )
    comment = stage_status.halt_at_limit(feature, repair.reason)

    async def mended_by_hand() -> bool:
        return await code_changes.land_and_hash_code(feature.run) != code_hash

    if comment:
        return replace(repair, instructions=f"{repair.instructions}\nThe user says: {comment}")
    return None if await feature.run.step("mended", bool, mended_by_hand) else repair
