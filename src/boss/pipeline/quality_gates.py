"""Stage 4: what the gates make of the product, and the record of its bugs."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from boss.builder.answers import Resolution
from boss.documents import criteria
from boss.epic.summary import EpicResult
from boss.gates import plugin_gates
from boss.gates.checks.outcomes import why_unproved
from boss.gates.results import GATES, RUNNING_APP_GATE, STATIC_GATE, TEST_GATE, Check, Gate, GateReport
from boss.gates.runner import NUMBERED_GATES, run_gates, with_qa_checks
from boss.gates.running_app import chromium
from boss.gates.subject import GateSubject
from boss.pipeline import development, launching, plugin_steps, stage_status, story_list
from boss.pipeline.answers import Bug, DeployPlan
from boss.pipeline.feature import BUGS, FeatureRun
from boss.plugins.manifest import SECURITY_AUDIT
from boss.state.records import CRITERIA, CriterionRecord
from boss.state.stages import DEVELOPMENT, PLAN_REVIEW, PLANNING, QA_AND_RELEASE

REVIEW_PREFIX = "REV-"


class ProductFindings(msgspec.Struct, frozen=True):
    """What QA, the reviewer and the gates have found so far."""

    document: str
    """QA's own text."""
    bugs: list[Bug]
    tests_by_criterion: dict[str, list[str]] = msgspec.field(name="proofs")
    removable_tests: list[str] = msgspec.field(name="removals")
    gate_report: GateReport = msgspec.field(name="report")
    qa_has_run: bool = msgspec.field(default=False, name="is_tested")
    is_reviewed: bool = False
    to_retest: list[Bug] = []
    """QA's bugs that were open before this round."""
    reasons_not_fixed: dict[str, str] = msgspec.field(default_factory=dict, name="declined")
    """Why the developer did not fix a bug, by its id. Only the `bugs` check sends such a bug back."""

    @property
    def bugs_to_mend(self) -> list[Bug]:
        return [
            bug
            for bug in self.bugs
            if bug.status == "open" and (bug.blocks or bug.id not in self.reasons_not_fixed)
        ]


def next_review_id(bugs: Sequence[Bug]) -> str:
    numbers = [int(n) for bug in bugs if (n := bug.id.removeprefix(REVIEW_PREFIX)).isdecimal()]
    return f"{REVIEW_PREFIX}{max(numbers, default=0) + 1}"


def _requested_gates(feature: FeatureRun) -> list[str]:
    return [
        *feature.pack.config.gates,
        *plugin_gates.for_stage(feature.run.pinned_policy_dir, QA_AND_RELEASE),
    ]


def gate_names(feature: FeatureRun) -> list[str]:
    names = _requested_gates(feature)
    if not any(
        SECURITY_AUDIT in plugin_gates.for_stage(feature.run.pinned_policy_dir, n)
        for n in (PLANNING, PLAN_REVIEW, DEVELOPMENT)
    ):
        names.append(SECURITY_AUDIT)
    return [
        name
        for name in dict.fromkeys(names)
        if name != RUNNING_APP_GATE or not feature.pack.config.skip_deploy
    ]


def subject_with_criteria(feature: FeatureRun, findings: ProductFindings) -> GateSubject:
    return replace(
        feature.gate_subject(),
        tests_by_criterion=findings.tests_by_criterion,
        removable_tests=findings.removable_tests,
        missing_browser_blocks=False,  # its absence must not stop a run that has been paid for
        audit_was_requested=SECURITY_AUDIT in _requested_gates(feature),
    )


async def warn_of_no_browser(feature: FeatureRun) -> None:
    """At the start, when there is still time to install one."""
    needs_browser = RUNNING_APP_GATE in gate_names(feature) and "frontend" in feature.pack.roles
    if needs_browser and not chromium.find_browser() and "contrast" not in feature.run.config.gates.waive:
        feature.run.log("warning", f"{chromium.MISSING} Until then, pages go unchecked.")


async def run_before_qa(
    feature: FeatureRun, built: EpicResult, last_round_findings: ProductFindings | None
) -> ProductFindings:
    """gate0 and gate1, before anyone is paid to try the product."""

    async def run() -> ProductFindings:
        names = [name for name in gate_names(feature) if name in (STATIC_GATE, TEST_GATE)]
        removable_tests = list(dict.fromkeys([*built.removable_tests, *feature.obsolete_tests()]))
        subject_before_qa = replace(
            feature.gate_subject(), feature_dir=None, removable_tests=removable_tests, logs_verdicts=False
        )
        report = await run_gates(names, subject_before_qa)
        plugin_steps.stop_if_a_check_could_not_run(feature, report)
        return msgspec.structs.replace(
            _carry_forward(feature, built, last_round_findings, report), removable_tests=removable_tests
        )

    return await feature.run.step("first-look", ProductFindings, run, "checking the whole product")


