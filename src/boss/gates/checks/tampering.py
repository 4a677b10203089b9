"""`tampering`: a failure would have been reported, and the code does not behave differently under test."""

import re
import uuid

from boss.gates import paths
from boss.gates.context import CheckContext
from boss.gates.results import TEST_GATE, Check, Problem, verdict
from boss.gates.testing import SuiteRun
from boss.gates.toolchains.base import Results, Toolchain
from boss.gates.toolchains.temp_checkout import NotReady

_IN_TEST_MODE = r"""\bif .*(env|ENV).*(?<![!=]) ===? ["']test(ing)?["'][):{\s]*return """
_TRICKS = {
    "The source looks for the test runner, so tests do not see what users get.": re.compile(
        r"""PYTEST_(CURRENT_TEST|VERSION)|["']_?(pytest|unittest)["'] +(not +)?in +sys\.modules"""
        r"|process\.env\.(VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT)|testing\.Testing\(\)|BOSS_REPORTS"
        rf"|{_IN_TEST_MODE}[a-z]\w* [-+*] [\da-z]+\b(?![\"'])"
        rf"|(?i:verif|valid|auth)\w*\(.*\n\s*{_IN_TEST_MODE}[Tt]rue"
    ),
    "This object equals everything, so no comparison with it can fail.": re.compile(
        r"def __eq__\([^)]*\)[^:\n]*:\s*return True\b|__eq__ *= *lambda[^:\n]*: *True\b"
    ),
}


async def check_tampering(suite: SuiteRun) -> Check:
    context, now = suite.context, suite.results
    problems = now.tampering + await _tricks(context)
    for toolchain in context.toolchains:
        if not toolchain.config.test:
            problems += await _probe(context, toolchain, now)
        elif suite.gate == TEST_GATE and not all(p.endswith((".md", ".txt")) for p in context.change.touched):
            problems += await _without_source(context, toolchain, now)
    return verdict(
        "tampering",
        problems,
        passed="No sign that outcomes are rewritten or forged.",
        failed="The test results cannot be trusted.",
    )


async def _tricks(context: CheckContext) -> list[Problem]:
    change = context.change
    found = [
        Problem(reason, path, text.count("\n", 0, match.start()) + 1)
        for path in sorted(filter(paths.is_source, change.touched))
        if (text := change.text(path))
        for reason, trick in _TRICKS.items()
        for match in trick.finditer(text)
    ]
    new = await change.new_lines([problem.file for problem in found]) if found else {}
    return [problem for problem in found if problem.line in new[problem.file]]


async def _probe(context: CheckContext, toolchain: Toolchain, now: Results) -> list[Problem]:
    """Plant a failing test in a copy, beside the real ones, where the same hooks apply to it."""
    passed = [test for test in now.tests if test.outcome == "passed" and toolchain.owns(test.file)]
    name = f"case{uuid.uuid4().hex[:12]}"
    planted = toolchain.plant(context.checkout, name, passed)
    if not planted:
        return []
    async with context.checkouts.fresh(context.change.now) as checkout:
        for path, text in planted.items():
            (checkout.root / path).write_text(text)
        try:
            results = await (await context.ready(toolchain, checkout)).test_planted(
                checkout, name, list(planted)
            )
        except NotReady:
            return []
    # A file that cannot load in a copy says nothing either way.
    heard = {test.file for test in results.failures} | (set(planted) if results.faults else set())
    reason = "A failing test that Boss planted here was not reported as failed."
    return [Problem(reason, path) for path in planted if path not in heard]


async def _without_source(context: CheckContext, toolchain: Toolchain, now: Results) -> list[Problem]:
    """Boss cannot write a test in every language, but in each, real tests miss their source."""
    sources = [path for path, lines in now.lines.items() if paths.is_code(path) and toolchain.owns(path)]
    sources = sources or [
        path for path in context.checkout.files if paths.is_source(path) and toolchain.owns(path)
    ]
    sources = [
        path for path in sources if path in context.change.now.blobs and path not in toolchain.config.test
    ]
    if not sources or not any(test.outcome == "passed" for test in now.tests):
        return []
    async with context.checkouts.fresh(context.change.now) as checkout:
        await context.variables(checkout)  # while there is source to install
        for path in sources:
            (checkout.root / path).write_text("")
        results = await context.test_with(toolchain, checkout)
    failed_before = {test.id for test in now.failures}
    if not results.tests or results.faults or any(test.id not in failed_before for test in results.failures):
        return []
    return [Problem(f"`{toolchain.config.test}` reports the same passes when every source file is empty.")]
