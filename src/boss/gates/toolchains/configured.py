"""A project's own test command, and the reports that it writes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

from boss.gates.reports.coverage import merged, read_coverage
from boss.gates.reports.junit import read_junit
from boss.gates.results import Problem
from boss.gates.toolchains.base import Results, Toolchain
from boss.gates.toolchains.temp_checkout import REPORTS_VARIABLE, TempCheckout, report_folder


async def run_configured(toolchain: Toolchain, checkout: TempCheckout) -> Results:
    config, folder = toolchain.config, toolchain.folder
    with report_folder() as out:
        junit = _Reports(config.junit, checkout.root / folder, out)
        coverage = _Reports(config.coverage_report, checkout.root / folder, out)
        result = await checkout.run(config.test, folder, toolchain.env, reports=out)
        results = Results(commands=[config.test])
        with _readable(config.junit, results):
            for content in junit.fresh():
                results.tests.extend(read_junit(content, lambda name: checkout.locate(name, folder)))
        with _readable(config.coverage_report, results):
            reports = [
                read_coverage(c, lambda name: checkout.locate_source(name, folder)) for c in coverage.fresh()
            ]
            results.lines.update(merged(reports))
        if not junit.fresh():
            results.faults.append(Problem(f"No new {config.junit} was written. {checkout.failure(result)}"))
        elif result.timed_out or not (result.ok or results.failures):
            results.faults.append(Problem(checkout.failure(result)))
        results.unmeasured.extend(check.detail for check in toolchain.missing_report())
    return results


class _Reports:
    """The files that match a pattern and were written after this object was made."""

    def __init__(self, pattern: str, folder: Path, out: Path) -> None:
        outside = pattern.removeprefix(f"${REPORTS_VARIABLE}/").removeprefix(f"${{{REPORTS_VARIABLE}}}/")
        self._folder, self._pattern = (folder, pattern) if outside == pattern else (out, outside)
        self._before = self._stamps()

    def _stamps(self) -> dict[Path, int]:
        found = sorted(self._folder.glob(self._pattern)) if self._pattern else []
        return {path: path.stat().st_mtime_ns for path in found if path.is_file()}

    def fresh(self) -> list[bytes]:
        return [
            path.read_bytes() for path, stamp in self._stamps().items() if self._before.get(path) != stamp
        ]


@contextlib.contextmanager
def _readable(name: str, results: Results) -> Iterator[None]:
    try:
        yield
    except (ParseError, ValueError, LookupError) as error:
        results.faults.append(Problem(f"The report {name} cannot be read: {error}."))
