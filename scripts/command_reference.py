"""Writes docs/commands.md from the command line's own help: `uv run python scripts/command_reference.py`."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from boss.cli.main import main

PAGE = Path(__file__).parents[1] / "docs/commands.md"
INTRODUCTION = """\
# Commands

<!-- Written by scripts/command_reference.py. Change the commands' help, and run that. -->

`boss COMMAND --help` gives the same text, with examples. See also the [exit codes](config.md#exit-codes).
These options are shared by several commands:
"""
Option = tuple[str, str]
"""An option's name and its help."""
_CODE = re.compile(r"`[^`]*`|(?<![\w-])(--agent [a-z]+(?::[A-Z]+)?|--[a-z][\w-]*|\.boss/[\w/]*)")


def contexts(context: click.Context | None = None) -> Iterator[click.Context]:
    """One for `boss`, and one for each command below it."""
    context = context or click.Context(main, info_name="boss")
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            yield from contexts(click.Context(group.get_command(context, name), context, name))


def render() -> str:
    uses = Counter(option for context in contexts() for option in _options(context.command))
    shared = [option for option, count in uses.items() if count >= 3]
    return "\n".join([INTRODUCTION, _list(shared), *(_section(context, shared) for context in contexts())])


def _section(context: click.Context, shared: list[Option]) -> str:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)]).replace(" [OPTIONS]", "")
    about = _prose(inspect.cleandoc(command.help).partition("\b")[0])
    level = "###" if context.parent and context.parent.parent else "##"
    options = _options(command)
    if names := [f"`{name.split()[0]}`" for name, text in options if (name, text) in shared]:
        about += f" Shared options: {', '.join(names)}."
    own = [option for option in options if option not in shared]
    return f"{level} `{usage}`\n\n{about}\n" + (f"\n{_list(own)}" if own else "")


def _options(command: click.Command) -> list[Option]:
    context = click.Context(command)
    records = (param.get_help_record(context) for param in command.params if isinstance(param, click.Option))
    return [record for record in records if record]


def _list(options: list[Option]) -> str:
    return "".join(f"- `{name}`: {_prose(text)}\n" for name, text in options)


def _prose(text: str) -> str:
    """On one line, with options and paths as code."""
    return _CODE.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], " ".join(text.split()))


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
