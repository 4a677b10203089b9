"""`boss template`."""

import click

from boss.cli.features import feature_argument
from boss.cli.output import say
from boss.documents.placeholders import is_written
from boss.errors import SetupError
from boss.pipeline import templates
from boss.pipeline.request import Language
from boss.state.run_dirs import feature_dir
from boss.system.files import write_atomic
from boss.system.project import find_root

language_option = click.option(
    "--language",
    type=click.Choice(["en", "zh"]),
    default="en",
    help="Which built-in templates to fall back on. Default: en.",
)


@click.group("template")
def command() -> None:
    """Find or fill in the template of an artifact. A copy in .boss/templates/ wins over the built-in one.

    \b
    Examples:
      boss template resolve prd.md
      boss template prepare bookmarks architecture.md
    """


@command.command()
@click.argument("name")
@language_option
def resolve(name: str, language: Language) -> None:
    """Print the path of the template that a run would use."""
    root, artifact = find_root(), templates.artifact_name(name)
    templates.load(artifact, root, language)
    say(str(templates.resolve(artifact, root, language)))


@command.command()
@feature_argument()
@click.argument("name")
@language_option
def prepare(feature: str, name: str, language: Language) -> None:
    """Copy a template to .boss/FEATURE/NAME, to fill in by hand. A written document is kept."""
    root, artifact = find_root(), templates.artifact_name(name)
    path = feature_dir(root, feature).folder / artifact
    skeleton = templates.load(artifact, root, language)
    if is_written(path):
        raise SetupError(f"{path} is already written.", "Remove it first if you want to start it again.")
    write_atomic(path, skeleton + "\n")
    say(str(path))
