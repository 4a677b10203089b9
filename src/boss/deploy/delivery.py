"""Delivering a feature to its target, and the record of what was seen."""

import dataclasses
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from boss.config.deploy import DeployConfig
from boss.deploy import apps, local, package, releases, remote
from boss.deploy.apps import App
from boss.deploy.launch import Launch, faults
from boss.deploy.releases import Candidate
from boss.deploy.shell import LaunchFailed, Shell, last_lines
from boss.state.delivery import Delivery
from boss.state.run_dirs import RunDirectory
from boss.system import lock, secrets
from boss.system.environment import Environment, UserEnvironment
from boss.system.files import ensure_ignored_folder
from boss.system.terminal import printable

__all__ = ["Delivery", "LaunchFailed", "deliver", "rehearse"]


async def deliver(run_dir: RunDirectory, candidate: Candidate) -> Delivery:
    """A local app is released at the project's address. The other targets work in the project's folder."""
    launch, config, started = candidate.launch, candidate.config, time.monotonic()
    _require_usable(launch, config)
    secrets.watch(run_dir.root)
    if launch.target == "local":
        delivery = await _local(apps.named(run_dir.root, config.app), candidate)
    else:
        ensure_ignored_folder(run_dir.meta)
        with lock.exclusive(run_dir.meta / "app.lock", what=f"A delivery of {run_dir.name}"):
            log = _fresh_log(run_dir)
            if launch.target == "package":  # its build and smoke test are a trial
                environment = Environment(run_dir.root, run_dir.root, candidate.isolation)
                delivery = await _package(run_dir, Shell(environment, config, log), launch)
            else:
                delivery = await _command(Shell(UserEnvironment(run_dir.root), config, log))
        delivery = replace(delivery, log=log.relative_to(run_dir.root).as_posix())
    return replace(
        delivery,
        commands=[secrets.mask(command) for command in delivery.commands if command],
        output=secrets.mask(printable(delivery.output)),
        seconds=round(time.monotonic() - started, 2),
    )


async def rehearse(
    environment: Environment, launch: Launch, config: DeployConfig, variables: Mapping[str, str] | None = None
) -> None:
    """Show that a launch works, and leave nothing running. The user's deploy command is never rehearsed."""
    _require_usable(launch, config)
    if launch.target == "local":
        async with local.run_temporarily(environment, launch, config, variables):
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


def _fresh_log(run_dir: RunDirectory) -> Path:
    log = run_dir.meta / "app.log"
    if log.exists():
        log.replace(log.with_name("app.previous.log"))
    log.touch(0o600)
    return log


async def _local(app: App, candidate: Candidate) -> Delivery:
    warnings, launch = await releases.release(app, candidate), candidate.launch
    record, output = app.record(), last_lines(app.log, 10)[-2000:]
    assert record
    commands = [launch.build, launch.start]
    return Delivery("local", record.url, record.status_code, commands, output=output, warnings=warnings)


async def _command(shell: Shell) -> Delivery:
    if shell.config.build:
        await shell.run("build", shell.config.build)
    url, status_code, output = await remote.deploy(shell)
    return Delivery("command", url, status_code, [shell.config.build, shell.config.command], output=output)


async def _package(run_dir: RunDirectory, shell: Shell, launch: Launch) -> Delivery:
    paths, output = await package.build_and_try(shell, launch, run_dir.meta / "package")
    return Delivery(
        "package",
        commands=[launch.build, launch.smoke],
        output=output,
        packages=[path.relative_to(run_dir.root).as_posix() for path in paths],
        warnings=[] if paths else ["Boss found no package that the build wrote. Write it into $PACKAGE_DIR."],
    )
