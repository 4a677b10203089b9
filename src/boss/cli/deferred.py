"""`boss deferred`"""

import asyncio
import shlex

import click

from boss.cli.features import stories_argument
from boss.cli.output import json_option, print_json, say
from boss.system.project import find_root


@click.command("deferred")
@stories_argument
@click.option("--promote", metavar="ID", help="Make a story of this finding, at the end of stories.yaml.")
@json_option
def command(target: str, promote: str | None, as_json: bool) -> None:
    """List the findings that reviews deferred, each once.

    \b
    Examples:
      boss deferred specs/search
      boss deferred specs/search --promote 3fa29c1e
    """
    import msgspec

    from boss.epic import deferred, folders

    root, folder, _ = folders.find_with_runs(find_root(), target)
    story_id = None if promote is None else asyncio.run(deferred.promote(root, folder, promote))
    entries = deferred.ledger(root / folder, folders.load_stories(root / folder))
    if as_json:
        print_json({"findings": msgspec.to_builtins(entries)})
    elif story_id:
        say(f"It is story {story_id}. `boss epic {shlex.quote(target)}` builds it.")
    elif not entries:
        say("No findings were deferred.")
    else:
        for entry in entries:
            notes = [entry.severity, entry.location, f"found in {', '.join(entry.found_in)}"]
            notes += [f"now story {entry.story}"] if entry.story else []
            say(f"{entry.id}  {' '.join(entry.summary.split())}")
            say(f"{'':10}{' '.join('; '.join(filter(None, notes)).split())}")
