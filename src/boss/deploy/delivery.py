"""Delivering a commit to its deploy target."""

import dataclasses
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import assert_never

from msgspec.structs import replace

from boss.config.deploy import DeployConfig, Target
from boss.deploy import app_server
from boss.deploy.launch import Launch, validation_errors
from boss.deploy.releases import Candidate
from boss.deploy.shell import LaunchFailed, Shell
from boss.deploy.targets import command, local, package
from boss.state.delivery import Delivery
from boss.state.run_dirs import RunDirectory
from boss.system import secrets
from boss.system.environment import Environment
from boss.system.terminal import printable

_DELIVER_BY_TARGET: dict[Target, Callable[[RunDirectory, Candidate], Awaitable[Delivery]]] = {
    "local": local.deliver,
    "package": package.deliver,
    "command": command.deliver,
}


async def deliver(run_dir: RunDirectory, candidate: Candidate) -> Delivery:
    launch, config, started = candidate.launch, candidate.config, time.monotonic()
    _require_valid_launch(launch, config)
    secrets.mask_env_files_of(run_dir.project_root)
    delivery = await _DELIVER_BY_TARGET[launch.target](run_dir, candidate)
    return replace(
        delivery,
        commands=[secrets.mask(line) for line in delivery.commands if line],
        output=secrets.mask(printable(delivery.output)),
        seconds=round(time.monotonic() - started, 2),
    )


async def trial_start(
    environment: Environment, launch: Launch, config: DeployConfig, variables: Mapping[str, str] | None = None
) -> None:
    """Show that a launch works, and leave nothing running. The user's deploy command is never rehearsed."""
    _require_valid_launch(launch, config)
    if launch.target == "command":
        return
    if launch.target == "local":
        async with app_server.run_temporarily(environment, launch, config, variables):
            pass
    elif launch.target == "package":
        with tempfile.TemporaryDirectory(prefix="boss-package-") as folder:
            shell = Shell(
                dataclasses.replace(environment, writable=[Path(folder)]), config, Path(folder, "log")
            )
            await package.build_and_try(shell, launch, Path(folder, "package"))
    else:
        assert_never(launch.target)


def _require_valid_launch(launch: Launch, config: DeployConfig) -> None:
    if not (launch.target == "command" and config.command) and (errors := validation_errors(launch)):
        raise LaunchFailed(" ".join(errors), "Set that under [deploy] in .boss/config.toml.")
