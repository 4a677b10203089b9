"""Breaking functions. One run tries many, since each is broken only while the tests chosen for it run."""

import re
from collections.abc import Iterable, Mapping, Sequence

from boss.gates import paths
from boss.gates.mutation.functions import Function
from boss.gates.mutation.probed_copy import ALWAYS, ProbedRun
from boss.gates.mutation.watch import Watch

_EXPECTS_ERROR = re.compile(r"(?i)raises|throw|rejects")


class Mutants:
    def __init__(self, watch: Watch, functions: Mapping[Function, bool]) -> None:
        """Each function comes with whether it is new."""
        self.watch, self.copy, self.record = watch, watch.copy, watch.record
        self._refusals = {f: self._only_refused(f) if is_new else set() for f, is_new in functions.items()}
        self.functions_of = {
            name: [f for f in functions if f.id in seen.ran and name not in self._refusals[f]]
            for name, seen in self.record.tests.items()
        }
        self.new_tests = {
            name for name, ran in self.functions_of.items() if ran and watch.is_new(self.copy.tests[name])
        }
        self.tests_of = {
            f: sorted(
                (name for name, ran in self.functions_of.items() if f in ran),
                key=lambda name: self._promise(name, f),
            )
            for f in functions
        }
        self._failing: dict[Function, set[str] | None] = {}
        self._passing = [case for case in self.copy.history.now.tests if case.outcome == "passed"]

    def _only_refused(self, function: Function) -> set[str]:
        """Tests of its errors say nothing of its result, so they are left out if another test uses that."""
        tests = self.copy.tests
        gave = {name: function.id in s.gave for name, s in self.record.tests.items() if function.id in s.ran}
        if not any(gave[name] and function.short_name in tests[name].results_used for name in gave):
            return set()
        return {n for n in gave if not gave[n] and _EXPECTS_ERROR.search(tests[n].declared.node.text())}

    def _promise(self, name: str, function: Function) -> tuple[bool, bool, bool, int]:
        """First the tests that fail quickly, and are most likely to be about this function."""
        test = self.copy.tests[name]
        is_slow = paths.level_of(test.file) == "e2e" or test.is_in_browser
        return (
            is_slow,
            name not in self.new_tests,
            function.short_name not in test.calls,
            len(self.functions_of[name]),
        )

    def noticed(self, test: str, *functions: Function) -> bool | None:
        """Whether the test fails while these are broken. None if that is not known."""
        return self.record.noticed.get(self.watch.key(test, *functions))

    def is_caught(self, function: Function, among: set[str] | None = None) -> bool:
        tests = self.record.tests if function.id in self.record.outside else self.tests_of[function]
        return any(self.noticed(test, function) for test in tests if among is None or test in among)

    def survives(self, function: Function) -> bool:
        """A fixture may be what runs it for the test that would notice."""
        is_only_in_tests = self.tests_of[function] and function.id not in self.record.outside
        return bool(is_only_in_tests) and self.has_met_all(function)

    def has_met_all(self, function: Function) -> bool:
        """Each of its tests has passed with it broken."""
        return all(self.noticed(test, function) is False for test in self.tests_of[function])

    def values(self, function: Function) -> list[str]:
        return self.record.wrong_values.get(function.id, [""])

    async def try_each(self, rounds: range, *, until: float) -> None:
        """Go on until each function is caught or has met all its tests, or so many seconds are spent."""
        is_together = False
        for number in rounds:
            waiting = {
                function: [
                    t
                    for t in tests
                    if self.noticed(t, function) is None
                    and self.watch.key(t, function) not in self.record.tried
                ]
                for function, tests in self.tests_of.items()
                if not self.is_caught(function)
            }
            plan = _together(waiting) if is_together else _one_each(waiting, most=min(4**number, 64))
            if not any(waiting.values()) or self.copy.spent >= until:
                return
            has_caught = await self.try_these(plan)
            # What is left most likely survives, and one run can show that for all.
            is_together = not has_caught and not is_together

    async def try_these(self, plan: Mapping[str, Sequence[Function]]) -> bool:
        """Break these functions for each test. Returns whether any test noticed."""
        if not plan:
            return False
        functions = {function for some in plan.values() for function in some}
        broken = {f.id: [test for test, some in plan.items() if f in some] for f in functions}
        values = {f.id: self.values(f)[0] for f in functions}
        run = await self.copy.run(self._files(plan), broken, values, self._seconds(plan))
        for test, some in plan.items():
            self.record.tried.add(self.watch.key(test, *some))
            verdict, reached = self.verdict(test, run), [f for f in some if f.id in run.events["ran", test]]
            if verdict is not None and reached:
                singly = [[f] for f in reached] if not verdict or len(reached) == 1 else []
                self.record.noticed |= {self.watch.key(test, *each): verdict for each in (some, *singly)}
        return any(self.verdict(test, run) for test in plan)

    async def escape_new_tests(self, functions: Sequence[Function]) -> bool:
        for function in functions:
            failing = None if self.is_caught(function, among=self.new_tests) else await self.failing(function)
            if failing is None or failing & self.new_tests:
                return False
        return True

    async def failing(self, function: Function) -> set[str] | None:
        """The tests that fail on one of its values if it is broken from the start. None: not known."""
        if function not in self._failing:
            found = [await self._failing_with(function, value) for value in self.values(function)]
            tests = {test for some in found for test in some or ()}
            self.record.noticed |= {
                self.watch.key(t, function): True for t in tests & self.record.tests.keys()
            }
            self._failing[function] = None if None in found else tests
        return self._failing[function]

    async def _failing_with(self, function: Function, value: str) -> set[str] | None:
        tests, files = self.tests_of[function], self._files(self.tests_of[function])
        if function.id in self.record.outside or not self.watch.is_whole:
            tests, files = list(self.record.tests), {case.file for case in self._passing}
        refusals = self._refusals[function]
        tests = [test for test in tests if test not in refusals]
        run = await self.copy.run(files, {function.id: [ALWAYS]}, {function.id: value}, self._seconds(tests))
        verdicts = {test: self.verdict(test, run) for test in tests}
        if None in verdicts.values() or not (verdicts or run.outcomes) or not run.texts["ran", function.id]:
            return None
        others = {case.id for case in self._passing if run.outcomes.get(case.id) == "failed"}
        others -= {
            c.id for test in refusals for c in self.copy.history.written.cases_of(self.copy.tests[test])
        }
        return {test for test, noticed in verdicts.items() if noticed} or others

    def _files(self, tests: Iterable[str]) -> set[str]:
        return {self.copy.tests[test].file for test in tests}

    def _seconds(self, tests: Iterable[str]) -> dict[str, float]:
        return {test: self.copy.limit / 30 + 3 * (self.record.tests[test].seconds or 0) for test in tests}

    def verdict(self, test: str, run: ProbedRun) -> bool | None:
        """A test that ran out of time says nothing, since the machine's load may be the cause."""
        if run.texts["threw", test]:
            return True
        has_passed = self.copy.has_passed(self.copy.tests[test], run)
        is_cut_short = run.texts["late", test] or (run.texts["exited", test] and not has_passed)
        return None if has_passed is None or is_cut_short else not has_passed


def _together(waiting: Mapping[Function, list[str]]) -> dict[str, list[Function]]:
    plan: dict[str, list[Function]] = {}
    for function, tests in waiting.items():
        for test in tests:
            plan.setdefault(test, []).append(function)
    return plan


def _one_each(waiting: Mapping[Function, list[str]], *, most: int) -> dict[str, list[Function]]:
    """Each test gets one function, and each function at most so many tests."""
    plan: dict[str, list[Function]] = {}
    for _ in range(most):
        for function in sorted(waiting, key=lambda function: len(waiting[function])):
            if test := next((test for test in waiting[function] if test not in plan), None):
                plan[test] = [function]
    return plan
