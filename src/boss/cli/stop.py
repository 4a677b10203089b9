"""`boss stop`."""

import time

import click

from boss.cli import completion
from boss.cli.output import say
from boss.errors import Failed, SetupError
from boss.system.project import find_project

_PATIENCE_S = 60


@click.command("stop")
@click.argument("target", metavar="[FEATURE|FOLDER]", required=False, shell_complete=completion.targets)
def command(target: str | None) -> None:
    """Stop a run that goes on in the background.

    Like Ctrl-C, it keeps finished work for `boss resume`. A delivered app is left to `boss app stop`.

    \b
    Examples:
      boss stop
      boss stop bookmarks
    """
    from boss.runs import background, locate

    root = find_project()
    records = locate.latest_first(root)
    run_dirs = [locate.find(root, target)] if target else list(records)
    running = {p: record for p in run_dirs if p.running_process() is not None and (record := records.get(p))}
    if len(running) > 1:
        names = ", ".join(record.resume_name for record in running.values())
        raise SetupError(f"Several runs are going on: {names}.", "Name the one to stop.")
    if not running:
        say(f"{target or 'Nothing'} is {'not ' if target else ''}running. `boss app stop` stops an app.")
        return
    ((run_dir, record),) = running.items()
    background.stop(run_dir)
    deadline = time.monotonic() + _PATIENCE_S
    while (pid := run_dir.running_process()) is not None:
        if time.monotonic() > deadline:
            raise Failed(
                f"{record.resume_name} is still running, as process {pid}.", "Run `boss stop` again."
            )
        time.sleep(0.05)
    say(f"Stopped {record.resume_name}. Finished work is kept: `{record.resume_command}` continues it.")
