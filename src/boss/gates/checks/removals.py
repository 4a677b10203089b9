"""`removed-tests`: no test of the base was deleted or weakened, unless the spec removes its behaviour."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from boss.gates import paths
from boss.gates.history import History
from boss.gates.inspection.inventory import Definition
from boss.gates.inspection.loosening import loosening
from boss.gates.references import without_parameters
from boss.gates.results import Check, Problem
from boss.gates.shortcuts.diff import read_diff
from boss.gates.shortcuts.expectations import bent_expectations
from boss.system.lists import listed


async def check_removals(history: History) -> Check:
    if not history.context.change.base:
        return Check("removed-tests", "skipped", "There is no base to compare with.")
    orphans = _went_with_their_module(history)
    problems, allowed, edited = [p for p in _unread_and_lost(history) if p.file not in orphans], [], []
    for old, new in history.successors.items() if history.edits_tests else ():
        loss = _weakening(history, old, new) if new else "was deleted"
        if loss and old.only_groups:
            continue
        if loss and (old.file in orphans or _may_go(history, old)):
            allowed.append(old.name)
        elif loss:
            problems.append(Problem(f"{old.name} {loss}.", (new or old).file, (new or old).line))
        elif new and (old.demands - new.demands or old.all_literals - new.all_literals):
            edited.append(f"{new.file}::{new.name}")
    bent = bent_expectations(await read_diff(history.context.change)) if edited else ()
    problems += [problem for test, problem in bent if not history.may_remove(test.file, test.name)]
    if problems:
        where = (
            "the spec must list it as removed"
            if history.context.subject.has_spec
            else "name it with --removed"
        )
        detail = f"Tests were deleted or weakened. Restore each; if its behaviour is meant to go, {where}."
        return Check("removed-tests", "failed", detail, problems)
    sentences = ["No test was deleted or weakened."]
    if allowed:
        sentences = [f"Removed with their behaviour: {listed(allowed)}."]
    if edited:
        sentences.append(f"These now expect something else, which deserves a look: {listed(edited)}.")
    return Check("removed-tests", "passed", " ".join(sentences))


def _went_with_their_module(history: History) -> set[str]:
    """Deleted test files that are named after a deleted source file, and used code that is gone."""
    if history.context.subject.has_spec:
        return set()
    deleted, gone = history.context.change.deleted, history.gone - history.renamed
    modules = {PurePosixPath(path).stem for path in deleted if paths.is_source(path)}
    return {
        path
        for path, tests in history.base_written.by_file.items()
        if path in deleted
        and tests
        and re.sub(r"^test[_-]|[._-](test|spec)$", "", PurePosixPath(path).stem) in modules
        and gone.intersection(re.findall(r"\w+", tests[0].declared.node.get_root().root().text()))
    }


def _may_go(history: History, old: Definition) -> bool:
    went_with_code = not history.context.subject.has_spec and not (history.gone - history.renamed).isdisjoint(
        old.words
    )
    return went_with_code or history.may_remove(old.file, old.name)


def _weakening(history: History, old: Definition, new: Definition) -> str:
    before, after = history.base_written.cases_of(old), history.written.cases_of(new)
    has_fewer_cases = 0 < len(after) < len(before) and not old.is_single
    if history.base.tests and has_fewer_cases and _has_edited_cases(history, old):
        return f"was weakened: it had {len(before)} cases and has {len(after)}"
    has_more_cases = len(after) > len(before)
    if 0 < new.rows < old.rows and not has_more_cases and not _has_moved_values(history, old, new):
        return f"was weakened: its table had {old.rows} different rows and has {new.rows}"
    if old.demands - new.demands <= history.new_assertions:
        return ""
    if how := loosening(old, new, has_more_cases=has_more_cases):
        return f"was weakened: {how}"
    only_tests_changed = not any(map(paths.is_code, history.context.change.touched))
    if only_tests_changed and any(case.outcome == "failed" for case in before):
        return "failed on the base, and was changed to expect what the unchanged code does"
    return ""


def _has_edited_cases(history: History, test: Definition) -> bool:
    """Otherwise its cases may come from the source, as with one for each supported language."""
    return any(
        path == test.file or (path.endswith("conftest.py") and paths.is_under(test.file, paths.parent(path)))
        for path in history.context.change.touched
    )


def _has_moved_values(history: History, old: Definition, new: Definition) -> bool:
    added = [test for test in history.written.tests if test not in history.predecessors]
    moved = {value for test in added for value in test.all_literals}
    is_unrolled = new.demands.total() > old.demands.total()
    return old.all_literals - new.all_literals <= moved and bool(moved or is_unrolled)


def _unread_and_lost(history: History) -> Iterator[Problem]:
    """Tests that Boss cannot read are compared by name. A new one in the same file is a renaming."""
    written = history.base_written
    defined = {case.id for test in written.tests for case in written.cases_of(test)}
    now = {without_parameters(case.name) for case in history.now.tests}
    before = {case.id for case in history.base.tests}
    spare = Counter(case.file for case in history.now.tests if case.id not in before)
    broken = {case.file for case in history.now.tests if not case.name}
    for case in history.base.tests:
        is_lost = case.name and case.id not in defined and without_parameters(case.name) not in now
        if (
            is_lost
            and case.file not in broken
            and not paths.is_code(case.file)
            and not history.may_remove(case.file, case.name)
        ):
            spare[case.file] -= 1
            if spare[case.file] < 0:
                yield Problem(f"{case.name} ran on the base and does not now.", case.file, case.line)
