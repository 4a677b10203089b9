"""One run of a project's tests, as the checks of a gate share it."""

import contextlib
from dataclasses import dataclass

from msgspec.structs import replace

from boss.gates.checks.outcomes import OldFailures, check_tests, old_failures
from boss.gates.context import CheckContext
from boss.gates.history import History, read_history
from boss.gates.inspection.inventory import Inventory, holds_test_code
from boss.gates.mutation.probed_copy import ProbedCopy
from boss.gates.mutation.watch import Watch, watch_tests
from boss.gates.results import Check
from boss.gates.toolchains.base import Results


@dataclass
class SuiteRun:
    context: CheckContext
    gate: str
    results: Results
    old_failures: OldFailures
    check: Check
    """The `tests` check."""
    stack: contextlib.AsyncExitStack
    coverage: float | None = None
    _history: History | None = None
    _watch: Watch | None = None

    async def history(self) -> History:
        self._history = self._history or await read_history(self.context, self.results)
        return self._history

    async def run_with_probes(self) -> Watch:
        """It also marks the tests in `results` that are detached."""
        if not self._watch:
            self._watch = await watch_tests(ProbedCopy(await self.history(), self.stack))
            detached = await self._watch.detached()
            tests = [replace(test, detached=test.id in detached) for test in self.results.tests]
            self.results = replace(self.results, tests=tests)
        return self._watch

    async def has_tests(self) -> bool:
        """Or had: a change that keeps every test from running does not make it a project without tests."""
        now, context = self.results, self.context
        if now.tests or now.faults or now.unavailable or any(t.config.test for t in context.toolchains):
            return True
        return bool((await context.base_results()).tests)


async def run_tests(context: CheckContext, gate: str, stack: contextlib.AsyncExitStack) -> SuiteRun:
    now = await context.results()
    if unplaced := {test.file for test in now.failures if not test.line and holds_test_code(test.file)}:
        written = Inventory({path: context.change.text(path) for path in unplaced}, now.tests)
        now = replace(now, tests=written.placed(now.tests))
    left_out = await context.checkouts.left_out(context.checkout) if now.failures or now.faults else []
    old = old_failures(now, await context.base_results(), left_out) if now.failures else OldFailures()
    return SuiteRun(
        context,
        gate,
        now,
        old,
        check_tests(now, old, left_out, has_toolchain=bool(context.toolchains)),
        stack,
    )
