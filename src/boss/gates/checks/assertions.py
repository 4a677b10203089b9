"""`assertions`: each new or edited test can fail, and its assertions were seen to hold."""

import re

from boss.gates.history import History
from boss.gates.inspection import syntax
from boss.gates.inspection.assertions import Assertion
from boss.gates.inspection.conditions import Strength
from boss.gates.inspection.inventory import Definition
from boss.gates.mutation.functions import id_of
from boss.gates.mutation.probes import condition_for_each, statement_of
from boss.gates.mutation.watch import Seen, Watch
from boss.gates.results import Check, Problem, count, verdict
from boss.gates.testing import Tested

_CHOICE = re.compile(r"(if|switch|match)_statement|(except|catch)_clause|(ternary|conditional)_expression")
_LOOP = re.compile(r"(for|for_in|while)_statement")


async def check_assertions(tested: Tested) -> Check:
    history, watch = await tested.history(), await tested.watch()
    problems, read, watched = [], 0, 0
    for test in history.written.tests:
        seen, fault = watch.record.tests.get(id_of(test.file, test.declared.body)), ""
        is_new = _needs_reading(history, test)
        if is_new and any(case.outcome == "passed" for case in history.written.cases_of(test)):
            is_watched = seen and seen.seconds is not None
            read, watched = read + 1, watched + bool(is_watched)
            fault = _as_written(test) or (_as_run(test, seen) if seen and is_watched else "")
        if fault := fault or (_bypass(watch, test, seen, is_new=is_new) if seen else ""):
            problems.append(Problem(f"{test.name} {fault}.", test.file, test.line))
    if not read and not problems:
        return Check(
            "assertions", "skipped", "No new test in Python, JavaScript, TypeScript, Go or Rust passed."
        )
    return verdict(
        "assertions",
        problems,
        passed=f"Each test has an assertion that can fail ({read} read, {watched} watched as they ran).",
        failed=f"{count(len(problems), 'test')} would pass whatever the code returned.",
    )


def _needs_reading(history: History, test: Definition) -> bool:
    old = history.predecessors.get(test)
    return old is None or (old.declared.node.text() != test.declared.node.text() and bool(old.demands))


def _as_written(test: Definition) -> str:
    if not test.assertions:
        return "asserts nothing. If the point is that nothing is raised, assert the result as well"
    return "" if test.demands else "cannot fail: each assertion is always true or is never reached"


def _as_run(test: Definition, seen: Seen) -> str:
    real = [found for found in test.assertions if found.strength]
    held = [found for found in real if id_of(found.file, found.node) in seen.held]
    if test.subtests:  # they are judged by themselves
        return ""
    for found in (f for f in real if f not in held and not f.fails_outright and _is_own(test, f)):
        line, around = (
            found.lines[0],
            [outer for outer, _ in syntax.ancestors_within(found.node, test.declared.body)],
        )
        # As inside `with raises(...)`, where the call is meant to end it.
        statements = [statement_of(other.node) for other in held]
        if any(syntax.is_same(statement, outer) for statement in statements for outer in around[2:]):
            continue
        if id_of(found.file, found.node) in seen.began:
            return f"passed although its assertion on line {line} failed: something swallows the error"
        before = test.declared.body.text().partition(found.node.text())[0]
        is_optional = any(_CHOICE.fullmatch(outer.kind()) for outer in around) or re.search(
            r"(?m)\breturn;?\s*}?$", before
        )
        is_repeated = condition_for_each(found.node) or any(
            _LOOP.fullmatch(outer.kind())
            or syntax.field_text(outer, "function").endswith((".forEach", ".map"))
            for outer in around
        )
        if not is_optional and not (is_repeated and any(other.strength is Strength.EXACT for other in held)):
            return f"passed without reaching its assertion on line {line}" + (
                ", which had no item to check" if is_repeated else ""
            )
    # A line that fails outright is not meant to be reached.
    return (
        ""
        if held or any(found.fails_outright for found in real)
        else "passed without reaching any of its assertions"
    )


def _is_own(test: Definition, found: Assertion) -> bool:
    """Not a helper's, and not a call that is only named like a check, which may be meant to raise."""
    is_inside = found.file == test.file and found.lines[0] in syntax.span(test.declared.body)
    return is_inside and bool(re.match(r"(self\.)?assert|expect\b|t\.", found.node.text()))


def _bypass(watch: Watch, test: Definition, seen: Seen, *, is_new: bool) -> str:
    """An old test counts too, since the change may have put a hook or a stand-in in its way."""
    if seen.seconds is None:
        is_probed = test.file.endswith(".py") and test.file in watch.record.loaded
        return "passed without reaching its body" if is_probed else ""
    if seen.ran or seen.has_loaded or test.subtests or test.is_in_browser:
        return ""
    change, text = watch.copy.trial.change, watch.copy.trial.change.text(test.file)
    for file in sorted(watch.record.loaded & watch.copy.functions.keys()) if is_new or change.base else ():
        stem = re.escape(file.rpartition("/")[2].partition(".")[0])
        for function in watch.copy.functions[file] if is_new or file in change.touched else ():
            name = function.short_name
            if (
                name in test.calls
                and function.is_plain
                and re.search(rf"(import|from|require)\b.*\b{stem}\b", text)
            ):
                return f"calls {name}, yet the {name} in {file} does not run: it tests a mock or a copy"
    return ""
