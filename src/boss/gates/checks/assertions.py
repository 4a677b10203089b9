"""`assertions`: each new or edited test can fail."""

from boss.gates.history import History
from boss.gates.inspection.inventory import Definition
from boss.gates.inspection.syntax import span
from boss.gates.results import Check, Problem, count, verdict
from boss.gates.testing import Tested


async def check_assertions(tested: Tested) -> Check:
    history = await tested.history()
    tests = [
        test for test in history.written.tests if _needs_reading(history, test) and _passed(history, test)
    ]
    if not tests:
        return Check(
            "assertions", "skipped", "No new test in Python, JavaScript, TypeScript, Go or Rust passed."
        )
    problems = [
        Problem(f"{test.name} {fault}.", test.file, test.line)
        for test in tests
        if (fault := _fault(history, test))
    ]
    return verdict(
        "assertions",
        problems,
        passed=f"Each test has an assertion that can fail ({len(tests)} read).",
        failed=f"{count(len(problems), 'test')} would pass whatever the code returned.",
    )


def _was_missed(history: History, file: str, lines: range) -> bool:
    measured = history.now.lines.get(file, {})
    # A file with no line run was not measured, as in a worker process that had no coverage.
    return any(measured.values()) and {measured.get(number) for number in lines} - {None} == {False}


def _needs_reading(history: History, test: Definition) -> bool:
    old = history.predecessors.get(test)
    never_ran = test.file.endswith(".py") and _was_missed(history, test.file, span(test.declared.body))
    return (
        old is None
        or never_ran
        or (old.declared.body.text() != test.declared.body.text() and bool(old.demands))
    )


def _passed(history: History, test: Definition) -> bool:
    return any(case.outcome == "passed" for case in history.written.cases_of(test))


def _fault(history: History, test: Definition) -> str:
    if not test.assertions:
        return "asserts nothing. If the point is that nothing is raised, assert the result as well"
    real = [assertion for assertion in test.assertions if assertion.strength]
    if not real:
        return "cannot fail: each assertion is always true, is never reached, is swallowed or reads a mock"
    # A line that fails outright is not meant to be reached.
    if all(
        not a.fails_outright and _is_measured(history, test, a.file) and _was_missed(history, a.file, a.lines)
        for a in real
    ):
        return "passed without reaching any of its assertions"
    return ""


def _is_measured(history: History, test: Definition, file: str) -> bool:
    """Coverage includes Python's tests, and those for node:test that need no compiling."""
    if not test.file.endswith((".js", ".cjs", ".mjs")):
        return test.file.endswith(".py")
    ran_here = (case.line == test.line for case in history.written.cases_of(test) if case.outcome == "passed")
    return file == test.file and any(ran_here)
