"""Go modules, tested with `go test -json`."""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.reports.coverage import read_coverage
from boss.gates.results import Check, Outcome, Problem, TestCase
from boss.gates.toolchains import cache, pins
from boss.gates.toolchains.base import Results, Tool, Toolchain
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout, report_folder, search_path

_NO_GO = "Go is not installed. See https://go.dev/doc/install."
_GOLANGCI = "golangci-lint"
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


@dataclass
class Go(Toolchain):
    kind = "go"
    suffixes = (".go",)

    def missing(self, checkout: TempCheckout) -> list[Check]:
        return [] if shutil.which("go") else [Check("tests", "unavailable", _NO_GO)]

    async def install(self, checkout: TempCheckout) -> None:
        if self.missing(checkout):
            raise NotReady(_NO_GO)
        if (
            "require" in read_code(checkout.root / self.folder / "go.mod")
            and not (checkout.root / self.folder / "vendor").is_dir()
        ):
            await checkout.install(["go", "mod", "download"], self.folder)

    def tools(self, checkout: TempCheckout) -> list[Tool]:
        linter = Tool("lint", "go vet", ["go", "vet", "./..."])
        if self._lint_settings(checkout):
            # Its limits would show different problems of the base and of the change.
            options = ("--max-issues-per-linter=0", "--max-same-issues=0", "--allow-parallel-runners")
            # The cache holds absolute paths.
            own_cache = {"GOLANGCI_LINT_CACHE": str(checkout.top.parent / ".golangci")}
            linter = Tool("lint", _GOLANGCI, [_GOLANGCI, "run", *options, "./..."], own_cache)
        return [Tool("build", "go build", ["go", "build", "-o", os.devnull, "./..."]), linter]

    def _lint_settings(self, checkout: TempCheckout) -> list[Path]:
        return list((checkout.root / self.folder).glob(".golangci.*"))

    async def provide(self, checkout: TempCheckout, tool: Tool) -> Tool:
        if tool.name != _GOLANGCI or shutil.which(_GOLANGCI):
            return tool
        version = pins.golangci_version(checkout, self.folder)
        settings = "".join(map(read_code, self._lint_settings(checkout)))
        version = version or ("2" if re.search(r"""(?m)^\W*version\W+2\b""", settings) else "1")
        major = version.partition(".")[0]
        module = "github.com/golangci/golangci-lint" + ("" if major == "1" else f"/v{major}")

        async def make(folder: Path) -> None:
            command = ["go", "install", f"{module}/cmd/{_GOLANGCI}@v{version}"]
            await checkout.install(command, self.folder, {"GOBIN": str(folder)})

        brought = await cache.cached(checkout, _GOLANGCI, version, make)
        return replace(tool, env={**tool.env, "PATH": search_path(brought)})

    def is_e2e(self, checkout: TempCheckout, path: str) -> bool:
        return super().is_e2e(checkout, path) or "//go:build e2e" in read_code(checkout.root / path)

    async def test(self, checkout: TempCheckout, only: Sequence[str] = ()) -> Results:
        return await self._go_test(checkout, only)

    def plant(self, checkout: TempCheckout, name: str, passed: Sequence[TestCase]) -> dict[str, str]:
        """Only a TestMain stands between a test and its report."""
        texts = {path: read_code(checkout.root / path) for path in self.test_files(checkout)}
        ran = {paths.parent(test.file) for test in passed}
        test = f'\nfunc Test_{name}(t *testing.T) {{ t.Fatal("planted") }}\n'
        return {
            p: text + test
            for p, text in texts.items()
            if "func TestMain(" in text and paths.parent(p) in ran and "//go:build" not in text
        }

    async def test_planted(self, checkout: TempCheckout, name: str, files: Sequence[str]) -> Results:
        return await self._go_test(checkout, files, f"-run={name}")

    async def _go_test(self, checkout: TempCheckout, only: Sequence[str], *options: str) -> Results:
        packages = sorted({f"./{paths.parent(self.relative(path))}" for path in only}) or ["./..."]
        tags = ["-tags=e2e"] if self.runs_e2e else []
        command = ["go", "test", "-json", "-count=1", *tags, "-coverpkg=./...", *options]
        with report_folder() as out:
            # Into a file, since only the end of a command's output is kept.
            redirected = [
                "sh",
                "-c",
                '"$@" >"$BOSS_REPORTS/events"',
                "sh",
                *command,
                f"-coverprofile={out}/profile",
            ]
            result = await checkout.run([*redirected, *packages], self.folder, reports=out)
            events, profile = read_code(out / "events"), read_code(out / "profile")
        named = re.search(r'(?m)^module\s+"?([^\s"]+)', read_code(checkout.root / self.folder / "go.mod"))
        module = named[1] if named else ""
        results = self._interpret(checkout, module, events)
        results.commands.append(" ".join([*command, *packages]))
        results.lines.update(
            read_coverage(
                profile.encode(), lambda name: checkout.locate(name.removeprefix(f"{module}/"), self.folder)
            )
        )
        if result.timed_out or not (result.ok or results.failures or results.faults):
            results.faults.append(Problem(checkout.failure(result, "go test")))
        return results

    def _interpret(self, checkout: TempCheckout, module: str, events: str) -> Results:
        homes = {
            (f"{module}/{paths.parent(self.relative(path))}".rstrip("/"), name): path
            for path in self.test_files(checkout)
            for name in re.findall(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(", read_code(checkout.root / path))
        }
        results, failing = Results(), set()
        printed: dict[tuple[str, str], str] = defaultdict(str)
        for event in (json.loads(row) for row in events.split("\n")[:-1] if row.startswith("{")):
            package, name = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
            if not re.match(r"\s*(===|---) ", event.get("Output", "")):
                printed[package, name] += event.get("Output", "")
            outcome, path = _OUTCOMES.get(event["Action"]), homes.get((package, name.partition("/")[0]))
            if outcome and path:
                message = printed[package, name].strip()[:1500] if outcome != "passed" else ""
                results.tests.append(TestCase(path, name, outcome, paths.level_of(path), message))
                failing |= {package} if outcome == "failed" else set()
            elif outcome == "failed" and package not in failing:
                output = printed[event.get("FailedBuild", ""), ""] + "".join(
                    t for (p, _), t in printed.items() if p == package
                )
                results.faults.append(Problem(f"The package {package} failed:\n{output.strip()[-1500:]}"))
        return results
