"""One run of a project's tests, as the checks of a gate share it."""

from dataclasses import dataclass

import msgspec

from boss.gates.checks.outcomes import OldFailures, check_tests, old_failures
from boss.gates.history import History, read_history
from boss.gates.inspection.inventory import Inventory, holds_test_code
from boss.gates.results import Check
from boss.gates.toolchains.base import Results
from boss.gates.trial import Trial


@dataclass
class Tested:
    __test__ = False

    trial: Trial
    gate: str
    now: Results
    old: OldFailures
    check: Check
    """The `tests` check."""
    coverage: float | None = None
    _history: History | None = None

    async def history(self) -> History:
        self._history = self._history or await read_history(self.trial, self.now)
        return self._history

    async def has_tests(self) -> bool:
        """Or had: a change that keeps every test from running does not make it a project without tests."""
        now, trial = self.now, self.trial
        if now.tests or now.faults or now.unavailable or any(t.config.test for t in trial.toolchains):
            return True
        return bool((await trial.base_results()).tests)


async def run_tests(trial: Trial, gate: str) -> Tested:
    now = await trial.results()
    if unplaced := {test.file for test in now.failures if not test.line and holds_test_code(test.file)}:
        written = Inventory({path: trial.change.text(path) for path in unplaced}, now.tests)
        now = msgspec.structs.replace(now, tests=written.placed(now.tests))
    left_out = await trial.checkouts.left_out(trial.site) if now.failures or now.faults else []
    old = old_failures(now, await trial.base_results(), left_out) if now.failures else OldFailures()
    return Tested(
        trial, gate, now, old, check_tests(now, old, left_out, has_toolchain=bool(trial.toolchains))
    )
