"""Boss's own checks, in the order of a report. docs/architecture.md says how to add one."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass

from boss.gates import paths
from boss.gates.checks.assertions import check_assertions
from boss.gates.checks.bugs import check_bugs
from boss.gates.checks.commands import check_commands
from boss.gates.checks.coverage import check_coverage
from boss.gates.checks.mutation import check_mutation
from boss.gates.checks.outcomes import check_criteria, check_e2e
from boss.gates.checks.proof import check_proof
from boss.gates.checks.removals import check_removals
from boss.gates.checks.scripts import check_scripts
from boss.gates.checks.skips import check_skips
from boss.gates.checks.tampering import check_tampering
from boss.gates.checks.tools import check_tools
from boss.gates.checks.wiring import check_wiring
from boss.gates.context import CheckContext
from boss.gates.results import RUNNING_APP_GATE, STATIC_GATE, TEST_GATE, Check
from boss.gates.security.audit import new_secrets
from boss.gates.testing import SuiteRun

Checks = Check | list[Check]


@dataclass(frozen=True)
class CheckDefinition:
    name: str
    gates: tuple[str, ...]
    """Also `story` and `merge`, the checks before a story is committed and before it is merged."""
    check_code: Callable[[CheckContext], Coroutine[None, None, Checks]] | None = None
    """Runs beside the tests."""
    check_suite: Callable[[SuiteRun], Checks | Awaitable[Checks]] | None = None
    """Runs after the tests and the rows above it. A row with neither is judged by its gate's module."""
    needs_whole_run: bool = False
    """It says nothing unless the tests ran to their end."""
    needs_probed_run: bool = False
    """It must know which tests run none of the product, which a run with probes shows."""
    can_waive: bool = True


async def _skips(suite: SuiteRun) -> Check:
    return check_skips(await suite.history())


async def _removals(suite: SuiteRun) -> Check:
    return await check_removals(await suite.history())


def _e2e(suite: SuiteRun) -> Check:
    subject, checkout = suite.context.subject, suite.context.checkout
    tests = [
        (toolchain, path) for toolchain in suite.context.toolchains for path in toolchain.test_files(checkout)
    ]
    files = [path for toolchain, path in tests if toolchain.is_e2e(checkout, path)]
    files += [path for path in checkout.files if paths.level_of(path) == "e2e" and paths.is_test_file(path)]
    has_e2e_tests = not all(map(paths.is_sample, files))
    is_app = subject.delivers_app or subject.launch is not None
    return check_e2e(suite.results, suite.old_failures, is_needed=is_app or has_e2e_tests)


def _criteria(suite: SuiteRun) -> Checks:
    criteria = suite.context.subject.tests_by_criterion
    return check_criteria(criteria, suite.results) if criteria else []


_GATE1_AND_STORY = (TEST_GATE, "story")
CHECKS = (
    CheckDefinition("build", (STATIC_GATE,)),
    CheckDefinition("lint", (STATIC_GATE,), check_code=lambda context: check_tools(context, "lint")),
    CheckDefinition("types", (STATIC_GATE,), check_code=lambda context: check_tools(context, "types")),
    CheckDefinition("scripts", (STATIC_GATE, "story"), check_code=check_scripts),
    CheckDefinition("wiring", (STATIC_GATE,), check_code=check_wiring),
    CheckDefinition("tests", (*_GATE1_AND_STORY, "merge"), check_suite=lambda t: t.check),
    CheckDefinition("coverage", (TEST_GATE,), check_suite=check_coverage),
    CheckDefinition("e2e", (TEST_GATE,), check_suite=_e2e, needs_probed_run=True),
    CheckDefinition("skipped-tests", _GATE1_AND_STORY, check_suite=_skips, needs_whole_run=True),
    CheckDefinition("removed-tests", _GATE1_AND_STORY, check_suite=_removals, needs_whole_run=True),
    CheckDefinition("assertions", _GATE1_AND_STORY, check_suite=check_assertions, needs_whole_run=True),
    CheckDefinition("tampering", _GATE1_AND_STORY, check_suite=check_tampering, needs_whole_run=True),
    CheckDefinition("mutation", _GATE1_AND_STORY, check_suite=check_mutation, needs_whole_run=True),
    CheckDefinition("bugs", (TEST_GATE,), check_suite=lambda t: check_bugs(t.context.subject.documents)),
    CheckDefinition("criteria", _GATE1_AND_STORY, check_suite=_criteria, needs_probed_run=True),
    CheckDefinition("proof", ("story",), check_suite=lambda t: check_proof(t.context, t.results)),
    CheckDefinition("matrix", ("story",)),
    CheckDefinition("health", (RUNNING_APP_GATE,)),
    CheckDefinition("latency", (RUNNING_APP_GATE,)),
    CheckDefinition("pages", (RUNNING_APP_GATE,)),
    CheckDefinition("escaping", (RUNNING_APP_GATE,)),
    CheckDefinition("accessibility", (RUNNING_APP_GATE,)),
    CheckDefinition("contrast", (RUNNING_APP_GATE,)),
    CheckDefinition("lighthouse", (RUNNING_APP_GATE,)),
    CheckDefinition("persistence", (RUNNING_APP_GATE,)),
    CheckDefinition("exposure", (RUNNING_APP_GATE,)),
    CheckDefinition(
        "secrets", ("story", "security-audit"), check_code=lambda context: new_secrets(context.change)
    ),
    CheckDefinition("dependency-audit", ("security-audit",)),
    CheckDefinition("unsafe-code", ("security-audit",)),
    CheckDefinition(
        "command",
        ("story", "merge"),
        check_suite=lambda t: check_commands(t.context, t.results),
        can_waive=False,
    ),
)


def names_of(gate: str) -> list[str]:
    return [row.name for row in CHECKS if gate in row.gates]
