"""How each JavaScript test runner is started, with Boss's reporter and coverage settings."""

import asyncio
import itertools
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from boss.gates import paths
from boss.gates.reports import javascript, tap
from boss.gates.reports.junit import read_junit
from boss.gates.results import TestCase
from boss.gates.toolchains import cache
from boss.gates.toolchains.base import REPORTERS
from boss.gates.toolchains.node_managers import bring
from boss.gates.toolchains.node_package import Package
from boss.gates.toolchains.temp_checkout import TempCheckout
from boss.system.names import digest

_C8 = "10.1.3"
_EXTENSIONS = "{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}"
_NODE_OPTION = re.compile(
    r"--(import|require|loader|conditions|env-file\S*|test-(concurrency|timeout))|-r|-C"
)
_MOCHA_REPORTING = re.compile(r" ((-R|-O|--reporter(-options?)?)[= ]\S+|(-b|--bail|-w|--watch)(?= |$))")
_PRELOAD = re.compile(r" ((?:-r|--require|--import)[= ]\S+)")
_NODE_SWITCH = re.compile(
    r"--(experimental-(?!test-coverage)\S+|no-warnings|disable-warning=\S+|test-force-exit|expose-gc)"
)


@dataclass(frozen=True)
class Request:
    checkout: TempCheckout
    package: Package
    out: Path
    files: Sequence[str]
    """Relative to the package. Empty leaves the choice to the runner."""
    sources: Sequence[str]
    """What to measure. Empty measures nothing."""
    title: str = ""
    """Run only the tests with this in their name."""
    config: str = ""

    @property
    def report(self) -> Path:
        return self.out / "report.out"

    @property
    def globs(self) -> list[str]:
        return sorted({f"{p.split('/')[0]}/**/*.{_EXTENSIONS}" if "/" in p else p for p in self.sources})


@dataclass(frozen=True)
class Runner:
    name: str
    word: str
    """What stands for it in a package's scripts."""
    command: Callable[[Request], Awaitable[list[str]]]
    read: Callable[[str, javascript.Locate], Iterable[TestCase]]


def _config(request: Request, word: str) -> list[str]:
    named = re.search(r"\s(?:--config|-c)[= ](\S+)", " ".join(request.package.invocation(word)))
    config = request.config or (named[1] if named else "")
    return [f"--config={config}"] if config else []


async def _vitest(request: Request) -> list[str]:
    command = [
        "vitest",
        "run",
        *request.files,
        *_config(request, "vitest"),
        "--no-cache",
        "--allowOnly",
        "--bail=0",
    ]
    command += ["--reporter=json", "--reporter=dot", f"--outputFile.json={request.report}"]
    command += [f"--testNamePattern={request.title}"] if request.title else []
    if not request.sources:
        return [*command, "--coverage.enabled=false"]
    return [
        *command,
        *("--coverage.enabled", "--coverage.reportOnFailure", "--coverage.reporter=lcovonly"),
        *(f"--coverage.reportsDirectory={request.out / 'coverage'}", "--coverage.exclude=**/node_modules/**"),
        *(f"--coverage.include={glob}" for glob in request.globs),
        *await _vitest_provider(request),
    ]


async def _vitest_provider(request: Request) -> list[str]:
    for provider in ("v8", "istanbul"):
        if request.package.installed(f"@vitest/coverage-{provider}"):
            return [f"--coverage.provider={provider}"]
    if not (vitest := request.package.installed("vitest")):
        return []
    brought = await bring(request.checkout, "@vitest/coverage-v8", Package(vitest).manifest["version"])
    # Each imports the other, so each gets a link beside it. The cache is shared, so that is done in a copy.
    home = vitest.resolve()
    own = request.checkout.top.parent / f".coverage-{digest(str(home))}" / "node_modules"
    if not own.exists():
        await asyncio.to_thread(cache.clone, brought, own)
    brought = own / "@vitest/coverage-v8"
    for link, target in (
        (brought.parent.parent / "vitest", home),
        (home.parent / "@vitest/coverage-v8", brought),
        (vitest.parent / "@vitest/coverage-v8", brought),  # pnpm keeps vitest's own folder elsewhere
    ):
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
    return ["--coverage.provider=v8"]


async def _jest(request: Request) -> list[str]:
    command = [
        "jest",
        *_config(request, "jest"),
        "--ci",
        "--bail=0",
        "--json",
        f"--outputFile={request.report}",
    ]
    command += ["--testLocationInResults", "--reporters=default", "--passWithNoTests"]
    command += [f"--testResultsProcessor={REPORTERS / 'node' / 'unchanged.cjs'}"]
    command += [
        word for word in request.package.invocation("jest") if word in ("--runInBand", "-i", "--forceExit")
    ]
    command += [f"--testNamePattern={request.title}"] if request.title else []
    command += [f"--coverage={'true' if request.sources else 'false'}"]
    if request.sources:
        command += ["--coverageReporters=lcovonly", f"--coverageDirectory={request.out / 'coverage'}"]
        # A leading ** also matches when jest's rootDir is a folder inside the package.
        command += [
            "--coveragePathIgnorePatterns=/node_modules/",
            f"--collectCoverageFrom=**/*.{_EXTENSIONS}",
        ]
    return [*command, "--runTestsByPath", *request.files] if request.files else command


