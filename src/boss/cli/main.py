"""The `boss` command. Each subcommand's module is imported only when it is used."""

import gc
import importlib
import sqlite3
from pathlib import Path
from typing import Any

import click

from boss.cli.output import print_error, say
from boss.errors import BossError
from boss.system import disk
from boss.system.project import enter

gc.set_threshold(20_000)  # at the usual 700, searching for cycles takes a tenth of the start

COMMANDS = (
    *("run", "resume", "stop", "demo", "build", "epic", "retro", "answer", "event", "deferred", "worker"),
    *("gate", "verify", "status", "report", "ui", "app", "doctor"),
    *("init", "template", "stage", "plugin", "next", "submit", "install", "uninstall"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"boss.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BossError as error:
            print_error(error, as_json=ctx.meta.get("json", False))
            ctx.exit(error.exit_code)
        except (OSError, ExceptionGroup, sqlite3.OperationalError) as os_error:
            if not (explained := disk.explain(os_error, "try again")):
                raise
            print_error(explained, as_json=ctx.meta.get("json", False))
            ctx.exit(explained.exit_code)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="boss-pipeline", prog_name="boss")
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Work in DIR, which is made if it is not there.",
)
def main(folder: Path | None) -> None:
    """Take a requirement to a running, tested application by directing coding agents.

    \b
    Examples:
      boss run "a bookmarks API with tags and search"
      boss demo
    """
    from boss.system import sparse

    if folder:
        enter(folder)
    starts_a_run = click.get_current_context().invoked_subcommand in ("run", "build", "epic", "init")
    if added := sparse.include_own_folders(starts_a_run=starts_a_run):
        say(f"Added {', '.join(added)} to your sparse checkout.", err=True)
