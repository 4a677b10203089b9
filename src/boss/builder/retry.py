"""A person's answer to a blocked build, which then begins again."""

import contextlib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.builder.request import BuildRequest
from boss.documents import frontmatter
from boss.errors import SetupError
from boss.runs import lifecycle
from boss.state.run_dirs import RunDirectory
from boss.system.files import read_exact, write_atomic


def begin_with_answer(run_dir: RunDirectory, answer: str) -> None:
    """The spec goes back to draft, since the answer may change the plan."""
    record = lifecycle.read_record(run_dir)
    if record is None or record.outcome.status != "blocked":
        raise SetupError("The build is not blocked.", "`boss status` shows how it stands.")
    request = msgspec.convert(record.request, BuildRequest)
    said = f"An earlier try stopped: {record.outcome.reason}\n\nThe user answers: {answer}"
    context = f"{request.assignment.context}\n\n{said}".strip()
    request = replace(request, assignment=replace(request.assignment, context=context))
    if (spec := run_dir.checkout / record.target).is_file():
        write_atomic(spec, frontmatter.update(read_exact(spec), {"status": "draft"}, record.target))
        request = request if request.story_id else replace(request, spec_file=record.target)
    record_to = Path(record.record_to) if record.record_to else None
    lifecycle.begin(
        run_dir, request, title=record.title, target=record.target, agent=record.agent, record_to=record_to
    )
    with contextlib.closing(run_dir.journal()) as journal:
        journal.log("note", "", f"A person answered: {answer}")
