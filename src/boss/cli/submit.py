"""`boss submit`: give a host run the answer to one of its tasks."""

import contextlib
import select
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from boss.cli.output import say
from boss.errors import SetupError
from boss.system.files import MAX_TEXT_BYTES, plain_text, read_text
from boss.system.project import find_project


@click.command("submit")
@click.argument("task")
@click.option("--file", "source", metavar="FILE|-", help="Read the answer from this file, or - for stdin.")
def command(task: str, source: str | None) -> None:
    """Answer a task that `boss next` handed out.

    The answer is one JSON object: what is piped in, or else the file that the task's prompt file names.

    \b
    Examples:
      boss submit TASK
      boss submit TASK --file answer.json
    """
    from boss.agents import host
    from boss.runs import hosted

    run_dir, task_id = hosted.find_task(find_project(), task)
    with contextlib.closing(run_dir.journal()) as journal:
        host.submit(journal, task_id, _parse(_read(source, host.answer_file(journal, task_id))))
    stopped = run_dir.running_process() is None
    then = "The run is stopped: `boss resume` continues it." if stopped else "Run `boss next`."
    say(f"The answer to {task} is saved. {then}")


def _read(source: str | None, answer_file: Path) -> str:
    if source:
        return _stdin() if source == "-" else read_text(Path(source))
    # A host may leave stdin open with nothing on it.
    patience_s = 0.5 if answer_file.exists() else 10
    if not sys.stdin.isatty() and select.select([sys.stdin], [], [], patience_s)[0] and (piped := _stdin()):
        return piped
    if not answer_file.exists():
        raise SetupError("No answer was given.", f"Write it to {answer_file}, pipe it in, or use --file.")
    return read_text(answer_file)


def _stdin() -> str:
    content = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise SetupError("The answer is larger than the limit of 2 MiB.", "Shorten it.")
    try:
        return plain_text(content.decode()).strip()
    except UnicodeDecodeError as error:
        raise SetupError(
            f"The answer is not UTF-8 text (byte {error.start}).", "Send it as UTF-8."
        ) from error


def _parse(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise SetupError(
            f"The answer is not a JSON object: {error}.",
            "Submit it again as one JSON object, with no text or code fence around it.",
        ) from error
