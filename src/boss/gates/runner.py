"""The gates, and the checks before a story is committed or merged. Waivers are applied here."""

import asyncio
import contextlib
from collections.abc import Awaitable, Sequence
from pathlib import Path

import msgspec

from boss.errors import BossError, SetupError
from boss.gates import paths, plugin_gates, table, waivers
from boss.gates.checks.bugs import check_bugs
from boss.gates.checks.outcomes import NOT_RUN, check_criteria
from boss.gates.checks.tools import check_build
from boss.gates.context import CheckContext, check_context
from boss.gates.results import (
    EXCUSED,
    RUNNING_APP_GATE,
    STATIC_GATE,
    TEST_GATE,
    Check,
    Gate,
    GateReport,
    Problem,
    TestCase,
)
from boss.gates.running_app import gate as running_app_gate
from boss.gates.security.secrets import masked
from boss.gates.subject import GateSubject
from boss.gates.testing import SuiteRun, run_tests
from boss.gates.toolchains.base import Results
from boss.state.journal import Journal
from boss.system.terminal import printable

NUMBERED_GATES = (STATIC_GATE, TEST_GATE, RUNNING_APP_GATE)


def check_gate_names(names: Sequence[str], policy_root: Path) -> None:
    known = [*NUMBERED_GATES, *plugin_gates.names(policy_root)]
    if unknown := [name for name in names if name not in known]:
        raise SetupError(f"There is no gate called {unknown[0]!r}.", f"The gates are {', '.join(known)}.")


async def run_gates(names: Sequence[str], subject: GateSubject) -> GateReport:
    check_gate_names(names, subject.policy_root)
    sharing_checkout = [name for name in dict.fromkeys(names) if name != RUNNING_APP_GATE]
    reports = await _run_in_one_checkout(sharing_checkout, subject) if sharing_checkout else {}
    if RUNNING_APP_GATE in names:  # last and alone, because it measures time
        reports[RUNNING_APP_GATE] = GateReport(
            [Gate(RUNNING_APP_GATE, await running_app_gate.checks(subject))]
        )
    gates = [gate for name in dict.fromkeys(names) for gate in reports[name].gates]
    return _apply_waivers_and_log(
        msgspec.structs.replace(reports.get(TEST_GATE, GateReport([])), gates=gates), subject
    )


def with_qa_checks(report: GateReport, subject: GateSubject) -> GateReport:
    """The same code's report, with the checks that read QA's report judged now. No test runs again."""
    qa_checks = [check_bugs(subject.documents)]
    qa_checks += (
        [check_criteria(subject.tests_by_criterion, Results(tests=report.tests))]
        if subject.tests_by_criterion
        else []
    )
    gates = [
        Gate(
            TEST_GATE, [check for check in gate.checks if check.name not in ("bugs", "criteria")] + qa_checks
        )
        if gate.name == TEST_GATE
        else gate
        for gate in report.gates
    ]
    return _apply_waivers_and_log(GateReport(gates, report.tests, report.coverage), subject)


async def _run_in_one_checkout(names: list[str], subject: GateSubject) -> dict[str, GateReport]:
    async with check_context(subject) as context:
        build_checks = [await check_build(context)] if STATIC_GATE in names else []
        try:
            async with asyncio.TaskGroup() as group:
                tasks = {name: group.create_task(_run_gate(name, context, build_checks)) for name in names}
        except* BossError as errors:
            raise errors.exceptions[0] from None
    return {name: task.result() for name, task in tasks.items()}


async def _run_gate(name: str, context: CheckContext, build_checks: list[Check]) -> GateReport:
    if name not in NUMBERED_GATES:
        return GateReport([Gate(name, await plugin_gates.checks(name, context))])
    report = await _run_checks(name, context, require_tests=context.subject.needs_tests)
    return GateReport([Gate(name, build_checks + report.gates[0].checks)]) if name == STATIC_GATE else report


async def check_story(
    subject: GateSubject, *, require_failing_first: bool, require_tests: bool, with_gates: bool = False
) -> GateReport:
    """`require_failing_first`: the new tests must fail on the base's source.

    `require_tests`: having none is a failure.
    `with_gates`: also all that `boss gate --base` checks, since no gate follows.
    """
    left_out = ["bugs"] if require_failing_first else ["bugs", "proof"]
    extra_gates = (STATIC_GATE, TEST_GATE) if with_gates else ()
    async with check_context(subject) as context:
        build_checks = [await check_build(context)] if with_gates else []
        report = await _run_checks(
            "story", context, extra_gates=extra_gates, left_out=left_out, require_tests=require_tests
        )
    gate = Gate("story", build_checks + report.gates[0].checks)
    return _apply_waivers_and_log(msgspec.structs.replace(report, gates=[gate]), subject)


