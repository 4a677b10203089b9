"""Delivering a feature to its target, and the record of what was seen."""

import contextlib
import dataclasses
import functools
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.config.deploy import DeployConfig, Target
from boss.deploy import apps, local, package, ports, remote
from boss.deploy.launch import Launch, faults
from boss.deploy.shell import LaunchFailed, Shell, last_lines
from boss.state.places import Place
from boss.system import lock, secrets
from boss.system.environment import Environment, Isolation, UserEnvironment
from boss.system.terminal import printable

__all__ = ["Delivery", "LaunchFailed", "deliver", "rehearse"]


class Delivery(msgspec.Struct, frozen=True):
    target: Target
    url: str | None = None
    status_code: int | None = None
    commands: list[str] = []
    seconds: float = 0
    log: str = ""
    """Relative to the project root, as are `packages`."""
    output: str = ""
    packages: list[str] = []
    warnings: list[str] = []


async def deliver(
    place: Place,
    launch: Launch,
    config: DeployConfig,
    variables: Mapping[str, str] | None = None,
    isolation: Isolation | None = None,
) -> Delivery:
    """Carry out an effective launch. A local app replaces the feature's earlier one, and outlives Boss."""
    _require_usable(launch, config)
    started = time.monotonic()
    secrets.watch(place.root)
    with lock.exclusive(apps.state_folder(place) / "app.lock", what=f"A delivery of {place.name}"):
        apps.stop(place)
        environment = UserEnvironment(place.root)
        if (
            launch.target == "package"
        ):  # its build and smoke test are a trial, and nothing of the owner's runs
            environment = Environment(place.root, place.root, isolation or Isolation())
        shell = Shell(environment, config, _fresh_log(place), variables or {})
        delivery = await _TARGETS[launch.target](place, shell, launch)
    if delivery.warnings and place.exists():
        with contextlib.closing(place.journal()) as journal:
            for warning in delivery.warnings:
                journal.log("warning", "deploy", warning)
    return replace(
        delivery,
        commands=[secrets.mask(command) for command in delivery.commands if command],
        output=secrets.mask(printable(delivery.output)),
        seconds=round(time.monotonic() - started, 2),
        log=shell.log.relative_to(place.root).as_posix(),
    )


async def rehearse(
    environment: Environment, launch: Launch, config: DeployConfig, variables: Mapping[str, str] | None = None
) -> None:
    """Show that a launch works, and leave nothing running. The user's deploy command is never rehearsed."""
    _require_usable(launch, config)
    if launch.target == "local":
        async with local.trial(environment, launch, config, variables):
            pass
    elif launch.target == "package":
        with tempfile.TemporaryDirectory(prefix="boss-package-") as folder:
            shell = Shell(
                dataclasses.replace(environment, writable=[Path(folder)]), config, Path(folder, "log")
            )
            await package.build_and_try(shell, launch, Path(folder, "package"))


def _require_usable(launch: Launch, config: DeployConfig) -> None:
    if not (launch.target == "command" and config.command) and (found := faults(launch)):
        raise LaunchFailed(" ".join(found), "Set that under [deploy] in .boss/config.toml.")


def _fresh_log(place: Place) -> Path:
    log = apps.log_file(place)
    if log.exists():
        log.replace(log.with_name("app.previous.log"))
    log.touch(0o600)
    return log


async def _local(place: Place, shell: Shell, launch: Launch) -> Delivery:
    if launch.build:
        await shell.run("build", launch.build)
    if port := shell.config.port:
        ports.require_free(port)
    else:
        earlier = apps.recall(place)
        port = ports.free_port(earlier.port if earlier else 0)
    app = await local.start(shell, launch, port, functools.partial(apps.remember, place))
    commands, output = [launch.build, launch.start], last_lines(shell.log, 10)[-2000:]
    return Delivery("local", app.url, app.status_code, commands, output=output, warnings=app.warnings)


async def _command(place: Place, shell: Shell, launch: Launch) -> Delivery:
    if shell.config.build:
        await shell.run("build", shell.config.build)
    url, status_code, output = await remote.deploy(shell)
    return Delivery("command", url, status_code, [shell.config.build, shell.config.command], output=output)


async def _package(place: Place, shell: Shell, launch: Launch) -> Delivery:
    paths, output = await package.build_and_try(shell, launch, place.meta / "package")
    return Delivery(
        "package",
        commands=[launch.build, launch.smoke],
        output=output,
        packages=[path.relative_to(place.root).as_posix() for path in paths],
        warnings=[] if paths else ["Boss found no package that the build wrote. Write it into $PACKAGE_DIR."],
    )


_TARGETS = {"local": _local, "command": _command, "package": _package}
