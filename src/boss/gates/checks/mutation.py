"""`mutation`: the change's tests notice when a function that it wrote is plainly broken."""

import re
import sys
import textwrap

from boss.gates import paths
from boss.gates.checks.coverage import is_excluded
from boss.gates.checks.proof import check_proof
from boss.gates.inspection import syntax
from boss.gates.inspection.inventory import holds_test_code
from boss.gates.mutation.functions import LATE_IMPORT, Function, functions_in, id_of
from boss.gates.mutation.mutants import Mutants
from boss.gates.mutation.watch import Watch
from boss.gates.results import Check, Problem, count
from boss.gates.shortcuts.diff import around
from boss.gates.testing import SuiteRun
from boss.system.lists import listed

_MAX_ROUNDS = 8
_CONSTRUCTORS = ("__init__", "__post_init__", "constructor")
_MEANS_FAILURE = re.compile(
    r"(?i)fail|err|rais|throw|reject|crash|ignor|swallow|silent|quiet|surviv|toler|effort|broken|bad|invalid"
    r"|missing|writable|read.?only|closed|even.?(if|when)|still|mock|patch"
)
_MAY_DIFFER = re.compile(
    r"(?i)hasattr|getattr|AttributeError|platform|os\.name|version|windows|win32|darwin|startfile"
)
_HAS_EXTRAS = re.compile(
    r"extras_require|optional = true|optional_dependencies\]\s+(?!(dev|tests?) = \[[^]]*\]\s*(\[|\Z))\w"
)
_SHARE_FOR_HINTS = 1 / 3
"""Of the time limit. What can only give hints is not begun after that."""


async def check_mutation(suite: SuiteRun) -> Check:
    subject = suite.context.subject
    if not (suite.context.change.base or subject.has_spec) or "mutation" in subject.config.gates.waive:
        return Check("mutation", "skipped", "There is no base to compare with.")
    watch = await suite.run_with_probes()
    changed = await _changed_functions(watch)
    if not changed:
        return Check(
            "mutation", "skipped", "The change writes no function in Python, JavaScript or TypeScript."
        )
    mutants, limit = Mutants(watch, changed), watch.copy.limit
    for_hints = limit * _SHARE_FOR_HINTS - watch.record.spent
    await mutants.try_each(range(1), until=for_hints if watch.record.spent else limit)
    problems = await _let_through(suite, mutants, changed)
    if not any(mutants.tests_of.values()):
        problems = await _let_through_in_fixtures(mutants, changed)
    hidden = (
        _hidden_failures(watch, changed) + _invented_calls(watch, changed) + await _absent_packages(watch)
    )
    if not problems:
        await mutants.try_each(range(1, _MAX_ROUNDS), until=for_hints)
    watch.record.spent += watch.copy.spent
    watch.save()
    if problems:
        detail = "Tests let a broken function through. Assert what it returns or does, with exact values."
        return Check("mutation", "failed", detail, problems)
    if hidden:
        return Check("mutation", "failed", "Tests pass though the code fails. Let the error show.", hidden)
    return _summary(mutants)


def _hidden_failures(watch: Watch, changed: dict[Function, bool]) -> list[Problem]:
    """Writes of new functions that failed in silence, in a test that does not say that it means them to."""
    return [
        Problem(
            f"A write fails in {test.name}, and this handler hides it.", f.file, syntax.first_line(handler)
        )
        for f, is_new in changed.items()
        if is_new
        for handler in f.silent_write_handlers
        for test in (
            watch.copy.tests[name] for name in watch.record.swallowed.get(id_of(f.file, handler), [])
        )
        if watch.is_new(test) and not _MEANS_FAILURE.search(f"{test.name} {test.declared.node.text()}")
    ]


def _invented_calls(watch: Watch, changed: dict[Function, bool]) -> list[Problem]:
    """A function that ran calls what its library lacks, and its file does not ask where it runs."""
    own = {part for path in watch.copy.functions for part in re.split(r"[/.]", path)}
    return [
        Problem(f"{f.name} calls {module}.{name}, which the real module does not have.", f.file, f.line)
        for module, name in sorted(call.split(".") for call in watch.record.lacking)
        for f in changed
        if name
        and f.id in watch.record.ran
        and module not in own
        and re.search(rf"(?<![\w.]){module}\.{name}\(", f.body.text())
        and not re.search(rf"(?<![\w.]){module}\b(?!\.)", f.node.text())  # a variable may have its name
        and not _MAY_DIFFER.search(f.file + watch.copy.context.change.text(f.file))
    ]


async def _absent_packages(watch: Watch) -> list[Problem]:
    """A new line of a function imports what is not installed, and nothing names it as an optional part."""
    change = watch.copy.context.change
    absent = {each[:-1] for each in watch.record.lacking if each.endswith(".")} - sys.stdlib_module_names
    if not absent:
        return []
    declaring = (
        path for path in change.now.files if path.endswith((".toml", ".txt", ".cfg", "setup.py", ".md"))
    )
    stated = "\n".join([*change.now.files, *map(change.text, declaring)]).lower().replace("-", "_")
    if _HAS_EXTRAS.search(stated):  # a package's name may differ from its module's
        return []
    new = await change.new_lines(sorted(change.touched & watch.copy.functions.keys()))
    return [
        Problem(f"{f.name} imports {module}, which is neither installed nor declared.", path, f.line)
        for path, lines in new.items()
        if not re.search(r"ImportError|ModuleNotFound|find_spec|sys\.path", change.text(path))
        and not _MAY_DIFFER.search(path + change.text(path))
        for f in watch.copy.functions[path]
        for step in (
            f.own("import_statement") + f.own("import_from_statement") if path.endswith(".py") else []
        )
        if syntax.first_line(step) in lines and not around(step, "try_statement")
        for module in sorted(absent.intersection(LATE_IMPORT.findall(f" {step.text()}")))
        if module.lower() not in stated
    ]


