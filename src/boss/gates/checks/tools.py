"""gate0: `build`, `lint` and `types`."""

import contextlib
import re
from collections import Counter

from boss.gates import paths
from boss.gates.context import CheckContext
from boss.gates.results import Check, Problem, count
from boss.gates.toolchains.base import Tool, Toolchain
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout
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
_STYLISH = re.compile(r"(?m)^ *(\S+?|/.+)(?::\d+:\d+)?\n((?: +(?:[✖⚠] +)?\d+:\d+ .*\n?)+)")
_DIAGNOSTIC = re.compile(
    r"(?m)^\s*(?:vet: |::\w+ .*file=)?([^\s:(][^:(\n]*\.\w+)[:(](\d+)[\d:,)]*[: -]*(.+)$"
)


def tools_of(toolchain: Toolchain, checkout: TempCheckout, check: str) -> list[Tool]:
    if command := getattr(toolchain.config, check):
        return [Tool(check, command, command)]
    return [tool for tool in toolchain.tools(checkout) if tool.check == check]


async def check_build(context: CheckContext) -> Check:
    """It goes before the tests, which may need what it makes."""
    check = await check_tools(context, "build")
    with contextlib.suppress(NotReady):
        has_step = any(one.config.build or one.build_command(context.checkout) for one in context.toolchains)
        context.is_built = has_step and check.status != "skipped"
    return check


async def check_tools(context: CheckContext, check: str) -> Check:
    if check in context.subject.config.gates.waive:
        return Check(check, "skipped", "It is waived.")
    # One after another, since a package may need what an earlier one builds.
    parts = [part for one in context.toolchains for part in await _check_toolchain(context, one, check)]
    if check != "build":
        parts += await _switched_off(context, check, has_tool=bool(parts))
    if not parts:
        return Check(check, "skipped", f"The project has no {_NOUNS[check]}.")
    worst = min(parts, key=lambda part: ("failed", "unavailable", "skipped", "passed").index(part.status))
    return Check(
        check,
        worst.status,
        " ".join(part.detail for part in parts),
        [problem for part in parts for problem in part.problems],
        [command for part in parts for command in part.commands],
    )


async def _switched_off(context: CheckContext, check: str, *, has_tool: bool) -> list[Check]:
    """A tool that the change took away, or silenced for a whole file."""
    change = context.change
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
        async with context.checkouts.fresh(change.base) as checkout:
            with contextlib.suppress(NotReady):  # the base's manifest may be what the change mends
                had = [
                    tool.name
                    for toolchain in context.toolchains
                    for tool in tools_of(toolchain, checkout, check)
                ]
                problems += [Problem(f"The base had {name}, and the change took it away.") for name in had]
    return [Check(check, "failed", f"The {_NOUNS[check]} was switched off.", problems)] if problems else []


async def _check_toolchain(context: CheckContext, toolchain: Toolchain, check: str) -> list[Check]:
    try:
        if not tools_of(toolchain, context.checkout, check):
            return []
        own = await context.ready(toolchain, context.checkout)
        return [
            await _check_tool(context, toolchain, tool) for tool in tools_of(own, context.checkout, check)
        ]
    except NotReady as fault:
        return [Check(check, fault.status, fault.detail)]


