"""The tools that a project needs before it can be judged."""

import shutil
from collections.abc import Sequence

from boss.config.load import CONFIG_FILE
from boss.errors import SetupError
from boss.gates import paths, table
from boss.gates.checkout import checkout_of
from boss.gates.checks.tools import tools_of
from boss.gates.context import CheckContext, check_context
from boss.gates.results import Check
from boss.gates.subject import GateSubject
from boss.gates.toolchains.base import Toolchain
from boss.gates.toolchains.detect import detect
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout

FIX = f"Install what is missing, or waive the check under [gates.waive] in {CONFIG_FILE}."


async def require_tools(names: Sequence[str], subject: GateSubject) -> None:
    if missing := await missing_tools(names, subject):
        rows = "".join(f"\n- {check.name}: {check.detail}" for check in missing)
        raise SetupError(f"These checks could not run:{rows}", FIX)


async def missing_tools(names: Sequence[str], subject: GateSubject) -> list[Check]:
    """The checks that are sure to be `unavailable`. This may install dependencies, and runs no check."""
    gates, checkout = subject.config.gates, await own_checkout(subject)
    wanted = [name for gate in names for name in table.names_of(gate) if name not in gates.waive]
    toolchains = detect(checkout, gates)
    found = [
        check
        for one in toolchains
        for check in (*one.missing_programs(), *one.missing_report(), *one.missing(checkout))
    ]
    checks = [check for check in found if check.name in wanted]
    if (
        checkout.files
        and not checks
        and {"tests", "lint"} & {*wanted}
        and any(_may_lack(o, checkout) for o in toolchains)
    ):
        async with check_context(subject) as context:
            checks = [
                check for one in context.toolchains for check in await _once_installed(context, one, wanted)
            ]
    return [check for check in checks if check.name not in gates.waive]


async def own_checkout(subject: GateSubject) -> TempCheckout:
    """In a new project, only the config names toolchains."""
    if subject.git.is_repository():
        return await checkout_of(subject, paths.own_files(await subject.git.files()))
    root = subject.root
    return TempCheckout(root, root, root / ".git" / "boss", [], subject.env, subject.config.gates.timeout_s)


def _may_lack(toolchain: Toolchain, checkout: TempCheckout) -> bool:
    """Whether only an install shows if its programs are there."""
    try:
        tools = [tool for check in ("lint", "types") for tool in tools_of(toolchain, checkout, check)]
    except NotReady:  # a broken manifest, which the work may mend
        return False
    return toolchain.kind == "node" or (toolchain.kind != "custom" and bool(tools))


async def _once_installed(context: CheckContext, toolchain: Toolchain, wanted: Sequence[str]) -> list[Check]:
    checkout, checks = context.checkout, []
    try:
        own = await context.ready(toolchain, checkout)
        tools = [tool for check in ("build", "lint", "types") for tool in tools_of(own, checkout, check)]
        tools += own.runners(checkout)
    except NotReady as fault:
        return [Check("tests", "unavailable", fault.detail)] if fault.status == "unavailable" else []
    for tool in (tool for tool in tools if tool.check in wanted):
        try:
            ready = await own.provide(checkout, tool)
            if ready.program and not shutil.which(ready.program, path={**own.env, **ready.env}.get("PATH")):
                raise NotReady(f"{ready.program} is neither installed nor a dependency of the project.")
        except NotReady as fault:
            checks.append(Check(tool.check, "unavailable", fault.detail))
    return checks
