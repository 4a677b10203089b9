"""`boss report`: a run's report as Markdown, JSON or one HTML file."""

import sys
import tempfile
from pathlib import Path

import click

from boss.cli import completion
from boss.cli.output import say
from boss.errors import SetupError


@click.command("report")
@click.argument("target", metavar="[FEATURE|FOLDER]", required=False, shell_complete=completion.targets)
@click.option(
    "--format",
    "form",
    type=click.Choice(["md", "json", "html"]),
    help="Default: by the ending of --output, else md.",
)
@click.option(
    "--output",
    metavar="FILE|-",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Where to write it. Default: stdout, but a file in the run's .meta folder for HTML in a terminal.",
)
def command(target: str | None, form: str | None, output: str | None) -> None:
    """Write up a run as Markdown, JSON or HTML.

    The report has the gates, the criteria and their tests, the stories, the findings and the cost.

    \b
    Examples:
      boss report bookmarks | gh pr create --title Bookmarks --body-file -
      boss report bookmarks --format html --output report.html
      boss report bookmarks --format json
    """
    from boss.state.run_dirs import RunDirectory
    from boss.system.project import find_root
    from boss.views import report, report_page, status

    source = status.to_report(find_root(), target)
    form = form or {".html": "html", ".json": "json"}.get(Path(output or "").suffix.lower(), "md")
    if form == "json":
        content = report.as_json(source)
    else:
        content = (report_page.html(source) if form == "html" else report.markdown(source)).encode()
    if output is None and form == "html" and sys.stdout.isatty():
        folder = (
            source.meta if isinstance(source, RunDirectory) else Path(tempfile.mkdtemp(prefix="boss-report-"))
        )
        output = str(folder / "report.html")
    if output in (None, "-"):
        click.echo(content, nl=False)
    else:
        _save(Path(str(output)), content)


def _save(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.", "Name another --output.") from error
    say(f"Wrote {path.resolve().as_uri()}", err=True)
