"""`boss answer`"""

import asyncio
import shlex

import click

from boss.cli.features import stories_argument
from boss.cli.output import say
from boss.system.project import find_root


@click.command("answer")
@stories_argument
@click.argument("story_id", metavar="ID")
@click.argument("text")
def command(target: str, story_id: str, text: str) -> None:
    """Answer a blocked story, so that the next run tries it again. Its old record is kept.

    \b
    Example:
      boss answer specs/search 3 "Match whole words only."
      boss resume specs/search
    """
    from boss.epic import answers, folders

    root, folder, runs = folders.find_with_runs(find_root(), target)
    for kept in asyncio.run(answers.answer(root, folder, story_id, text)):
        say(f"The old record is now {kept.relative_to(root)}.")
    say(f"`boss {'resume' if runs else 'epic'} {shlex.quote(target)}` tries story {story_id} again.")
