"""`boss doctor`."""

import asyncio

import click
import msgspec

from boss.cli.output import json_option, print_json, say
from boss.cli.run_commands import agent_option
from boss.system.project import find_root


@click.command("doctor")
@agent_option
@json_option
def command(agent: str | None, as_json: bool) -> None:
    """Check that this machine and project are ready for a run.

    It looks at the config, git, agents and their logins, this project's tools, the sandbox and the browser,
    and gives each problem's fix. To see which tools the project brings, it installs its dependencies into
    Boss's cache. It calls no model and changes none of your files. It exits with 1 if something would
    stop a run.

    \b
    Examples:
      boss doctor
      boss doctor --agent codex
    """
    from boss.pipeline.packs import ROLES
    from boss.runs.doctor import examine

    checks = asyncio.run(examine(find_root(), agent, (*ROLES, "developer", "reviewer")))
    ready = all(check.status != "problem" for check in checks)
    if as_json:
        print_json({"ready": ready, "checks": msgspec.to_builtins(checks)})
    else:
        for check in checks:
            say(f"{check.status:<8} {check.name:<11} {check.detail}\n{'':<21}{check.fix}".rstrip())
    raise click.exceptions.Exit(0 if ready else 1)
