"""`boss app`."""

import asyncio

import click
import msgspec

from boss.cli.features import feature_argument
from boss.cli.output import json_option, print_json, say
from boss.config.load import Config, load_config
from boss.deploy import apps, launch
from boss.deploy.delivery import Delivery, deliver
from boss.deploy.shell import last_lines
from boss.errors import Failed, SetupError
from boss.state.places import Place, feature_place
from boss.system.git import Git
from boss.system.project import find_root


@click.group("app")
def command() -> None:
    """Manage the application that a feature's run started.

    \b
    Examples:
      boss app status bookmarks
      boss app logs bookmarks --lines 200
      boss app stop bookmarks
    """


@command.command()
@feature_argument(launch.saved)
@json_option
def status(feature: str, as_json: bool) -> None:
    """Say whether the app runs, and where. Exits 1 if it does not."""
    found = apps.status(_place(feature))
    _print(feature, found, as_json=as_json)
    raise click.exceptions.Exit(0 if found.running else 1)


@command.command()
@feature_argument(launch.saved)
@click.option(
    "--lines", type=click.IntRange(min=1), default=100, metavar="N", help="How many lines. Default: 100."
)
def logs(feature: str, lines: int) -> None:
    """Print the end of the app's log."""
    log = apps.log_file(_place(feature))
    if not log.exists():
        raise Failed(f"{feature} has no log yet.", f"Start it with `boss app start {feature}`.")
    say(last_lines(log, lines))


@command.command()
@feature_argument(launch.saved)
@json_option
def start(feature: str, as_json: bool) -> None:
    """Build and start the code as it is now, unless it already runs. No gate is run."""
    place = _place(feature)
    if not apps.status(place).url:
        config = load_config(place.root)
        chosen = launch.effective(launch.saved(place), config.deploy)
        if chosen.target == "package" or not chosen.start:
            raise SetupError(
                f"Boss knows no command that starts {feature} as a server.",
                "Set `start` under [deploy] in .boss/config.toml.",
            )
        delivery = asyncio.run(_start(place, msgspec.structs.replace(chosen, target="local"), config))
        for warning in delivery.warnings:
            say(warning, err=True)
    _print(feature, apps.status(place), as_json=as_json)


async def _start(place: Place, chosen: launch.Launch, config: Config) -> Delivery:
    from boss.gates.app_checkout import app_variables
    from boss.gates.subject import Subject

    git = Git(place.root)
    is_tracked = await git.is_repository()
    variables = await app_variables(Subject(git, config, place.root), chosen) if is_tracked else {}
    return await deliver(place, chosen, config.deploy, variables)


@command.command()
@feature_argument(launch.saved)
def stop(feature: str) -> None:
    """End the app, with every process that it started."""
    say(f"Stopped {feature}." if apps.stop(_place(feature)) else f"{feature} was not running.")


def _place(feature: str) -> Place:
    place = feature_place(find_root(), feature)
    if not place.folder.is_dir():
        raise SetupError(f"There is no feature called {feature!r}.", "Features are the folders in .boss/.")
    return place


def _print(feature: str, found: apps.AppStatus, *, as_json: bool) -> None:
    if as_json:
        print_json(msgspec.to_builtins(found))
    elif found.running:
        say(
            f"{feature} runs as process {found.pid}, "
            + (f"at {found.url}" if found.url else "but does not listen.")
        )
    else:
        say(f"{feature} is not running. Start it with `boss app start {feature}`.")
