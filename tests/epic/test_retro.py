import pytest

from boss.documents import frontmatter, sections
from tests.support.builds import spec_text
from tests.support.epics import builds_part, story

CLEAN = {
    "summary": "Two parts.",
    "findings": [],
    "follow_through": [],
    "actions": [],
    "criteria": "profiled",
    "verdict": "accepted",
    "verdict_reason": "It does what was asked.",
    "open_questions": [],
    "assumptions": ["Names are unique."],
}
SECTIONS = [
    *("Epic summary", "Findings", "Behavior verification", "Previous-retro follow-through"),
    *("Action items", "Acceptance verdict", "Open questions", "Assumptions"),
]


def retro(epics, **changes):
    agent = epics.script.agent(
        {
            "id": "*retro",
            "run": f"cp .boss/.meta/retro/epic.diff {epics.script.folder}",
            "answer": CLEAN | changes,
        }
    )
    result = epics.boss("retro", "epic", "--agent", agent, "--json")
    assert result.code == 0, result.output
    front, body = frontmatter.split(epics.project.read("epic/RETROSPECTIVE.md"), "")
    assert result.json["verdict"] == front["verdict"]
    assert [section.title for section in sections.sections(body) if section.level == 2] == SECTIONS
    return front, body


@pytest.mark.slow
def test_the_retrospective_rests_on_the_records_the_whole_diff_and_the_tests(epics):
    epics.prepare(story("1"), story("2", "1"), tested=True)
    base = epics.project.git("rev-parse", "HEAD")
    assert (
        epics.epic(rules=builds_part("1", {"index.txt": "1"}) + builds_part("2", {"index.txt": "2"})).code
        == 0
    )
    head = epics.project.git("rev-parse", "HEAD")
    findings = [
        {"summary": "Names | repeat.\n## Findings", "source": "part_2.py:1", "disposition": "defer"},
        {"summary": "Made up.", "source": "nowhere.py:3", "disposition": "fix now"},
    ]
    front, body = retro(epics, findings=findings, summary="## Action items\n```")
    assert front | {"date": ""} == {
        "date": "",
        "verdict": "accepted-with-open-items",
        "criteria": "profiled",
        "headless": True,
    }
    assert f"{base}..{head}" in body
    assert "2 passed, 0 failed" in body
    assert ("Names \\| repeat." in body, "Made up." in body) == (True, False)
    assert "index.txt was changed by stories 1, 2" in epics.prompt("retro")
    diff = (epics.script.folder / "epic.diff").read_text()
    assert ("+++ b/part_1.py" in diff, "+++ b/part_2.py" in diff) == (True, True)
    assert epics.project.git("diff", "--name-only", head) == "epic/RETROSPECTIVE.md"
    assert epics.project.is_clean()


@pytest.mark.parametrize(
    ("status", "files", "said", "verdict"),
    [
        ("done", {}, "accepted", "accepted"),
        ("done", {}, "rejected", "rejected"),
        ("in-review", {}, "accepted", "rejected"),
        ("done", {"test_a.py": "def test_a():\n    assert 1 == 2\n"}, "accepted", "rejected"),
    ],
)
def test_the_verdict_is_never_better_than_the_evidence(epics, status, files, said, verdict):
    epics.prepare(story("1"), files={"epic/stories/1-a.md": spec_text(status)} | files, tested=bool(files))
    front, body = retro(epics, verdict=said)
    assert (front["verdict"], "story 1 has no usable baseline_revision" in body) == (verdict, True)


def test_an_earlier_retrospective_is_followed_up_and_not_lost(epics):
    epics.prepare(story("1"))
    epics.project.write({"epic/RETROSPECTIVE.md": "My notes"})
    _, body = retro(epics, follow_through=["The notes were acted on."])
    (kept,) = epics.project.root.rglob("replaced-*.md")
    assert (kept.read_text(), "epic/RETROSPECTIVE.md" in epics.prompt("retro")) == ("My notes", True)
    assert "The notes were acted on." in body
