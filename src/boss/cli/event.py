"""`boss event`"""

import contextlib
import sys

import click

from boss.cli.output import json_option, print_json, say
from boss.errors import SetupError
from boss.state import feedback
from boss.system.files import plain_text
from boss.system.project import find_project


@click.command("event")
@click.argument("kind", metavar="KIND", type=click.Choice(list(feedback.STAGES)))
@click.argument("text")
@click.option("--run", "target", metavar="FEATURE|FOLDER|SPEC", help="The run to tell. Default: the latest.")
@json_option
def command(kind: feedback.FeedbackKind, text: str, target: str | None, as_json: bool) -> None:
    """Tell a run what went wrong outside it. A run that is going on answers it, and so does `boss resume`.

    KIND is ci or review, for the developers, or deploy, for DevOps. With - for TEXT, it reads stdin.

    \b
    Examples:
      boss event ci "test_export fails on Python 3.11"
      boss event deploy - --run bookmarks < deploy.log
    """
    from boss.documents.spec_edits import shortened
    from boss.runs import lifecycle, locate
    from boss.state.stages import NAMES

    run_dir = locate.find(find_project(), target)
    record = lifecycle.read_record(run_dir)
    raw = sys.stdin.buffer.read() if text == "-" else text.encode(errors="replace")
    if not (text := plain_text(raw).strip()):
        raise SetupError("The event is empty.", "Say what went wrong.")
    if record is None:
        raise SetupError(
            f"Boss has no run of {run_dir.name} to tell.", "Ask for the change with `boss build`."
        )
    with contextlib.closing(run_dir.journal()) as journal:
        told = feedback.add(journal, feedback.Feedback(kind, shortened(text.partition("\n")[0], 100), text))
    stage = feedback.STAGES[kind] if run_dir.kind == "feature" else None
    if as_json:
        print_json({"id": told.id, "run": record.resume_name, "stage": stage})
        return
    who = f"stage {stage}, {NAMES[stage]}" if stage else "the developer"
    when = "The run" if record.outcome.status == "running" else f"`{record.resume_command}`"
    say(f"Event {told.id} is for {who}. {when} takes it up.")
