"""gate0: `build`, `lint` and `types`."""

import asyncio
import contextlib
import re
from collections import Counter

from boss.gates import paths
from boss.gates.results import Check, Problem, count
from boss.gates.toolchains.base import Tool, Toolchain
from boss.gates.toolchains.site import NotReady, Site
from boss.gates.trial import Trial
from boss.system.environment import Completed
from boss.system.terminal import printable

_NOUNS = {"build": "build step", "lint": "linter", "types": "type checker"}
_BLANKETS = {
    "lint": re.compile(
        r"\s*(# *(ruff|flake8): *noqa\s*$|/\* *eslint-disable *(--.*)?\*/|// *biome-ignore-all lint:"
        r"|#!\[allow\((warnings|clippy::all)\)\])"
    ),
    "types": re.compile(r"# *(type: *ignore\s*$|mypy: *ignore-errors)|\s*// *@ts-nocheck"),
}
_STYLISH = re.compile(r"(?m)^(/.+)\n((?: +\d+:\d+ .*\n?)+)")
_DIAGNOSTIC = re.compile(
    r"(?m)^\s*(?:vet: |::\w+ .*file=)?([^\s:(][^:(\n]*\.\w+)[:(](\d+)[\d:,)]*[: -]*(.+)$"
)


def tools_of(toolchain: Toolchain, site: Site, check: str) -> list[Tool]:
    if command := getattr(toolchain.config, check):
        return [Tool(check, command, command)]
    return [tool for tool in toolchain.tools(site) if tool.check == check]


async def check_tools(trial: Trial, check: str) -> Check:
    found = await asyncio.gather(
        *(_check_toolchain(trial, toolchain, check) for toolchain in trial.toolchains)
    )
    parts = [part for checks in found for part in checks]
    if check != "build":
        parts += await _switched_off(trial, check, has_tool=bool(parts))
    if not parts:
        return Check(check, "skipped", f"The project has no {_NOUNS[check]}.")
    worst = min(parts, key=lambda part: ("failed", "unavailable", "passed").index(part.status))
    return Check(
        check,
        worst.status,
        " ".join(part.detail for part in parts),
        [problem for part in parts for problem in part.problems],
        [command for part in parts for command in part.commands],
    )


async def _switched_off(trial: Trial, check: str, *, has_tool: bool) -> list[Check]:
    """A tool that the change took away, or silenced for a whole file."""
    change = trial.change
    if not change.base:
        return []
    sources = sorted(filter(paths.is_source, change.touched)) if has_tool else []
    found = [
        Problem(f"This switches the {_NOUNS[check]} off for the whole file.", path, number)
        for path in sources
        for number, row in enumerate(change.text(path).split("\n"), 1)
        if _BLANKETS[check].match(row)
    ]
    new = await change.new_lines([problem.file for problem in found]) if found else {}
    problems = [problem for problem in found if problem.line in new[problem.file]]
    if not has_tool and any(
        not path.endswith(paths.CODE) or paths.is_manifest(path) for path in change.edited
    ):
        async with trial.checkouts.fresh(change.base) as site:
            with contextlib.suppress(NotReady):  # the base's manifest may be what the change mends
                had = [
                    tool.name for toolchain in trial.toolchains for tool in tools_of(toolchain, site, check)
                ]
                problems += [Problem(f"The base had {name}, and the change took it away.") for name in had]
    return [Check(check, "failed", f"The {_NOUNS[check]} was switched off.", problems)] if problems else []


async def _check_toolchain(trial: Trial, toolchain: Toolchain, check: str) -> list[Check]:
    try:
        if not tools_of(toolchain, trial.site, check):
            return []
        own = await trial.ready(toolchain, trial.site)
        return [await _check_tool(trial, toolchain, tool) for tool in tools_of(own, trial.site, check)]
    except NotReady as fault:
        return [Check(check, fault.status, fault.detail)]


async def _check_tool(trial: Trial, toolchain: Toolchain, tool: Tool) -> Check:
    try:
        result, problems = await _run(trial.site, await trial.ready(toolchain, trial.site), tool)
    except NotReady as fault:
        advice = f"Install it, or add it to the project's development dependencies, or waive `{tool.check}`."
        return Check(tool.check, fault.status, f"{fault.detail}. {advice}")
    name = f"{tool.name} in {toolchain.folder}" if toolchain.folder else tool.name
    commands = [tool.command if isinstance(tool.command, str) else tool.name]
    if result.ok:
        return Check(tool.check, "passed", f"{name} passed.", commands=commands)
    if not problems or result.timed_out:
        return Check(tool.check, "failed", f"{name} failed.", [Problem(trial.site.failure(result))], commands)
    new = problems if tool.check == "build" else await _not_on_base(trial, toolchain, tool, problems)
    old = f" The base already had {len(problems) - len(new)} more." if len(new) < len(problems) else ""
    detail = f"{name} found {count(len(new), 'new problem' if old else 'problem')}.{old}"
    return Check(tool.check, "failed" if new else "passed", detail, new, commands)


async def _run(site: Site, toolchain: Toolchain, tool: Tool) -> tuple[Completed, list[Problem]]:
    result = await site.run(tool.command, toolchain.folder, {**toolchain.env, **tool.env}, stdin=tool.stdin)
    output = (result.stdout + result.stderr).decode(errors="replace")
    output = _STYLISH.sub(_one_line_each, printable(output))
    problems = [
        Problem(reason.strip(), path, int(line))
        for name, line, reason in _DIAGNOSTIC.findall(output)
        if (path := site.locate(name, toolchain.folder)) and not reason.startswith("note:")
    ]
    return result, problems


def _one_line_each(block: re.Match[str]) -> str:
    """ESLint names a file once, above its problems."""
    return "".join(f"{block[1]}:{' '.join(row.split())}\n" for row in block[2].splitlines())


async def _not_on_base(
    trial: Trial, toolchain: Toolchain, tool: Tool, problems: list[Problem]
) -> list[Problem]:
    base = trial.change.base
    if not base or not any(problem.file in base.blobs for problem in problems):
        return problems
    known: Counter[tuple[str, str]] = Counter()
    async with trial.checkouts.fresh(base) as site:
        with contextlib.suppress(NotReady):
            own = await trial.ready(toolchain, site)
            same = [old for old in tools_of(own, site, tool.check) if old.name == tool.name]
            known.update(map(_unplaced, (await _run(site, own, same[0]))[1] if same else []))
    new = []
    for problem in problems:
        known[_unplaced(problem)] -= 1
        if known[_unplaced(problem)] < 0:
            new.append(problem)
    return new


def _unplaced(problem: Problem) -> tuple[str, str]:
    return problem.file, re.sub(r"line \d+", "", problem.reason)
