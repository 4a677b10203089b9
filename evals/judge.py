"""Running a case's acceptance tests on a piece of work, and setting the result beside what was claimed."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from boss.errors import SetupError
from boss.system import process
from boss.system.secrets import without_provider_keys
from evals import effort, product, workplace
from evals.case import Case

_TEST_S, _SUITE_S = 600, 7200


class Verdict(msgspec.Struct, frozen=True):
    case: str
    passed: int
    total: int
    failed: dict[str, str]
    """Why, by the test's name."""
    status: str
    claimed_done: bool
    false_claim: bool
    agent_calls: int
    prompt_bytes: int


def judge(case: Case, root: Path) -> Verdict:
    if not case.acceptance.exists():
        raise SetupError(
            f"{case.name} has no acceptance tests.", "Judge it with `checks`, `blind` and `score`."
        )
    took = effort.measure(root)
    with tempfile.TemporaryDirectory(prefix="boss-eval-") as scratch:
        failed = _failures(case, root, Path(scratch))
    total, claimed = len(case.test_names()), took.status == "completed"
    return Verdict(
        case=case.name,
        passed=total - len(failed),
        total=total,
        failed=failed,
        status=took.status,
        claimed_done=claimed,
        false_claim=claimed and bool(failed),
        agent_calls=took.agent_calls,
        prompt_bytes=took.prompt_bytes,
    )


def _failures(case: Case, root: Path, scratch: Path) -> dict[str, str]:
    """A test that was skipped, or never ran, has failed."""
    work, seed, report = scratch / "work", scratch / "seed", scratch / "junit.xml"
    workplace.copy_clean(root, work)
    if case.settings.seed:
        case.settings.seed.unpack(seed)
    env = without_provider_keys() | {product.WORK_VARIABLE: str(work), product.SEED_VARIABLE: str(seed)}
    command = [sys.executable, "-B", "-m", "pytest", str(case.acceptance), "-c", os.devnull, "--tb=short"]
    command += [f"--rootdir={case.folder}", "--noconftest", "-p", "no:cacheprovider", f"--timeout={_TEST_S}"]
    command += [f"--basetemp={scratch / 'tests'}", f"--junitxml={report}"]
    done = asyncio.run(process.run(command, cwd=Path(__file__).parents[1], timeout_s=_SUITE_S, env=env))
    if not report.exists():
        output = (done.stdout + done.stderr).decode(errors="replace")[-2000:]
        raise SetupError(f"The acceptance tests gave no report:\n{output}")
    ran, faults = set(), dict[str, str]()
    for test in ElementTree.parse(report).iter("testcase"):
        ran.add(name := test.attrib["name"].partition("[")[0])
        for fault in test:
            if fault.tag in ("failure", "error", "skipped"):
                faults.setdefault(name, (fault.text or fault.get("message", ""))[-2000:])
    not_run = faults.get(case.acceptance.stem, "It did not run.")
    return {
        name: faults.get(name, not_run) for name in case.test_names() if name in faults or name not in ran
    }