async def _node_test(request: Request) -> list[str]:
    words = request.package.invocation("--test")
    options = [
        f"{word}={after}" if _NODE_OPTION.fullmatch(word) else word
        for word, after in zip(words, [*words[1:], ""], strict=False)
        if _NODE_OPTION.fullmatch(word.partition("=")[0]) or _NODE_SWITCH.fullmatch(word)
    ]
    options = [re.sub("^-C=", "--conditions=", re.sub("^-r=", "--require=", option)) for option in options]
    options += [f"--test-name-pattern={request.title}"] if request.title else []
    reporter = (REPORTERS / "node" / "node-test.mjs").as_uri()
    options += [f"--test-reporter={reporter}", f"--test-reporter-destination={request.report}"]
    return await _measured(
        request, ["tsx" if "tsx" in words[:2] else "node", *options, "--test", *request.files]
    )


async def _mocha(request: Request) -> list[str]:
    """With the script's own arguments, which may name the tests' files and what to load first."""
    arguments = _MOCHA_REPORTING.sub("", " " + shlex.join(_arguments(request, "_?mocha")))
    command = ["mocha", *shlex.split(arguments), f"--reporter={REPORTERS / 'node' / 'mocha.cjs'}"]
    command += [f"--grep={request.title}"] if request.title else []
    return await _measured(request, [*command, *request.files])


def _each_file(word: str, *program: str) -> Callable[[Request], Awaitable[list[str]]]:
    async def command(request: Request) -> list[str]:
        loaded = _PRELOAD.findall(" " + shlex.join(_arguments(request, word)))
        line = " ".join([*program, *loaded, *(_config(request, word) if word == "ava" else [])])
        return await _measured(
            request, ["sh", str(REPORTERS / "node" / "each-file.sh"), line, *request.files]
        )

    return command


def _arguments(request: Request, word: str) -> list[str]:
    """What a test script passes to a runner, up to a pipe or a redirection."""
    words = request.package.invocation(word)
    start = next((n for n, each in enumerate(words, 1) if re.fullmatch(rf"(.*/)?{word}(\.js)?", each)), 0)
    return [w for w in itertools.takewhile(lambda w: not re.match(r"\d?[|>]", w), words[start:]) if w != "--"]


async def _measured(request: Request, command: list[str]) -> list[str]:
    if not request.sources:
        return command
    c8 = request.package.installed("c8") or await bring(request.checkout, "c8", _C8) / "c8"
    (request.out / "c8.json").write_text("{}")
    return [
        *("node", str(c8 / "bin" / "c8.js"), f"--config={request.out / 'c8.json'}", "--check-coverage=false"),
        *("--include=**", "--exclude=**/node_modules/**", "--all=false", "--reporter=lcovonly"),
        *(f"--reports-dir={request.out / 'coverage'}", f"--temp-directory={request.out / 'v8'}", *command),
    ]


async def _playwright(request: Request) -> list[str]:
    files = [re.escape(path) for path in request.files]
    return [
        "playwright",
        "test",
        *files,
        "--reporter=json,line",
        "--max-failures=0",
        f"--output={request.out / 'files'}",
    ]


async def _cypress(request: Request) -> list[str]:
    folders = f"video=false,screenshotOnRunFailure=false,downloadsFolder={request.out / 'files'}"
    command = ["cypress", "run", "--reporter", "junit", "--config", folders]
    command += ["--reporter-options", f"mochaFile={request.out}/[hash].out,includePending=true"]
    return [*command, "--spec", ",".join(request.files)] if request.files else command


def _read_cypress(text: str, locate: javascript.Locate) -> list[TestCase]:
    cases = read_junit(text.encode(), locate)
    return [
        TestCase(case.file, case.name, case.outcome, "e2e", case.message)
        for case in cases
        if case.file.endswith(paths.CODE)
    ]


VITEST = Runner("vitest", "vitest", _vitest, javascript.read_jest)
JEST = Runner("jest", "jest", _jest, javascript.read_jest)
NODE_TEST = Runner("node --test", "--test", _node_test, javascript.read_node_test)
MOCHA = Runner("mocha", "_?mocha", _mocha, javascript.read_node_test)
AVA = Runner("ava", "ava", _each_file("ava", "ava", "--tap", "--no-fail-fast"), tap.read_points)
TAP = Runner("tap", "tap", _each_file("tap", "node"), tap.read_points)
TAPE = Runner("tape", "tape", _each_file("tape", "tape"), tap.read_comments)
PLAYWRIGHT = Runner("playwright test", "playwright", _playwright, javascript.read_playwright)
CYPRESS = Runner("cypress run", "cypress", _cypress, _read_cypress)
BY_FILE = (AVA, TAP, TAPE)
"""They speak TAP, and each of their test files imports them."""
UNIT = (VITEST, JEST, NODE_TEST, MOCHA, *BY_FILE)