async def check_merge(subject: GateSubject) -> GateReport:
    async with check_context(subject) as context:
        report = await _run_checks("merge", context, require_tests=False)
    return _apply_waivers_and_log(report, subject)


async def _run_checks(
    gate: str,
    context: CheckContext,
    *,
    extra_gates: Sequence[str] = (),
    left_out: Sequence[str] = (),
    require_tests: bool = True,
) -> GateReport:
    """The gate's rows of the table, and those of `extra_gates`."""
    rows = [row for row in table.CHECKS if {gate, *extra_gates} & {*row.gates} and row.name not in left_out]
    found: dict[str, table.Checks] = {}
    suite = None
    try:
        async with asyncio.TaskGroup() as group, contextlib.AsyncExitStack() as stack:
            code_checks = {
                row.name: group.create_task(row.check_code(context)) for row in rows if row.check_code
            }
            if any(row.check_suite for row in rows):
                suite = await run_tests(context, TEST_GATE if TEST_GATE in extra_gates else gate, stack)
                if not require_tests and not await suite.has_tests():
                    suite.check = Check("tests", "skipped", "The project has no tests that Boss can run.")
                    rows = [
                        row for row in rows if row.check_code or row.name in _checks_without_tests(context)
                    ]
                for row in rows:
                    found[row.name] = await _run_check_on_suite(row, suite)
    except* BossError as errors:
        raise errors.exceptions[0] from None
    found |= {name: task.result() for name, task in code_checks.items()}
    outcomes = [found.get(row.name, []) for row in rows]
    checks = [check for each in outcomes for check in (each if isinstance(each, list) else [each])]
    gates = [Gate(gate, checks)]
    return GateReport(gates, suite.results.tests, suite.coverage) if suite else GateReport(gates)


def _checks_without_tests(context: CheckContext) -> list[str]:
    """The story may have just deleted tests that Boss could not run, or the manifest that they ran by."""
    skips = ["skipped-tests"] if any(map(paths.is_manifest, context.change.deleted)) else []
    return ["tests", "removed-tests", "command", *skips]


async def _run_check_on_suite(row: table.CheckDefinition, suite: SuiteRun) -> table.Checks:
    if row.needs_whole_run and suite.results.unavailable:
        return Check(row.name, "unavailable", NOT_RUN)
    if row.needs_whole_run and suite.results.faults:
        return Check(row.name, "skipped", "The tests did not run to the end.")
    if row.needs_probed_run:
        await suite.run_with_probes()
    found = row.check_suite(suite) if row.check_suite else []
    return await found if isinstance(found, Awaitable) else found


def _apply_waivers_and_log(report: GateReport, subject: GateSubject) -> GateReport:
    """With waivers applied, and with nothing in it that is unsafe to print."""
    waive = subject.config.gates.waive
    gates = [
        Gate(gate.name, [_redacted_check(_waived(gate.name, check, waive)) for check in gate.checks])
        for gate in report.gates
    ]
    for gate in gates:
        blocking = ", ".join(f"{check.name} {check.status}" for check in gate.checks if check.blocks)
        if subject.journal and subject.logs_verdicts:
            name = f"{gate.name} checks" if gate.name in ("story", "merge") else gate.name
            subject.journal.log("gate", subject.story, f"{name} {gate.status}{blocking and f': {blocking}'}")
    if subject.journal:
        _record_excused(subject.journal, gates, report.tests)
    tests = [msgspec.structs.replace(test, message=_redacted(test.message)) for test in report.tests]
    return GateReport(gates, tests, report.coverage)


def _record_excused(journal: Journal, gates: list[Gate], tests: list[TestCase]) -> None:
    known = journal.get(EXCUSED) or []
    now_passing = {_redacted(test.id) for test in tests if test.outcome == "passed"} if known else set()
    new = {name for gate in gates for check in gate.checks for name in check.excused}
    if (names := sorted(set(known) - now_passing | new)) != known:
        journal.put(EXCUSED, names)


def _waived(gate: str, check: Check, waive: dict[str, str]) -> Check:
    name = "tests" if check.detail == NOT_RUN and "tests" in waive else check.name
    reason = waivers.reason(waive, gate, name)
    return Check(check.name, "skipped", f"Waived: {reason}", waived=True) if reason else check


def _redacted_check(check: Check) -> Check:
    problems = [
        Problem(_redacted(problem.reason), _redacted(problem.file), problem.line)
        for problem in check.problems
    ]
    return msgspec.structs.replace(
        check,
        detail=_redacted(check.detail),
        problems=problems,
        commands=list(map(_redacted, check.commands)),
        excused=list(map(_redacted, check.excused)),
    )


def _redacted(text: str) -> str:
    return printable(masked(text))
