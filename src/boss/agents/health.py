"""Checks of an agent that cost no call: that it starts and can use its tools, and which account it bills."""

import os
from pathlib import Path

from boss.agents import choice, providers
from boss.agents.clis import accounts, codex
from boss.agents.clis.accounts import Billing
from boss.config.agent import AgentConfig
from boss.errors import SetupError
from boss.state.journal import Journal
from boss.system import process

PROBE_TIMEOUT_S = 30


def agents_used(agent: str, config: AgentConfig) -> list[str]:
    return [] if agent.startswith("replay:") else [agent, *choice.further_agents(agent, config)]


async def check_agents(agent: str, config: AgentConfig, journal: Journal, cwd: Path) -> None:
    """Say who pays for each agent of a run. Raises SetupError for one that could not work."""
    for name in agents_used(agent, config):
        try:
            account = await check(name, config, cwd)
        except SetupError as error:
            raise SetupError(error.message, f"{error.fix.rstrip('.')}, then run `boss resume`.") from error
        if account:
            journal.log("warning" if account.caution else "note", "", account.statement(name))


async def check(name: str, config: AgentConfig, cwd: Path) -> Billing | None:
    """None for an agent whose account Boss cannot see. A CLI that gives no clear answer passes."""
    if name.startswith("api:"):
        return Billing(providers.payer(name.removeprefix("api:")))
    if name not in choice.CLIS:
        return None
    adapter = choice.CLIS[name]

    async def probe(*arguments: str, without: str = "") -> process.Completed:
        env = {variable: value for variable, value in os.environ.items() if variable != without}
        result = await process.run([name, *arguments], cwd=cwd, timeout_s=PROBE_TIMEOUT_S, env=env)
        if result.could_not_start:
            raise adapter.cannot_start(result)
        return result

    account = await accounts.BY_CLI[name](probe)
    if not account.payer:
        raise SetupError(f"{name} has no login.", f"{adapter.log_in}.")
    if name == "codex" and not config.bypass_permissions and (why := await codex.why_no_sandbox(cwd)):
        raise SetupError(
            f"codex can run no command, since its sandbox fails: {why}", f"{adapter.allow_tools}."
        )
    return account
