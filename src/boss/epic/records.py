"""What the epic loop adds to a story's record: its commits, or why it could not land."""

from msgspec.structs import replace

from boss.documents import frontmatter, spec_edits
from boss.epic.order import Built


def landed(built: Built, commit: str) -> Built:
    record = _record_with(built, commits=built.result.commits)
    return Built(built.result, commit, {built.result.spec_file: record.encode()})


def blocked(built: Built, condition: str, detail: str) -> Built:
    section = f"Status: blocked\nBlocking condition: {condition}\n\n{spec_edits.contained(detail)}"
    record = spec_edits.add_result(_record_with(built, status="blocked"), section)
    result = replace(built.result, status="blocked", blocking_condition=condition, detail=detail, commits=[])
    return Built(result, built.commit, {result.spec_file: record.encode()})


def _record_with(built: Built, **values: object) -> str:
    name = built.result.spec_file
    return frontmatter.update(built.spec_files[name].decode(), values, name)
