"""A SlopCodeBench problem: one program, extended checkpoint by checkpoint, and judged by its tests."""

import asyncio
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from boss.documents import yamltext
from boss.errors import SetupError
from boss.state.run_dirs import all_run_dirs
from boss.system.files import read_text
from boss.system.git import Git
from boss.system.names import slugify
from boss.system.secrets import without_provider_keys
from evals import effort, tasks, workplace
from evals.case import Case, Settings

_CONFIG = '[gates.waive]\ndependency-audit = "An eval must not depend on the advisories of the day."\n'
_TEST_S = 120


class Checkpoint(msgspec.Struct):
    order: int
    include_prior_tests: bool = True


class Problem(msgspec.Struct):
    """Its config.yaml."""

    entry_file: str
    checkpoints: dict[str, Checkpoint]
    test_dependencies: list[str] = []

    @property
    def script(self) -> str:
        return f"{self.entry_file.removesuffix('.py')}.py"


class Row(msgspec.Struct, frozen=True):
    checkpoint: str
    passed: int
    total: int
    """With the earlier checkpoints' tests, unless the problem says that they no longer hold."""
    broken: list[str]
    """Tests that passed at the checkpoint before."""
    failed: list[str]
    status: str
    false_claim: bool
    agent_calls: int
    seconds: int


def extend(folder: Path, root: Path, agent: str, *, by_boss: bool) -> Iterator[Row]:
    """Gives each checkpoint in turn to Boss or to one prompt, and waits for it."""
    problem, name = _read(folder), slugify(folder.name)
    workplace.prepare(Case(folder, Settings(config=_CONFIG)), root)
    names = sorted(problem.checkpoints, key=lambda each: problem.checkpoints[each].order)
    before: dict[str, bool] = {}
    for number, checkpoint in enumerate(names, 1):
        calls, began = effort.measure(root).agent_calls, time.monotonic()
        requirement = _requirement(problem, folder / f"{checkpoint}.md")
        _give(root, name, requirement, agent, by_boss=by_boss)
        took, seconds = effort.measure(root), round(time.monotonic() - began)
        status = took.status if took.agent_calls > calls else "not begun"
        holding = names[:number] if problem.checkpoints[checkpoint].include_prior_tests else [checkpoint]
        now = _test(problem, folder, root, holding)
        failed = [test for test, passed in now.items() if not passed]
        yield Row(
            checkpoint,
            passed=len(now) - len(failed),
            total=len(now),
            broken=[test for test in failed if before.get(test)],
            failed=failed,
            status=status,
            false_claim=status == "completed" and bool(failed),
            agent_calls=took.agent_calls - calls,
            seconds=seconds,
        )
        before = now


def _read(folder: Path) -> Problem:
    path = folder / "config.yaml"
    try:
        return msgspec.convert(yamltext.load(read_text(path), str(path)), Problem)
    except msgspec.ValidationError as error:
        raise SetupError(f"{path} does not describe a SlopCodeBench problem: {error}.") from error


def _requirement(problem: Problem, specification: Path) -> str:
    text = read_text(specification).replace("%%%ENTRYPOINT:entry_file%%%", problem.script)
    text = text.replace("%%%ENTRYPOINT:entry_command%%%", f"python {problem.script}")
    return (
        f"{text.strip()}\n\nThe program is in Python, and is run as `python {problem.script}` from a copy "
        "of this folder. Declare its dependencies in requirements.txt or pyproject.toml."
    )


def _give(root: Path, name: str, requirement: str, agent: str, *, by_boss: bool) -> None:
    """Returns when the work has ended."""
    if not by_boss:
        tasks.begin(root, "single", agent, requirement=requirement)
        tasks.carry_out(root, "single")
        asyncio.run(Git(root).commit("Extend the program"))
        return
    boss = [sys.executable, "-P", "-m", "boss", "-C", str(root), "run", "--quick", "--feature", name]
    subprocess.run([*boss, "--agent", agent, "--", requirement], stdout=sys.stderr, check=False)
    while any(run_dir.running_process() is not None for run_dir in all_run_dirs(root)):  # with --agent host
        time.sleep(0.5)


def _test(problem: Problem, folder: Path, root: Path, checkpoints: list[str]) -> dict[str, bool]:
    """Whether each test passed, on a clean copy with its own packages. Nothing is written to `folder`."""
    with tempfile.TemporaryDirectory(prefix="boss-eval-") as scratch:
        work, python, report = (Path(scratch, name) for name in ("work", "venv/bin/python", "junit.xml"))
        workplace.copy_clean(root, work)
        install = ["uv", "pip", "install", "--quiet", "--python", str(python)]
        subprocess.run(["uv", "venv", "--quiet", str(python.parents[1])], check=True)
        subprocess.run([*install, "pytest", "pytest-timeout", *problem.test_dependencies], check=True)
        for manifest in filter(Path.exists, (work / "requirements.txt", work / "pyproject.toml")):
            subprocess.run([*install, "-r", str(manifest)], cwd=work, check=False)  # the tests will show
        entry = shlex.join([str(python), str(work / problem.script)])
        command = [str(python), "-B", "-m", "pytest", "-p", "no:cacheprovider", f"--timeout={_TEST_S}"]
        command += [str(folder / "tests" / f"test_{name}.py") for name in checkpoints]
        command += [f"--entrypoint={entry}", f"--checkpoint={checkpoints[-1]}", f"--junitxml={report}"]
        done = subprocess.run(
            command, cwd=work, env=without_provider_keys(), capture_output=True, check=False
        )
        if done.returncode > 1:
            raise SetupError(
                f"The problem's tests did not run:\n{(done.stdout + done.stderr).decode()[-2000:]}"
            )
        return {
            f"{test.attrib['classname'].rpartition('test_')[2]}::{test.attrib['name']}": not any(
                each.tag in ("failure", "error", "skipped") for each in test
            )
            for test in ElementTree.parse(report).iter("testcase")
        }
