"""Which checks of the tests make up gate1, a story's check and a merge's."""

from collections.abc import Sequence

import msgspec

from boss.gates import paths
from boss.gates.checks.assertions import check_assertions
from boss.gates.checks.bugs import check_bugs
from boss.gates.checks.commands import check_commands
from boss.gates.checks.coverage import check_coverage
from boss.gates.checks.outcomes import (
    NOT_RUN,
    OldFailures,
    check_criteria,
    check_e2e,
    check_tests,
    old_failures,
)
from boss.gates.checks.proof import check_proof
from boss.gates.checks.removals import check_removals
from boss.gates.checks.skips import check_skips
from boss.gates.checks.tampering import check_tampering
from boss.gates.history import read_history
from boss.gates.inspection.inventory import Inventory, holds_test_code
from boss.gates.results import Check, Gate, GateReport
from boss.gates.toolchains.base import Results
from boss.gates.trial import Trial

_INTEGRITY = ("skipped-tests", "removed-tests", "assertions", "tampering")
_NO_TESTS = Check("tests", "skipped", "The project has no tests that Boss can run.")


async def gate1(trial: Trial) -> GateReport:
    now, old, tests = await _run_tests(trial)
    coverage, percent = await check_coverage(trial, now)
    e2e = check_e2e(now, old, may_waive=not trial.subject.has_spec)
    checks = [tests, coverage, e2e, *await _integrity(trial, now, thorough=True)]
    checks += [check_bugs(trial.subject.documents), *_criteria(trial, now)]
    return GateReport([Gate("gate1", checks)], now.tests, percent)


async def story(trial: Trial, *, prove: bool, require_tests: bool, also: Sequence[Check]) -> GateReport:
    now, _, tests = await _run_tests(trial)
    if require_tests or await _has_tests(trial, now):
        checks = [tests, *await _integrity(trial, now, thorough=False), *_criteria(trial, now)]
        checks += [await check_proof(trial, now)] if prove else []
    else:  # unless the story has just deleted tests that Boss could not run, or the manifest that they ran by
        history = await read_history(trial, now)
        checks = [_NO_TESTS, check_removals(history)]
        checks += [check_skips(history)] if any(map(paths.is_manifest, trial.change.deleted)) else []
    return GateReport([Gate("story", [*checks, *also, *await check_commands(trial, now)])], now.tests)


async def merge(trial: Trial) -> GateReport:
    now, _, tests = await _run_tests(trial)
    checks = [tests if await _has_tests(trial, now) else _NO_TESTS, *await check_commands(trial, now)]
    return GateReport([Gate("merge", checks)], now.tests)


async def _run_tests(trial: Trial) -> tuple[Results, OldFailures, Check]:
    now = await trial.results()
    if unplaced := {test.file for test in now.failures if not test.line and holds_test_code(test.file)}:
        written = Inventory({path: trial.change.text(path) for path in unplaced}, now.tests)
        now = msgspec.structs.replace(now, tests=written.placed(now.tests))
    left_out = await trial.checkouts.left_out(trial.site) if now.failures or now.faults else []
    old = old_failures(now, await trial.base_results(), left_out) if now.failures else OldFailures()
    return now, old, check_tests(now, old, left_out, has_toolchain=bool(trial.toolchains))


async def _has_tests(trial: Trial, now: Results) -> bool:
    """Or had: a change that keeps every test from running does not make it a project without tests."""
    if now.tests or now.faults or now.unavailable or any(t.config.test for t in trial.toolchains):
        return True
    return bool((await trial.base_results()).tests)


def _criteria(trial: Trial, now: Results) -> list[Check]:
    return [check_criteria(trial.subject.criteria, now)] if trial.subject.criteria else []


async def _integrity(trial: Trial, now: Results, *, thorough: bool) -> list[Check]:
    if now.unavailable:
        return [Check(name, "unavailable", NOT_RUN) for name in _INTEGRITY]
    if now.faults:
        return [Check(name, "skipped", "The tests did not run to the end.") for name in _INTEGRITY]
    history = await read_history(trial, now)
    tampering = await check_tampering(trial, now, thorough=thorough)
    return [check_skips(history), check_removals(history), check_assertions(history), tampering]
