"""Whether this machine and this project are ready for a run, and the fix for each thing that is not."""

import asyncio
import re
import shutil
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from boss.agents import choice, health
from boss.config.agent import AgentConfig
from boss.config.load import CONFIG_FILE, Config, load_config
from boss.errors import BossError
from boss.gates import readiness, runner, waivers
from boss.gates.checks.tools import tools_of
from boss.gates.running_app.chromium import find_browser
from boss.gates.subject import GateSubject
from boss.gates.toolchains import advice
from boss.gates.toolchains.base import Toolchain
from boss.gates.toolchains.detect import detect
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout
from boss.system import process, sandbox
from boss.system.git import Git

_TOOLS = ("uv", "node", "go", "cargo")
Status = Literal["ok", "warning", "problem"]


class Diagnosis(msgspec.Struct, frozen=True):
    name: str
    status: Status
    """A problem stops a run. A warning limits what it can do."""
    detail: str
    fix: str = ""


async def examine(root: Path, agent: str | None, roles: Sequence[str]) -> list[Diagnosis]:
    try:
        config = load_config(root)
        waivers.check_names(config, root)
        about = f"{CONFIG_FILE} is valid" if (root / CONFIG_FILE).exists() else "the defaults"
        first = Diagnosis("config", "ok", about)
    except BossError as error:
        config, first = Config(), Diagnosis("config", "problem", error.message, error.fix)
    groups = await asyncio.gather(
        _caught("git", _git(Git(root))),
        _caught("agent", _agents(root, agent, config.agent)),
        _caught("toolchains", _toolchains(GateSubject(Git(root), config, root))),
        _sandbox(),
    )
    strangers = [_unknown_role(name, roles) for name in config.agent.roles if name not in roles]
    return [first, *strangers, *(diagnosis for group in groups for diagnosis in group), _browser()]


def _unknown_role(name: str, roles: Sequence[str]) -> Diagnosis:
    detail = f"[agent.roles.{name}] has no effect unless a plugin adds that role"
    return Diagnosis("roles", "warning", detail, f"The built-in roles are {', '.join(roles)}.")


async def _caught(name: str, check: Awaitable[list[Diagnosis]]) -> list[Diagnosis]:
    try:
        return await check
    except BossError as error:
        return [Diagnosis(name, "problem", error.message, error.fix)]


async def _git(git: Git) -> list[Diagnosis]:
    await git.require_identity()
    return [Diagnosis("git", "ok", await git.text("--version"))]


async def _agents(root: Path, option: str | None, config: AgentConfig) -> list[Diagnosis]:
    chosen = choice.choose(option, config)
    used = [chosen, *choice.further_agents(chosen, config)]
    groups = await asyncio.gather(*(_caught(name, _agent(name, config, root)) for name in used))
    return [Diagnosis("agent", "ok", ", ".join(used)), *(each for group in groups for each in group)]


async def _agent(name: str, config: AgentConfig, root: Path) -> list[Diagnosis]:
    found = [await _version(name, root)] if name in choice.CLIS else []
    if account := await health.check(name, config, root):
        status: Status = "warning" if account.caution else "ok"
        found.append(Diagnosis("account", status, f"{name} is paid for by {account.payer}", account.caution))
    return found


async def _version(name: str, root: Path) -> Diagnosis:
    dialect = choice.CLIS[name]
    result = await process.run([name, "--version"], cwd=root, timeout_s=health.PROBE_TIMEOUT_S)
    found = re.search(r"\d+\.\d+\.\d+", result.text)
    if not result.ok or not found:
        raise dialect.cannot_start(result)
    if _numbers(found[0]) < _numbers(dialect.tested_version):
        older = f"{found[0]}, older than the tested {dialect.tested_version}"
        return Diagnosis(name, "warning", older, f"Run `{dialect.install_command()}`.")
    return Diagnosis(name, "ok", found[0])


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


async def _toolchains(subject: GateSubject) -> list[Diagnosis]:
    found = ", ".join(filter(shutil.which, _TOOLS))
    general = Diagnosis("toolchains", "ok", f"on PATH: {found}")
    if not found:
        fix = "Install the one that your project needs; for Python, uv from https://docs.astral.sh/uv/."
        general = Diagnosis("toolchains", "warning", f"none of {', '.join(_TOOLS)} is on PATH", fix)
    if not subject.git.is_repository():
        return [general]
    checkout, gates = await readiness.own_checkout(subject), subject.config.gates
    toolchains = detect(checkout, gates)
    missing = await readiness.missing_tools(runner.NUMBERED_GATES, subject)
    problems = [Diagnosis(check.name, "problem", check.detail, readiness.FIX) for check in missing]
    if not gates.toolchains and (config := advice.config_for(checkout, toolchains)):
        fix = f"Put this into {CONFIG_FILE}, and replace the capitals:\n\n{config}"
        problems.append(Diagnosis("settings", "warning", "Boss cannot work out how to run some tests", fix))
    return [general, *(_project(one, checkout) for one in toolchains), *problems]


def _project(toolchain: Toolchain, checkout: TempCheckout) -> Diagnosis:
    about = f"{toolchain.kind} in {toolchain.folder or '.'}"
    try:
        tools = [
            tool for check in ("build", "lint", "types") for tool in tools_of(toolchain, checkout, check)
        ]
        names = [tool.name for tool in (*toolchain.runners(checkout), *tools)]
    except NotReady as fault:
        return Diagnosis("project", "warning", f"{about}: {fault.detail}", "Mend that file.")
    return Diagnosis("project", "ok", f"{about}: {', '.join(names)}".removesuffix(": "))


async def _sandbox() -> list[Diagnosis]:
    if reason := await sandbox.why_unavailable():
        detail = f"{reason}, so tests, installs and the built-in agent's commands can reach all your files"
        return [Diagnosis("sandbox", "warning", detail, "On Linux, install the bubblewrap package.")]
    return [Diagnosis("sandbox", "ok", f"{sandbox.PROGRAM} works")]


def _browser() -> Diagnosis:
    if path := find_browser():
        return Diagnosis("browser", "ok", path)
    return Diagnosis(
        "browser", "warning", "none was found, so pages cannot be checked", "Install Chrome or Chromium."
    )
