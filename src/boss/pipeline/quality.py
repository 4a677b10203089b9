"""Stage 4, first half: QA tests the whole product, and the gates judge it."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from boss.documents import stories
from boss.epic.summary import EpicResult
from boss.gates import plugin_gates
from boss.gates.checks.outcomes import gaps
from boss.gates.readiness import missing_tools
from boss.gates.results import Gate, GateReport
from boss.gates.runner import run_gates
from boss.gates.subject import Subject
from boss.pipeline import criteria, extensions, splitting, tracking
from boss.pipeline.answers import Bug, QaReport
from boss.pipeline.authoring import Commission, author
from boss.pipeline.feature import Feature
from boss.state.records import CriterionRecord

_BUGS = "bugs"


class Findings(msgspec.Struct, frozen=True):
    """What QA and the gates have found so far."""

    document: str
    bugs: list[Bug]
    proofs: dict[str, list[str]]
    removals: list[str]
    report: GateReport


def gate_names(feature: Feature) -> list[str]:
    names = [*feature.pack.config.gates, *plugin_gates.for_stage(feature.run.policy_root, 4)]
    return [name for name in dict.fromkeys(names) if name != "gate2" or not feature.pack.config.skip_deploy]


def subject(feature: Feature, findings: Findings) -> Subject:
    return replace(feature.subject(), criteria=findings.proofs, removals=findings.removals)


async def require_tools(feature: Feature) -> None:
    """Stop before the product is built if its pages could not be judged."""
    if 4 not in feature.pack.config.stages or "frontend" not in feature.pack.roles:
        return
    has_pages = feature.has("prd.md") and bool(feature.read("prd.md")[0].get("has_ui"))
    names = [name for name in gate_names(feature) if name == "gate2"]
    missing = await missing_tools(names, feature.subject(), has_pages=has_pages)
    extensions.require_available(feature, GateReport([Gate("gate2", missing)]))


async def test(feature: Feature, built: EpicResult) -> Findings:
    """QA's report. It is told what Boss's own checks show, so that it spends its time elsewhere."""

    async def look() -> Findings:
        names = [name for name in gate_names(feature) if name in ("gate0", "gate1")]
        preview = replace(feature.subject(), feature=None, removals=built.removals, is_preview=True)
        report = await run_gates(names, preview)
        extensions.require_available(feature, report)
        proofs = {criterion: built.criteria.get(criterion, []) for criterion in feature.criteria()}
        earlier = feature.run.journal.get(_BUGS, list[Bug]) or []
        document = feature.without_author(feature.name)
        return Findings(document, earlier, proofs, built.removals, report)

    found = await feature.run.step("first-look", Findings, look)
    if "qa" not in feature.pack.roles:
        return msgspec.structs.replace(
            found, proofs={key: tests for key, tests in found.proofs.items() if tests}
        )
    still_open = [bug for bug in found.bugs if bug.status == "open"]
    checks = [check for gate in found.report.gates for check in gate.checks if check.name != "bugs"]
    job = feature.prompt("test-whole", checks=checks, criteria=table(feature, found), bugs=still_open)
    reading = [*splitting.PLAN, *extensions.artifacts(feature, 3)]
    order = Commission("qa", "qa-report.md", reading, job, tries_things=True)
    answer = await author(feature, order, QaReport, lambda answer: _faults(answer, found, still_open))
    bugs = {bug.id: bug for bug in [*found.bugs, *answer.bugs]}
    proofs = found.proofs | {proof.id: proof.tests for proof in answer.criteria}
    return Findings(answer.document, list(bugs.values()), proofs, found.removals, found.report)


def _faults(answer: QaReport, found: Findings, still_open: Sequence[Bug]) -> list[str]:
    ids = [bug.id for bug in answer.bugs]
    return [
        *(f"Say whether {bug.id} is fixed or open." for bug in still_open if bug.id not in ids),
        *(f"Two bugs have the id {each}." for each in sorted({i for i in ids if ids.count(i) > 1})),
        *(f"{proof.id} is not a criterion." for proof in answer.criteria if proof.id not in found.proofs),
    ]


async def judge(feature: Feature, findings: Findings) -> Findings:
    """Every gate that needs no running application."""

    async def run() -> Findings:
        await publish(feature, msgspec.structs.replace(findings, report=GateReport([])))
        names = [name for name in gate_names(feature) if name != "gate2"]
        judged = msgspec.structs.replace(findings, report=await run_gates(names, subject(feature, findings)))
        await publish(feature, judged)
        extensions.require_available(feature, judged.report)
        return judged

    return await feature.run.step("gates", Findings, run)


async def publish(feature: Feature, findings: Findings) -> None:
    """Write qa-report.md. With no gate results yet it is left uncommitted, for gate1 to read its bugs."""
    report, rows = findings.report, table(feature, findings)
    facts = feature.facts("qa", bugs=findings.bugs, report=report if report.gates else None, criteria=rows)
    front = {"role": "qa"} if "qa" in feature.pack.roles else {"qa": "skipped"}
    verdict = {"verdict": "passed" if report.passed else "failed"} if report.gates else {}
    bugs = {"bugs": msgspec.to_builtins(findings.bugs)}
    feature.save("qa-report.md", 4, f"{findings.document}\n\n{facts}", {**front, **verdict, **bugs})
    if report.gates:
        journal = feature.run.journal
        with journal.transaction():
            journal.put(_BUGS, findings.bugs)
            journal.put("gates", report)
            journal.put("criteria", rows)
            tracking.record_gates(feature, 4, report)
        await feature.commit("add the QA report")


def table(feature: Feature, findings: Findings) -> list[CriterionRecord]:
    planned = stories.load(feature.run.place.folder) if feature.path(stories.FILE_NAME).exists() else []
    requirements = criteria.requirements(feature.read("prd.md")[1]) if feature.has("prd.md") else {}
    rows = []
    for criterion, text in feature.criteria().items():
        references = findings.proofs.get(criterion, [])
        passed = not gaps(references, findings.report.tests)
        owners = [story.id for story in planned if criterion in story.criteria]
        rows.append(
            CriterionRecord(criterion, text, owners, list(references), passed, requirements[criterion])
        )
    return rows
