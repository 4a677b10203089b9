"""Rust crates and workspaces, tested with `cargo test` and measured with cargo-llvm-cov."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.reports.coverage import read_coverage
from boss.gates.results import Check, Outcome, Problem, TestCase
from boss.gates.toolchains.base import Results, Tool, Toolchain
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout, report_folder

_NO_CARGO = "cargo is not installed. See https://rustup.rs/."
_NO_COVERAGE = (
    "Rust coverage needs cargo-llvm-cov. Run `cargo install cargo-llvm-cov` and "
    "`rustup component add llvm-tools`, or waive `coverage`."
)
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TARGET = re.compile(r"(?m)^\s+Running (?:unittests )?(\S+) \(")
_RESULT = re.compile(r"(?m)^test (\S+)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(?:, (.*))?")


@dataclass
class Rust(Toolchain):
    kind = "rust"
    suffixes = (".rs",)

    @classmethod
    def is_project(cls, checkout: TempCheckout, manifest: str) -> bool:
        outer = (checkout.root / folder / "Cargo.toml" for folder in PurePosixPath(manifest).parents[1:])
        return not paths.is_test_file(manifest) and not any("[workspace" in read_code(path) for path in outer)

    def test_files(self, checkout: TempCheckout) -> list[str]:
        return [
            path for path in checkout.files if self.owns(path) and "test]" in read_code(checkout.root / path)
        ]

    def missing(self, checkout: TempCheckout) -> list[Check]:
        if not shutil.which("cargo"):
            return [Check("tests", "unavailable", _NO_CARGO)]
        return [] if shutil.which("cargo-llvm-cov") else [Check("coverage", "unavailable", _NO_COVERAGE)]

    async def install(self, checkout: TempCheckout) -> None:
        if not shutil.which("cargo"):
            raise NotReady(_NO_CARGO)
        await checkout.install(["cargo", "fetch", "--quiet"], self.folder)

    def tools(self, checkout: TempCheckout) -> list[Tool]:
        folder, options = checkout.root / self.folder, ["--workspace", "--quiet", "--message-format=short"]
        tools = [Tool("build", "cargo check", ["cargo", "check", *options], self._settings(checkout))]
        if any(folder.glob("*clippy.toml")) or "lints.clippy" in read_code(folder / "Cargo.toml"):
            tools.append(
                Tool("lint", "cargo clippy", ["cargo-clippy", "clippy", *options], self._settings(checkout))
            )
        return tools

    def _settings(self, checkout: TempCheckout) -> dict[str, str]:
        target = checkout.build_cache / "cargo"  # cargo goes by file times, so two checkouts cannot share it
        # The log is read, and `[term]` in a config.toml would change or drop the lines that name the tests.
        plain = {"CARGO_TERM_COLOR": "never", "CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false"}
        return {"CARGO_TARGET_DIR": str(target), "CARGO_LLVM_COV_SETUP": "no", **plain}

    async def test(self, checkout: TempCheckout, only: Sequence[str] = ()) -> Results:
        if not shutil.which("cargo-llvm-cov"):
            return await self._cargo(checkout, measure=False) + Results(unmeasured=[_NO_COVERAGE])
        results = await self._cargo(checkout, measure=True)
        if any("llvm-tools" in fault.reason for fault in results.faults):
            return await self._cargo(checkout, measure=False) + Results(unmeasured=[_NO_COVERAGE])
        return results

    async def _cargo(self, checkout: TempCheckout, *, measure: bool) -> Results:
        shown = (
            f"cargo {'llvm-cov --ignore-run-fail' if measure else 'test --no-fail-fast'} --workspace --tests"
        )
        report = ' --lcov --output-path "$BOSS_REPORTS/lcov"' if measure else ""
        with report_folder() as out:
            # One stream, since the names of the files go to stderr and those of the tests to stdout.
            command = f'{shown}{report} >"$BOSS_REPORTS/log" 2>&1'
            result = await checkout.run(command, self.folder, self._settings(checkout), reports=out)
            log, lcov = read_code(out / "log"), read_code(out / "lcov")
        lines = read_coverage(lcov.encode(), lambda name: checkout.locate(name, self.folder))
        results = Results(list(self._cases(checkout, log)), lines, commands=[shown])
        is_whole = len(_TARGET.findall(log)) <= log.count("\ntest result: ")
        if result.timed_out or not is_whole or not (result.ok or results.failures):
            results.faults.append(Problem(f"{checkout.failure(result, shown)}:\n{log.strip()[-2000:]}"))
        return results

    def _cases(self, checkout: TempCheckout, log: str) -> Iterator[TestCase]:
        homes: dict[str, list[str]] = {}
        for path in self.test_files(checkout):
            for name in re.findall(r"\bfn (\w+)", read_code(checkout.root / path)):
                homes.setdefault(name, []).append(path)
        sections = _TARGET.split(log)
        for target, section in zip(sections[1::2], sections[2::2], strict=True):
            for name, verdict, reason in _RESULT.findall(section):
                *modules, function = name.split("::")
                path = max(
                    homes.get(function, [paths.join(self.folder, target)]),
                    key=lambda p: _fit(p, target, modules),
                )
                output = re.search(
                    rf"(?s)---- {re.escape(name)} stdout ----\n(.*?)\n(----|note:|failures:)", section
                )
                message = output[1].strip()[:1500] if output else reason
                yield TestCase(path, name, _OUTCOMES[verdict], paths.level_of(path), message)


def _fit(path: str, target: str, modules: list[str]) -> tuple[bool, int, bool]:
    """How likely a file is to hold a test, given the target that ran it and the modules in its name."""
    words = path.removesuffix(".rs").split("/")
    return (
        target.split("/")[0] in words,
        sum(m in words for m in modules if m != "tests"),
        path.endswith(target),
    )
