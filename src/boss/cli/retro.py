"""`boss retro`"""

import asyncio
from pathlib import Path

import click

from boss.cli.output import json_option
from boss.cli.run_commands import agent_option, record_option, run_and_exit
from boss.system.project import find_root


@click.command("retro")
@click.argument("folder")
@agent_option
@record_option
@json_option
def command(folder: str, agent: str | None, record_to: Path | None, as_json: bool) -> None:
    """Write an epic's retrospective.

    FOLDER/RETROSPECTIVE.md is made from the stories' records, the tests and the epic's whole diff.

    \b
    Example:
      boss retro specs/search
    """
    from boss.epic import folders, starting
    from boss.epic.requests import RetroRequest

    root = find_root()
    request = RetroRequest(folders.find(root, folder))
    run_and_exit(asyncio.run(starting.start_retro(root, request, agent, record_to)), as_json=as_json)
