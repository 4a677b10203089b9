"""A change to a delivered product: its documents are amended in the same commit as its code."""

from boss.builder.answers import Revision
from boss.builder.job import BuildJob
from boss.documents import criteria, frontmatter
from boss.documents.amendments import amended
from boss.system.files import read_text, write_atomic


def validation_errors(revision: Revision) -> list[str]:
    return [
        f"{each.id!r} is not a criterion's id, such as AC-2.7."
        for each in revision.criteria
        if not criteria.is_id(each.id)
    ]


async def apply(job: BuildJob, revision: Revision) -> None:
    assert job.options.to_amend
    for path in (job.root / name for name in job.options.to_amend.documents):
        front, before = frontmatter.split(read_text(path), path.name)
        body = before
        for each in revision.criteria if path.name == "prd.md" else ():
            body = criteria.put(body, each.id, each.text)
        edits = [(each.replaces, each.text) for each in revision.edits if each.document == path.name]
        if (body := amended(body, edits, job.options.to_amend.fallback_heading)) != before:
            write_atomic(path, frontmatter.join(front, body))


def current_criteria(job: BuildJob) -> dict[str, str]:
    """The product's criteria as the change has left them."""
    assert job.options.to_amend
    prd = job.root / job.options.to_amend.documents[0]
    return criteria.read(frontmatter.body(read_text(prd)))
