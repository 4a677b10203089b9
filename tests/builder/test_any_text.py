"""Whatever an agent writes reaches the spec, --json and the commit as text."""

import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from ruamel.yaml import YAML

from tests.support.builds import finds, judges
from tests.support.texts import ANY_TEXT

AWKWARD = (
    "a\n---\nstatus: blocked\n## Auto Run Result\n```\n</intent-contract>\0\x1b[31m '\" $(x) {{ y }} 你好\r"
)
TEXT = ANY_TEXT.map(lambda text: f"{text}x{text}")  # Boss asks again for a title or evidence that is blank


@pytest.mark.slow
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(title=TEXT, summary=TEXT, evidence=TEXT)
@example(title=AWKWARD, summary=AWKWARD, evidence=AWKWARD)
def test_any_text_survives_a_whole_build(builds, title, summary, evidence):
    number = builds.project.git("rev-list", "--count", "HEAD")
    rules = [finds("review/quick", summary), judges("triage", ("high", "defer", {"evidence": evidence}))]
    plan = {"title": title, "problem": summary}
    result = builds.run(f"change {number}", "--review", "quick", rules=rules, plan=plan, files={number: "x"})
    assert result.code == 0, result.output
    spec = builds.spec(result)
    front = YAML(typ="safe").load(re.split("(?m)^---$", spec.path.read_bytes().decode())[1])
    assert (front["title"], front["status"]) == (title, "done")
    for items in (front["deferred"], result.json["deferred"]):
        assert [(item["summary"], item["evidence"]) for item in items] == [(summary, evidence)]
    assert [section.title for section in spec.outline].count("Auto Run Result") == 1
    assert spec.contract.endswith("Add a greeting.")
    assert builds.project.is_clean()