async def _check_tool(context: CheckContext, toolchain: Toolchain, tool: Tool) -> Check:
    try:
        result, problems = await _run(
            context.checkout, await context.ready(toolchain, context.checkout), tool
        )
    except NotReady as fault:
        advice = f"Install it, or add it to the project's development dependencies, or waive `{tool.check}`."
        return Check(tool.check, "unavailable", f"{fault.detail.rstrip('.')}. {advice}")
    name = f"{tool.name} in {toolchain.folder}" if toolchain.folder else tool.name
    commands = [tool.command if isinstance(tool.command, str) else tool.name]
    if result.ok:
        return Check(tool.check, "passed", f"{name} passed.", commands=commands)
    if not problems or result.timed_out:
        if (
            tool.check != "build"
            and not result.timed_out
            and await _fails_alike(context, toolchain, tool, result)
        ):
            detail = f"{name} fails on the base in the same way, so it shows nothing: {result.tail(300)}"
            return Check(tool.check, "skipped", detail, commands=commands)
        return Check(
            tool.check, "failed", f"{name} failed.", [Problem(context.checkout.failure(result))], commands
        )
    new = problems if tool.check == "build" else await _not_on_base(context, toolchain, tool, problems)
    old = f" The base already had {len(problems) - len(new)} more." if len(new) < len(problems) else ""
    detail = f"{name} found {count(len(new), 'new problem' if old else 'problem')}.{old}"
    return Check(tool.check, "failed" if new else "passed", detail, new, commands)


async def _run(checkout: TempCheckout, toolchain: Toolchain, tool: Tool) -> tuple[Completed, list[Problem]]:
    tool = await toolchain.provide(checkout, tool)
    result = await checkout.run(
        tool.command, toolchain.folder, {**toolchain.env, **tool.env}, stdin=tool.stdin
    )
    output = (result.stdout + result.stderr).decode(errors="replace")
    output = _STYLISH.sub(_one_line_each, printable(output))
    problems = [
        Problem(reason.strip(), path, int(line))
        for name, line, reason in _DIAGNOSTIC.findall(output)
        if (path := checkout.locate(name, toolchain.folder)) and not reason.startswith("note:")
    ]
    return result, problems


def _one_line_each(block: re.Match[str]) -> str:
    """ESLint and XO name a file once, above its problems."""
    return "".join(f"{block[1]}:{' '.join(row.lstrip(' ✖⚠').split())}\n" for row in block[2].splitlines())


async def _not_on_base(
    context: CheckContext, toolchain: Toolchain, tool: Tool, problems: list[Problem]
) -> list[Problem]:
    base = context.change.base
    if not base or not any(problem.file in base.blobs for problem in problems):
        return problems
    before = await _on_base(context, toolchain, tool)
    if before is None:
        written = await context.change.new_lines([problem.file for problem in problems])
        return [problem for problem in problems if problem.line in written.get(problem.file, ())]
    known = Counter(map(_unplaced, before[1]))
    new = []
    for problem in problems:
        known[_unplaced(problem)] -= 1
        if known[_unplaced(problem)] < 0:
            new.append(problem)
    return new


async def _fails_alike(context: CheckContext, toolchain: Toolchain, tool: Tool, result: Completed) -> bool:
    """For output that names no file and line: whether the base fails too, and the change adds no row."""
    before = await _on_base(context, toolchain, tool)
    return before is not None and bool(before[0]) and _rows(result, context.checkout) <= before[0]


async def _on_base(
    context: CheckContext, toolchain: Toolchain, tool: Tool
) -> tuple[Counter[str], list[Problem]] | None:
    """The output and the problems of the same tool, if it fails there. None if the base does not use it."""
    if context.change.base:
        async with context.checkouts.fresh(context.change.base) as checkout:
            with contextlib.suppress(NotReady):
                own = await context.ready(toolchain, checkout)
                if tool.check == "types" and context.is_built:  # it may read what the build declares
                    await context.build(checkout)
                for same in (old for old in tools_of(own, checkout, tool.check) if old.name == tool.name):
                    result, problems = await _run(checkout, own, same)
                    return Counter() if result.ok else _rows(result, checkout), problems
                return None
    return Counter(), []


def _rows(result: Completed, checkout: TempCheckout) -> Counter[str]:
    output = (result.stdout + result.stderr).decode(errors="replace").replace(str(checkout.top.parent), "")
    return Counter(re.sub(r"[\d.]+m?s\b", "", output).splitlines())


def _unplaced(problem: Problem) -> tuple[str, str]:
    return problem.file, re.sub(r"line \d+", "", problem.reason)
