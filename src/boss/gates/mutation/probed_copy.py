"""A checkout with probes in its code, in which the tests run again and again within one time limit."""

import asyncio
import contextlib
import json
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.history import History
from boss.gates.inspection import syntax
from boss.gates.inspection.inventory import Definition
from boss.gates.mutation.functions import Function, functions_in, id_of
from boss.gates.mutation.probes import Probed
from boss.gates.results import Outcome
from boss.gates.toolchains.base import Results
from boss.gates.toolchains.temp_checkout import TempCheckout

MIN_SECONDS = 30
ALWAYS = "*"
"""In place of a test: whichever is running, or none."""


def can_probe(path: str) -> bool:
    return syntax.language_of(path) in ("python", "javascript")


@dataclass
class ProbedRun:
    """What the runner and the probes said of one run."""

    outcomes: dict[str, Outcome]
    """By the id of a test case."""
    events: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """By their kind and the test that was running, or "", the names of what they happened to."""
    texts: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    """By their kind and name."""


class ProbedCopy:
    def __init__(self, history: History, stack: contextlib.AsyncExitStack) -> None:
        """The checkout is made when it is first needed, and lasts as long as `stack`."""
        self.history, self.context, self._stack = history, history.context, stack
        self.limit = max(MIN_SECONDS, 2 * history.now.seconds)
        self.spent = 0.0
        self._checkout: TempCheckout | None = None
        self.tests = {
            id_of(test.file, test.declared.body): test
            for test in history.written.tests
            if can_probe(test.file) and "passed" in {case.outcome for case in history.written.cases_of(test)}
        }

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """For each file of the product."""
        change = self.context.change
        files = [p for p in change.now.files if can_probe(p) and (paths.is_source(p) or paths.is_shelved(p))]
        return {
            p: functions_in(p, syntax.parse(p, change.text(p))) for p in files if not paths.is_manifest(p)
        }

    def has_passed(self, test: Definition, run: ProbedRun) -> bool | None:
        """Whether its cases that pass on the real code passed. None if one was not reported."""
        cases = (case for case in self.history.written.cases_of(test) if case.outcome == "passed")
        outcomes = {run.outcomes.get(case.id) for case in cases}
        return False if "failed" in outcomes else outcomes == {"passed"} or None

    @contextlib.asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """What is inside is cut short once the limit is reached."""
        start = time.monotonic()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self.limit - self.spent):
                yield
        self.spent += time.monotonic() - start

    async def run(
        self,
        files: Iterable[str],
        broken: Mapping[str, Sequence[str]] | None = None,
        values: Mapping[str, str] | None = None,
        seconds: Mapping[str, float] | None = None,
    ) -> ProbedRun:
        """Each function in `broken` only returns its value during its tests, which have so many `seconds`."""
        results, events = Results(), ""
        async with self.in_time():
            checkout = self._checkout = self._checkout or await self._prepare()
            runtime = _runtime_of(checkout)
            plan = {"broken": broken or {}, "values": values or {}, "seconds": seconds or {}}
            (runtime / "plan.json").write_text(json.dumps(plan, ensure_ascii=False))
            for name in ("events", "current"):
                (runtime / name).write_text("")
            patience = (
                2 * self.history.now.seconds + self.limit / 6 + sum((seconds or {}).values())
                if broken
                else self.limit
            )
            limited = replace(checkout, timeout_s=patience)
            testing = asyncio.create_task(self.context.test(limited, sorted(set(files))))
            try:
                results = await asyncio.shield(testing)
            finally:
                # What broken code has failed by the limit counts. What fails in the kill does not.
                events = read_code(runtime / "events") if testing.done() or broken else ""
                testing.cancel()
                await asyncio.wait([testing])
        run = ProbedRun({case.id: case.outcome for case in [*results.tests, *results.failures]})
        for kind, name, tests, text in (
            row for line in events.split("\n") if len(row := line.split("\t")) == 4
        ):
            for test in tests.split() or [""]:
                run.events[kind, test].add(name)
            run.texts[kind, name].append(text)
        return run

    async def run_without_product(self, files: Iterable[str]) -> ProbedRun:
        """No source can be loaded, though it can be read. Pages, documents and other code are empty."""
        results = Results()
        async with self.in_time(), self.context.checkouts.fresh(self.context.change.now) as checkout:
            await self.context.variables(checkout)
            for path in checkout.files:
                if path in self.functions:
                    (checkout.root / path).write_text(Probed(path, self.context.change.text(path)).refusing())
                elif not (paths.is_test_file(path) or paths.is_manifest(path) or path.startswith(".")):
                    (checkout.root / path).write_text("")
            if not any(
                toolchain.build_command(checkout) for toolchain in self.context.toolchains
            ) or await self.context.build(checkout):
                results = await self.context.test(checkout, sorted(set(files)))
        return ProbedRun({case.id: case.outcome for case in [*results.tests, *results.failures]})

    async def _prepare(self) -> TempCheckout:
        context = self.context
        checkout = await self._stack.enter_async_context(context.checkouts.fresh(context.change.now))
        await context.variables(checkout)  # first, so that no probe gets into a cached install
        shutil.copytree(Path(__file__).with_name("runtime"), _runtime_of(checkout))
        (_runtime_of(checkout) / "plan.json").write_text('{"broken": {}, "values": {}, "seconds": {}}')
        assertions = {
            id_of(found.file, found.node): found for test in self.tests.values() for found in test.assertions
        }
        wanted = {*self.functions, *(test.file for test in self.tests.values())}
        wanted |= {found.file for found in assertions.values()}
        files = {path: Probed(path, context.change.text(path)) for path in wanted}
        for function in (function for some in self.functions.values() for function in some):
            files[function.file].function(function)
        for test in self.tests.values():
            files[test.file].test(test.declared.body)
        for found in assertions.values():
            files[found.file].assertion(found.node)
        for path, probed in files.items():
            (checkout.root / path).write_text(probed.loading(_runtime_of(checkout)))
        if context.is_built:
            await context.build(checkout)
        return checkout


def _runtime_of(checkout: TempCheckout) -> Path:
    return checkout.top.parent / ".watch"