async def _changed_functions(watch: Watch) -> dict[Function, bool]:
    """Each with whether it is new. A line belongs to the innermost function that holds it."""
    context = watch.copy.context
    files = [p for p in sorted(context.change.touched) if paths.is_source(p) and not is_excluded(context, p)]
    written = await context.change.new_lines([path for path in files if path in watch.copy.functions])
    before = await context.change.base_texts(
        [p for p in files if p in context.change.edited and syntax.language_of(p) in ("python", "javascript")]
    )
    old_names = {
        f.name for path, text in before.items() for f in functions_in(path, syntax.parse(path, text))
    }
    changed: dict[Function, bool] = {}
    for path, lines in sorted(written.items()):
        functions = watch.copy.functions[path]
        owners = {line: function for function in functions for line in syntax.span(function.node)}
        touched = {owners.get(line) for line in lines} | {f for f in functions if f.line in lines}
        # Any constant is a valid hash.
        changed |= {f: f.name not in old_names for f in functions if f in touched and f.name != "__hash__"}
    return changed


async def _let_through(suite: SuiteRun, mutants: Mutants, changed: dict[Function, bool]) -> list[Problem]:
    """The functions that no new test checks, though one is about them."""
    ran, tests = mutants.functions_of, mutants.copy.tests
    unchecked = [f for f in changed if not mutants.is_caught(f, among=mutants.new_tests)]
    # To break a constructor is to crash its object's tests, whatever they assert.
    work = {test: [f for f in ran[test] if f.name not in _CONSTRUCTORS] for test in sorted(mutants.new_tests)}

    def is_about(test: str, function: Function) -> bool:
        """A smoke test passes through code that other tests check, and claims nothing about its helpers."""
        is_all_unchecked = changed[function] and not function.is_trivial and {*work[test]} <= {*unchecked}
        return function in work[test] and (
            function.short_name in tests[test].results_used or is_all_unchecked
        )

    suspects = [test for test in work if any(is_about(test, function) for function in unchecked)]
    await mutants.try_these({t: ran[t] for t in suspects if mutants.noticed(t, *ran[t]) is None})
    problems = []
    for function in unchecked:
        for test in (t for t in suspects if is_about(t, function) and mutants.noticed(t, *ran[t]) is False):
            is_named = function.short_name in tests[test].results_used
            if not await mutants.escape_new_tests([function] if is_named else work[test]):
                continue
            # Older tests check what it did before. New ones that fail on the base show something, if loosely.
            older = await mutants.failing(function)
            if not older or (is_named and await _proves_nothing(suite, mutants)):
                example = f"{tests[test].file}::{tests[test].name}"
                who = f"{'the new' if older else 'all'} tests still pass, such as {example}"
                problems.append(
                    Problem(f"{_broken(mutants, function)}, {who}.", function.file, function.line)
                )
                break
    return problems


async def _let_through_in_fixtures(mutants: Mutants, changed: dict[Function, bool]) -> list[Problem]:
    """Each takes a run of all the tests, so they are tried only if the change has no other function."""
    record, change = mutants.record, mutants.copy.context.change
    texts = "\n".join(change.text(path) for path in change.touched if holds_test_code(path))
    return [
        Problem(f"{_broken(mutants, function)}, all tests still pass.", function.file, function.line)
        for function, is_new in changed.items()
        if is_new
        and function.id in record.wrong_values
        and f"{function.short_name}(" in texts
        and await mutants.failing(function) == set()
    ]


async def _proves_nothing(suite: SuiteRun, mutants: Mutants) -> bool:
    async with mutants.copy.in_time():
        return (await check_proof(suite.context, suite.results)).status == "failed"
    return False


def _broken(mutants: Mutants, function: Function) -> str:
    value = textwrap.shorten(mutants.values(function)[0], 80, placeholder=" ...")
    does = (
        f"only calls {function.sign_off}"
        if function.sign_off
        else f"only returns {value}"
        if value
        else "does nothing"
    )
    return f"If {function.name} {does}"


def _summary(mutants: Mutants) -> Check:
    """The survivors are its problems. They block nothing, and go to the reviewer."""
    functions, record = list(mutants.tests_of), mutants.record
    caught = [f for f in functions if mutants.is_caught(f)]
    survivors = [f for f in functions if mutants.survives(f)]
    rest = [f for f in functions if f not in caught and f not in survivors]
    unseen = [f for f in rest if f.id not in record.ran and record.tests]
    set_up = [f for f in rest if f.id in record.outside and mutants.has_met_all(f)]
    survivors = [f for f in survivors if not f.is_trivial]
    groups = {
        "No test fails when these are broken": survivors,
        "Untried, since no test was seen to run them": unseen,
        "Untried, since fixtures or imports run them": set_up,
        "Untried, for lack of time or since their tests fail with probes": [
            f for f in rest if f not in unseen + set_up
        ],
    }
    sentences = [f"Tests noticed {len(caught)} of {count(len(functions), 'changed function')} when broken."]
    sentences += [f"{title}: {listed([f.name for f in some], 5)}." for title, some in groups.items() if some]
    hints = [Problem(f"{_broken(mutants, f)}, no test fails.", f.file, f.line) for f in survivors]
    return Check(
        "mutation", "passed" if len(rest) < len(functions) else "skipped", " ".join(sentences), hints
    )
