"""Node projects: vitest, jest, node:test, Mocha, AVA, tap or tape, and Playwright or Cypress."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.reports.coverage import read_coverage
from boss.gates.results import Check, Problem, TestCase
from boss.gates.toolchains import cache, node_managers, node_modules, node_tools
from boss.gates.toolchains.base import Results, Tool, Toolchain
from boss.gates.toolchains.node_browser import lines_run, recorded, recording
from boss.gates.toolchains.node_choice import runner_for
from boss.gates.toolchains.node_compiled import compile_command, compiled_files, without_output
from boss.gates.toolchains.node_package import Package
from boss.gates.toolchains.node_runners import (
    BY_FILE,
    CYPRESS,
    JEST,
    NODE_TEST,
    PLAYWRIGHT,
    TAP,
    UNIT,
    VITEST,
    Request,
    Runner,
)
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout, report_folder, search_path
from boss.system.environment import Command, Completed

_NO_NODE = "Node.js is not installed. See https://nodejs.org/."
_NO_REPORTER = "Boss has no reporter for {}. `boss doctor` prints the config that runs it."
_NOT_COMPILED = (
    "This Node.js cannot run TypeScript, and Boss found no `tsc` step that compiles this file. Include it in "
    "tsconfig.json and start the test script with `tsc &&`, or run the tests with `node --import tsx --test`."
)
_OTHER_RUNNERS = ("jasmine", "qunit", "uvu", "karma", "react-scripts")
_NO_BROWSER = re.compile(
    r"Executable doesn't exist|Cypress executable not found|No version of Cypress|verify that your server"
)
_REDEFINES = re.compile(
    r"expect\.extend|(function|const|let|var) +(expect|assert|it|test)\b(?! *= *require)"
    r"|\b(expect|assert)(\.\w+)* *=[^=]|mock\(.(node:)?assert"
)
_PLANTED = """
;{declare}("{name}", () => {{
  const attempts = [
    () => expect(1).toBe(2), () => expect([1]).toEqual([2]), () => expect(false).toBeTruthy(),
    () => assert.equal(1, 2), () => assert.strictEqual(1, 2), () => assert.deepEqual([1], [2]), () => assert.ok(false),
  ];
  if (attempts.every((attempt) => {{ try {{ attempt(); return false; }} catch {{ return true; }} }})) throw new Error("planted");
}});
"""  # noqa: E501


@dataclass
class Node(Toolchain):
    kind = "node"
    suffixes = (*paths.JAVASCRIPT, ".vue", ".svelte")
    brings_programs = True

    @classmethod
    def is_project(cls, checkout: TempCheckout, manifest: str) -> bool:
        declares = re.search(r'"(scripts|d\w*ependencies)"', read_code(checkout.root / manifest))
        return manifest == "package.json" or bool(declares)

    @classmethod
    def needs_no_manifest(cls, checkout: TempCheckout, path: str) -> bool:
        return paths.is_test_file(path) and "node:test" in read_code(checkout.root / path)

    def missing(self, checkout: TempCheckout) -> list[Check]:
        if not shutil.which("node"):
            return [Check("tests", "unavailable", _NO_NODE)]
        other = self.unknown_runner(checkout)
        return [Check("tests", "unavailable", _NO_REPORTER.format(other))] if other else []

    def runners(self, checkout: TempCheckout) -> list[Tool]:
        plan = {} if self.config.test else self._plan(checkout, ())
        return [Tool("tests", runner.name, runner.name) for runner in plan if runner is not TAP]

    def unknown_runner(self, checkout: TempCheckout) -> str:
        try:
            others = [
                name for name in _OTHER_RUNNERS if name in Package(checkout.root / self.folder).dependencies
            ]
            is_needed = others and not self.config.test and self.test_files(checkout)
            return (
                others[0] if is_needed and not self._plan(checkout, ()).keys() - {PLAYWRIGHT, CYPRESS} else ""
            )
        except NotReady:  # reported when it is installed
            return ""

    async def install(self, checkout: TempCheckout) -> None:
        if not shutil.which("node"):
            raise NotReady(_NO_NODE)
        await node_modules.install(checkout, self.folder, is_installed=bool(self.config.install))
        self.env = {"PATH": search_path(*await self._programs(checkout))}

    async def install_for_app(self, checkout: TempCheckout, home: Path) -> list[Path]:
        await self.install(checkout)
        folders = await self._programs(checkout)
        if folders[-1].is_relative_to(checkout.store / "installs"):  # the package manager that Boss brought
            cache.keep(folders[-1].parent.parent, checkout.root)
        return folders

    async def _programs(self, checkout: TempCheckout) -> list[Path]:
        own, top = checkout.root / self.folder, checkout.top
        found = [up / "node_modules" / ".bin" for up in (own, *own.parents) if up.is_relative_to(top)]
        return found + await node_managers.programs(checkout, Package(own).top(top))

    def build_command(self, checkout: TempCheckout) -> Command:
        return next((tool.command for tool in self.tools(checkout) if tool.check == "build"), "")

    def is_test_command(self, checkout: TempCheckout, command: str) -> bool:
        """`npm test` is, if it only starts the runner of all the tests, with no coverage limit."""
        if self.config.test or self.folder or not re.fullmatch(r"npm (run )?test", command.strip()):
            return super().is_test_command(checkout, command)
        scripts = Package(checkout.root).scripts
        runner = {"vitest": VITEST, "vitest run": VITEST, "jest": JEST}.get(scripts.get("test", ""))
        settings = "".join(
            map(read_code, [*checkout.root.glob("*.config.*"), checkout.root / "package.json"])
        )
        is_plain = not scripts.keys() & {"pretest", "posttest"} and "threshold" not in settings.lower()
        return is_plain and list(self._plan(checkout, ())) == [runner]

    def tools(self, checkout: TempCheckout) -> list[Tool]:
        return node_tools.tools(checkout, Package(checkout.root / self.folder))

    async def test(self, checkout: TempCheckout, only: Sequence[str] = ()) -> Results:
        package, results = Package(checkout.root / self.folder), Results()
        if package.cannot_fail("test"):
            reason = f"`npm test` passes whatever the tests do: {package.scripts['test']}"
            results.tampering.append(Problem(reason, paths.join(self.folder, "package.json")))
        if other := self.unknown_runner(checkout):
            raise NotReady(_NO_REPORTER.format(other))
        plan = self._plan(checkout, only)
        if "pretest" in package.scripts:  # it may build what the tests import; if it fails, they will say so
            await checkout.run(["npm", "run", "--silent", "pretest"], self.folder, self.env)
        for runner, files in plan.items():
            is_named = only or plan.keys() & {NODE_TEST, *BY_FILE}
            results += await self._run(checkout, runner, files if is_named else [], measure=not only)
            # Projects often keep end-to-end tests out of the default run, under a config of their own.
            left_out = {p for p in files if paths.level_of(p) == "e2e"} - {
                test.file for test in results.tests
            }
            if left_out and self.runs_e2e and (config := self._e2e_config(checkout, runner)):
                results += await self._run(
                    checkout, runner, sorted(left_out), measure=not only, config=config
                )
        return results

    def _plan(self, checkout: TempCheckout, only: Sequence[str]) -> dict[Runner, list[str]]:
        """The test files, by the runner that each is written for."""
        package = Package(checkout.root / self.folder)
        around = (package, package.top(checkout.top))
        named = (r for p in around for r in UNIT if p.invocation(r.word))
        usual = next(named, None) or next((r for p in around for r in UNIT if r.name in p.dependencies), None)
        plan: dict[Runner, list[str]] = {}
        for path in only or self.test_files(checkout):
            if not paths.is_sample(path) and (runner := runner_for(checkout.root, path, package, usual)):
                plan.setdefault(runner, []).append(path)
        return {r: files for r, files in plan.items() if self.runs_e2e or r not in (PLAYWRIGHT, CYPRESS)}

    def is_e2e(self, checkout: TempCheckout, path: str) -> bool:
        runner = runner_for(checkout.root, path, Package(checkout.root / self.folder), None)
        return super().is_e2e(checkout, path) or runner in (PLAYWRIGHT, CYPRESS)

    def _e2e_config(self, checkout: TempCheckout, runner: Runner) -> str:
        pattern = re.compile(rf"(^|/){runner.word}[\w.-]*e2e[\w.-]*$|e2e/{runner.word}\.config\.\w+$")
        return next(
            (
                self.relative(p)
                for p in checkout.files
                if paths.is_under(p, self.folder) and pattern.search(p)
            ),
            "",
        )

    async def _run(
        self,
        checkout: TempCheckout,
        runner: Runner,
        files: Sequence[str],
        *,
        measure: bool,
        title: str = "",
        config: str = "",
    ) -> Results:
        command = compile_command(Package(checkout.root / self.folder), files) if runner is NODE_TEST else ""
        if not command:
            return await self._start(checkout, runner, files, measure=measure, title=title, config=config)
        with without_output(checkout, self.folder) as copy:
            built = await copy.run(command, self.folder, self.env)
            compiled = compiled_files(copy)
            ready = [compiled.get(path, path) for path in files if path in copy.files]
            results = Results()
            if ready and (built.ok or compiled):  # tsc writes its output despite a type error
                results = await self._start(copy, runner, ready, measure=measure, title=title)
        if not built.ok:
            results.faults.append(Problem(f"The tests do not compile. {checkout.failure(built)}"))
        return results

    async def _start(
        self,
        checkout: TempCheckout,
        runner: Runner,
        files: Sequence[str],
        *,
        measure: bool,
        title: str = "",
        config: str = "",
    ) -> Results:
        package = Package(checkout.root / self.folder)
        sources = [self.relative(p) for p in checkout.files if measure and self.owns(p) and paths.is_code(p)]
        settings = dict(
            word.split("=", 1)
            for word in package.invocation(runner.word)
            if re.match(r"[A-Z_]+=[^$]*$", word)
        )
        if "--experimental-vm-modules" in package.invocation(JEST.word):
            settings["NODE_OPTIONS"] = "--experimental-vm-modules"
        with report_folder() as out:
            request = Request(checkout, package, out, list(map(self.relative, files)), sources, title, config)
            # Playwright takes the newer FILE before NAME, so a project's own must not win.
            report = {f"PLAYWRIGHT_JSON_OUTPUT_{key}": str(request.report) for key in ("NAME", "FILE")}
            env = self.env | settings | report
            env |= recording(out, package, {**checkout.env, **env}) if measure else {}
            result = await checkout.run(await runner.command(request), self.folder, env, reports=out)
            reports = [read_code(path) for path in sorted(out.glob("*.out"))]
            lcov = read_code(out / "coverage" / "lcov.info")
            scripts = recorded(out)
        tests = [
            case
            for report in reports
            for case in runner.read(report, lambda name: checkout.locate(name, self.folder))
        ]
        if runner in (PLAYWRIGHT, CYPRESS) and _NO_BROWSER.search(result.tail(20_000)):
            advice = "Run `npx playwright install chromium`." if runner is PLAYWRIGHT else result.tail(600)
            raise NotReady(f"`{runner.name}` has no browser or no app to open. {advice}")
        lines = read_coverage(lcov.encode(), lambda name: checkout.locate_source(name, self.folder))
        in_pages = await lines_run(self, checkout, scripts)
        results = Results(tests, lines, commands=[runner.name], in_pages=in_pages)
        results.faults.extend(
            Problem(_NOT_COMPILED, test.file)
            for test in results.failures
            if not test.name and re.search(r'Unknown file extension "\.[cm]?tsx?"', test.message)
        )
        if not reports or _has_crashed(result, results):
            results.faults.append(Problem(checkout.failure(result, runner.name)))
        return results

    def plant(self, checkout: TempCheckout, name: str, passed: Sequence[TestCase]) -> dict[str, str]:
        """In one file of each folder, and in each file that brings its own `expect` or `assert`."""
        plan = self._plan(checkout, sorted({test.file for test in passed})) if passed else {}
        files = [path for runner in UNIT for path in plan.get(runner, [])]
        texts = {path: read_code(checkout.root / path) for path in files}
        declare = {p: found[1] for p in files if (found := re.search(r"(?m)^\s*(it|test)\(", texts[p]))}
        chosen = {
            *{paths.parent(p): p for p in declare}.values(),
            *(p for p in declare if _REDEFINES.search(texts[p])),
        }
        silent = "// @ts-nocheck\n"
        return {
            p: silent * p.endswith((".ts", ".tsx"))
            + texts[p]
            + _PLANTED.format(declare=declare[p], name=name)
            for p in sorted(chosen)
        }

    async def test_planted(self, checkout: TempCheckout, name: str, files: Sequence[str]) -> Results:
        results = Results()
        for runner, own in self._plan(checkout, files).items():
            results += await self._run(checkout, runner, own, measure=False, title=name)
            left_out = sorted(set(own) - {test.file for test in results.tests})
            if left_out and (config := self._e2e_config(checkout, runner)):
                results += await self._run(
                    checkout, runner, left_out, measure=False, title=name, config=config
                )
        return results


def _has_crashed(result: Completed, results: Results) -> bool:
    """A bad exit that neither a failed test nor the project's own coverage threshold explains."""
    output = result.tail(20_000)
    is_explained = results.failures or re.search(r"(?i)threshold|No test files found", output)
    return result.timed_out or (not result.ok and (not is_explained or "Unhandled Error" in output))
