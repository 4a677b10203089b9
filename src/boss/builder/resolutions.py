"""What an implementer did about each finding that it was given, as the spec's front matter keeps it."""

from collections.abc import Mapping, Sequence

import msgspec

from boss.builder.answers import MendReport, Resolution, WorkReport
from boss.documents import frontmatter
from boss.documents.spec_edits import one_line
from boss.documents.specs import Spec

_KEY = "resolutions"


def validation_errors(work: WorkReport, findings: Mapping[str, bool]) -> list[str]:
    """`findings` are the ids that need a resolution, each with whether its fix needs a test."""
    given = work.resolutions if isinstance(work, MendReport) else []
    ids = [each.id for each in given]
    return [
        *(f"give exactly one resolution for {name}" for name in findings if ids.count(name) != 1),
        *(
            f"name the test that shows {each.id} to be fixed"
            for each in given
            if each.outcome == "fixed" and findings.get(each.id) and not each.tests
        ),
    ]


def append(text: str, resolutions: Sequence[Resolution]) -> str:
    items = [
        {"id": each.id, "outcome": each.outcome, "reason": one_line(each.reason)}
        | {"tests": "\n".join(map(one_line, each.tests))}
        for each in resolutions
    ]
    return frontmatter.append(text, _KEY, items, "the spec")


def read(spec: Spec) -> dict[str, Resolution]:
    items = msgspec.convert(spec.front.get(_KEY, []), list[dict[str, str]])
    found = (msgspec.convert({**item, "tests": item["tests"].splitlines()}, Resolution) for item in items)
    return {each.id: each for each in found}
