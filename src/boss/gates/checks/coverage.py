"""`coverage`: the share of source lines that the tests ran, counted against git's list of files."""

import fnmatch
import itertools
import math
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from boss.gates import paths
from boss.gates.checks.outcomes import NOT_RUN
from boss.gates.context import CheckContext
from boss.gates.inspection.lines import countable
from boss.gates.reports.coverage import Lines
from boss.gates.results import Check, Problem, count
from boss.gates.testing import SuiteRun
from boss.gates.toolchains.base import Results
from boss.gates.toolchains.node_runners import PLAYWRIGHT
from boss.system.lists import listed

_IMPORT = re.compile(
    r"""(?m)(?:from|import|require)\s*\(?['"](?P<file>\.[^'"]+)['"]"""
    r"|^\s*(?:import (?P<module>[\w.]+)|from (?P<package>[\w.]+) import (?P<names>\([^)]*|[\w, ]*))"
)


async def check_coverage(suite: SuiteRun) -> Check:
    context, now = suite.context, suite.results
    if now.unavailable or now.unmeasured:
        return Check("coverage", "unavailable", " ".join(now.unmeasured) or NOT_RUN)
    change, least = context.change, context.subject.config.gates.coverage
    sources, unmeasured = _sources(context, now.lines)
    watch = await suite.run_with_probes()
    lines = {path: _lines_of(path, change.text(path), now, watch.idle_lines(path)) for path in sources}
    if not any(lines.values()):
        return Check("coverage", "failed", "There is no source code that Boss can measure.")
    if change.base:
        new = await change.new_lines(sources)
        lines = {path: {n: ran for n, ran in lines[path].items() if n in new[path]} for path in sorted(new)}
    total = sum(map(len, lines.values()))
    aside = f" Not measured, since no toolchain covers them: {listed(unmeasured, 5)}." if unmeasured else ""
    if not total:
        return Check("coverage", "skipped", f"The change has no executable source lines.{aside}")
    covered = sum(sum(file.values()) for file in lines.values())
    percent = suite.coverage = math.floor(1000 * covered / total) / 10
    what = count(total, "changed line" if change.base else "line")
    detail = f"{percent:g}% ({covered} of {what}); {least:g}% is needed.{aside}"
    if 100 * covered >= least * total:
        return Check("coverage", "passed", detail)
    if PLAYWRIGHT.name in now.commands and not now.in_pages:
        detail += " No source was seen to run in a Chromium page. A bundler must write source maps for that."
    return Check("coverage", "failed", detail, _gaps(lines))


def _lines_of(path: str, text: str, now: Results, idle: set[int]) -> dict[int, bool]:
    lines = countable(path, text, now.lines.get(path))
    return {n: (ran and n not in idle) or (path, n) in now.in_pages for n, ran in lines.items()}


def _sources(context: CheckContext, measured: Lines) -> tuple[list[str], list[str]]:
    """The files that count, and the changed source files that no toolchain can measure."""
    imported = _imported_by_source(context)
    code = [
        path
        for path in context.change.now.files
        if (paths.is_code(path) or path in imported) and not is_excluded(context, path)
    ]
    reported = {Path(path).suffix for path in measured}

    def is_measurable(path: str) -> bool:
        owners = [toolchain for toolchain in context.toolchains if toolchain.owns(path)]
        return Path(path).suffix in reported or any(o.kind != "custom" or not reported for o in owners)

    counted = [
        path
        for path in code
        if any(measured.get(path, {}).values())
        or ((paths.is_source(path) or (path in imported and paths.is_shelved(path))) and is_measurable(path))
    ]
    return counted, sorted(
        filter(paths.is_source, context.change.touched.intersection(code).difference(counted))
    )


def _imported_by_source(context: CheckContext) -> set[str]:
    """Code that the product imports is source, even where it is filed among the tests or the scripts."""
    change, found = context.change, set[str]()
    waiting = [path for path in change.now.files if paths.is_source(path)]
    while waiting:
        new = {path for path in _imports(context, waiting.pop()) if not paths.is_source(path)} - found
        found |= new
        waiting += filter(paths.is_shelved, new)
    return found


def _imports(context: CheckContext, path: str) -> Iterator[str]:
    for match in _IMPORT.finditer(context.change.text(path)):
        if match["file"]:
            name = posixpath.normpath(paths.join(paths.parent(path), match["file"]))
            stems = [name.removesuffix(".js"), f"{name}/index"]
            names = [name, *(stem + suffix for stem in stems for suffix in paths.JAVASCRIPT)]
        elif path.endswith(".py"):
            names = _python_files(path, match["module"] or match["package"], match["names"] or "")
        else:
            continue
        yield from (name for name in names if name in context.change.now.blobs and name.endswith(paths.CODE))


def _python_files(importer: str, module: str, members: str) -> list[str]:
    """The files that an import may mean, from any folder above the importer that is on the path."""
    name = module.lstrip(".")
    dots, folders = len(module) - len(name), PurePosixPath(importer).parents
    homes = [folder / name.replace(".", "/") for folder in (folders[dots - 1 : dots] if dots else folders)]
    inside = ["__init__", *re.findall(r"\w+", members)]
    return [f"{file}.py" for home in homes for file in (home, *(home / name for name in inside))]


def is_excluded(context: CheckContext, path: str) -> bool:
    patterns = context.subject.config.gates.not_source
    return any(fnmatch.fnmatch(path, p) or path.startswith(p.rstrip("/") + "/") for p in patterns)


def _gaps(lines: Lines) -> list[Problem]:
    missed = {path: sorted(n for n, ran in file.items() if not ran) for path, file in lines.items()}
    return [
        Problem(f"No test runs {count(len(numbers), 'line')}: {_ranges(lines[path])}.", path, numbers[0])
        for path, numbers in sorted(missed.items(), key=lambda item: -len(item[1]))
        if numbers
    ]


def _ranges(file: dict[int, bool]) -> str:
    runs = [list(run) for ran, run in itertools.groupby(sorted(file), file.get) if not ran]
    return listed([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])