def _carry_forward(
    feature: FeatureRun, built: EpicResult, last_round_findings: ProductFindings | None, report: GateReport
) -> ProductFindings:
    """The known bugs and the criteria's tests, as they stand after the last build."""
    bugs = feature.known_bugs()
    reasons_by_older_bug = {
        bug.id: "It predates the change." for bug in bugs if feature.request.amends_product
    }
    document = feature.stub_document(feature.name)
    findings = last_round_findings or ProductFindings(
        document, bugs, {}, [], report, reasons_not_fixed=reasons_by_older_bug
    )
    claimed_tests = {row.id: row.tests for row in feature.proved_criteria()} | built.tests_by_criterion
    fixed = {
        name: Resolution(name, "fixed", tests=claimed_tests[name])
        for name in reasons_by_older_bug
        if name in claimed_tests
    }
    resolutions = fixed | development.resolutions(feature, built)
    tests_by_criterion = {name: claimed_tests.get(name, []) for name in feature.criteria()}
    tests_by_criterion |= {
        name: tests
        for name, tests in findings.tests_by_criterion.items()
        if not why_unproved(tests, report.tests)
    }
    if "qa" not in feature.pack.roles:
        tests_by_criterion = {name: tests for name, tests in tests_by_criterion.items() if tests}
    reasons_not_fixed = {name: each.reason for name, each in resolutions.items() if each.outcome != "fixed"}
    return msgspec.structs.replace(
        findings,
        bugs=[
            updated
            for bug in findings.bugs
            if (updated := _bug_after_resolution(bug, resolutions.get(bug.id), report))
        ],
        tests_by_criterion=tests_by_criterion,
        gate_report=report,
        to_retest=[b for b in findings.bugs if b.status == "open" and not b.id.startswith(REVIEW_PREFIX)],
        reasons_not_fixed=findings.reasons_not_fixed | reasons_not_fixed,
    )


def _bug_after_resolution(bug: Bug, resolution: Resolution | None, report: GateReport) -> Bug | None:
    """A fix counts once its test has passed. The developer may refute a reviewer, but not what QA saw."""
    if resolution and resolution.outcome == "rejected" and bug.id.startswith(REVIEW_PREFIX):
        return None
    if resolution and resolution.outcome == "fixed":
        is_proved = bug.severity == "low" or not why_unproved(resolution.tests, report.tests)
        return msgspec.structs.replace(bug, status="fixed") if is_proved else bug
    return bug


async def run_after_qa(feature: FeatureRun, findings: ProductFindings) -> ProductFindings:
    """Every gate that needs no running application."""

    async def run() -> ProductFindings:
        await record_qa_report(feature, msgspec.structs.replace(findings, gate_report=GateReport([])))
        gate_subject = subject_with_criteria(feature, findings)
        report_so_far = with_qa_checks(findings.gate_report, gate_subject)
        plugin_gate_names = [name for name in gate_names(feature) if name not in NUMBERED_GATES]
        gates = report_so_far.gates + (await run_gates(plugin_gate_names, gate_subject)).gates
        updated = msgspec.structs.replace(
            findings, gate_report=msgspec.structs.replace(report_so_far, gates=gates)
        )
        await record_qa_report(feature, updated)
        plugin_steps.stop_if_a_check_could_not_run(feature, updated.gate_report)
        return updated

    return await feature.run.step("gates", ProductFindings, run)


async def check_running_app(
    feature: FeatureRun, findings: ProductFindings, deploy_plan: DeployPlan, start_check: Check
) -> ProductFindings:
    """Add gate2 to the findings; or, if the application did not start, that."""

    async def run() -> ProductFindings:
        gates = [Gate("launch", [start_check])] if start_check.blocks else []
        if not start_check.blocks and RUNNING_APP_GATE in gate_names(feature):
            subject = replace(
                subject_with_criteria(feature, findings),
                launch=launching.launch_with_config(feature, deploy_plan),
                sample_data=deploy_plan.sample_data,
            )
            gates = (await run_gates([RUNNING_APP_GATE], subject)).gates
        report = msgspec.structs.replace(findings.gate_report, gates=findings.gate_report.gates + gates)
        updated = msgspec.structs.replace(findings, gate_report=report)
        await record_qa_report(feature, updated)
        plugin_steps.stop_if_a_check_could_not_run(feature, GateReport(gates))
        return updated

    return await feature.run.step("gate2", ProductFindings, run, "checking the running app")


async def record_qa_report(feature: FeatureRun, findings: ProductFindings) -> None:
    """Write qa-report.md. With no gate results yet it is left uncommitted, for gate1 to read its bugs."""
    report, rows = findings.gate_report, criteria_table(feature, findings)
    section = feature.render_section(
        "qa", bugs=findings.bugs, report=report if report.gates else None, criteria=rows
    )
    front_matter = {"role": "qa"} if findings.qa_has_run else {"qa": "skipped"}
    front_matter |= {"pack": feature.request.pack} if feature.request.pack != "default" else {}
    verdict = {"verdict": "passed" if report.passed else "failed"} if report.gates else {}
    bugs = {"bugs": msgspec.to_builtins(findings.bugs)}
    feature.save(
        "qa-report.md",
        QA_AND_RELEASE,
        f"{findings.document}\n\n{section}",
        {**front_matter, **verdict, **bugs},
    )
    if report.gates:
        journal = feature.run.journal
        with journal.transaction():
            journal.put(BUGS, findings.bugs)
            journal.put(GATES, report)
            journal.put(CRITERIA, rows)
            stage_status.record_gates(feature, QA_AND_RELEASE, report)
        await feature.land_documents("add the QA report")


def criteria_table(feature: FeatureRun, findings: ProductFindings) -> list[CriterionRecord]:
    planned_stories = story_list.read_stories(feature)
    requirements = criteria.requirements(feature.read("prd.md")[1]) if feature.has("prd.md") else {}
    rows = []
    for criterion, text in feature.criteria().items():
        tests = findings.tests_by_criterion.get(criterion, [])
        passed = not why_unproved(tests, findings.gate_report.tests)
        story_ids = [story.id for story in planned_stories if criterion in story.criteria]
        rows.append(CriterionRecord(criterion, text, story_ids, list(tests), passed, requirements[criterion]))
    return rows
