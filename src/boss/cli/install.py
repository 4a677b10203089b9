"""`boss install`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from boss.cli.output import say
from boss.hosts.tools import DEFAULT, TOOLS
from boss.system.project import find_root

if TYPE_CHECKING:
    from boss.hosts.installer import Installation

host_option = click.option(
    "--host",
    "hosts",
    type=click.Choice(list(TOOLS), case_sensitive=False),
    multiple=True,
    metavar="NAME",
    help=f"One of {', '.join(TOOLS)}. Repeats.",
)
user_option = click.option("--user", is_flag=True, help="In your home folder, for every project.")


def target(*, user: bool) -> "Installation":
    from boss.hosts.installer import Installation

    return Installation(Path.home() if user else find_root(), user)


@click.command("install")
@host_option
@user_option
def command(hosts: tuple[str, ...], user: bool) -> None:
    """Add /boss to a coding agent, with hooks for Claude Code.

    Without --host it installs for Claude Code and Codex, which also serves OpenCode, Gemini CLI and Cursor.

    \b
    Examples:
      boss install
      boss install --host windsurf --user
    """
    from boss.hosts import installer

    changed = installer.install(target(user=user), hosts or DEFAULT)
    for path in changed:
        say(f"Wrote {path}")
    if changed and not user:
        say("Commit these files, since a run starts from a clean tree.")
    say(
        "Start your coding agent afresh and type `/boss REQUIREMENT`.\n"
        "If it has no such command, type `boss mode: REQUIREMENT`."
        if changed
        else "Boss is already installed."
    )
