import re

import pytest

from boss.documents import specs, trackers
from boss.errors import SetupError

SPRINT = """\ufeff# 冲刺
development_status:
  epic-R1: backlog   # not begun
  2a-1-sign-in: "backlog"  # 先做
  1-15a-1-export: Ready_For_Dev
  1-16-blank:
  epic-R1-retrospective: optional
  epic-7-5: done
  7-5-1-fax: cancelled
  8-1-table: {status: review, owner: Al}
  stories_total: 5
""".replace("\n", "\r\n")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder / next(iter(files))


def test_a_sprints_stories_are_told_from_its_epics_and_counts(tmp_path):
    entries = trackers.load(write(tmp_path, {"sprint-status.yaml": SPRINT}))
    assert [(entry.id, entry.title, entry.is_open) for entry in entries] == [
        ("2a-1-sign-in", "Sign in", True),
        ("1-15a-1-export", "Export", True),
        ("1-16-blank", "Blank", True),
        ("7-5-1-fax", "Fax", False),
        ("8-1-table", "Table", False),
    ]


def test_a_sprint_may_list_its_stories_under_epics(tmp_path):
    text = "epics:\n- id: epic-1\n  status: backlog\n  stories:\n  - {{id: story-1.10, status: {}}}\n"
    path = write(tmp_path, {"sprint-status.yaml": text.format("backlog")})
    assert [(entry.id, entry.title) for entry in trackers.load(path)] == [("story-1.10", "story-1.10")]
    assert trackers.marked_done(path, "story-1.10") == {path: text.format("done")}


@pytest.mark.parametrize(
    ("story", "old", "new"),
    [
        ("2a-1-sign-in", '"backlog"', '"done"'),
        ("1-15a-1-export", "Ready_For_Dev", "done"),
        ("1-16-blank", "blank:", "blank: done"),
    ],
)
def test_marking_a_sprints_story_keeps_every_other_byte(tmp_path, story, old, new):
    path = write(tmp_path, {"sprint-status.yaml": SPRINT})
    expected = SPRINT.replace(old, new).replace("R1: backlog", "R1: in-progress")
    assert trackers.marked_done(path, story) == {path: expected}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("sprint-status.yaml", "a: 1\nlast_updated: today: late\n", "at its line 2"),
        ("sprint-status.yaml", "epics: []\n", "no `development_status`"),
        ("sprint-status.yaml", "development_status:\n  1-1: done\n  1-1: backlog\n", "lines 2 and 3"),
        ("tickets.toml", "[[entry]]\nid = \n", "line 2"),
        ("tickets.toml", "[[entry]]\nid = 1\n[[entry]]\nid = '1'\n", "two entries"),
        ("tickets.toml", "[[initiative]]\nid = 1\n", "lists initiatives"),
    ],
)
def test_a_file_that_cannot_be_read_says_where(tmp_path, name, text, message):
    with pytest.raises(SetupError, match=message):
        trackers.load(write(tmp_path, {name: text}))


TREE = {
    "epic-b/tickets.toml": """
[[entry]]
id = 1
type = "story"
title = "Pay: by card"
after = ["1.1"]
[[entry]]
id = "1a"
after = [1, "1.2"]
[[entry]]
id = 3
[[entry]]
id = 4
unknown = "Which bank?"
""",
    "epic-b/story-three.md": "---\nid: 3\ntitle: Three\nhitl: true\n---\n",
    "tickets.toml": '[[epic]]\nid = 1\nslug = "epic-a"\n[[epic]]\nid = 2\nslug = "epic-b"\n',
    "epic-a/tickets.toml": "[[entry]]\nid = 1\n[[entry]]\nid = 2\n",
    "epic-a/story-one-plan.md": "---\nticket: 1\nstatus: 'built' # by Al\n---\n",
}


def test_tickets_take_statuses_from_plans_and_wait_across_epics(tmp_path):
    entries = trackers.load(write(tmp_path, TREE))
    assert [(entry.id, entry.after, entry.hold) for entry in entries] == [
        ("1", [], ""),
        ("1a", ["1"], "waits for 1.2"),
        ("3", [], "needs a person (hitl)"),
        ("4", [], "has an open question"),
    ]
    whole = {entry.id: entry for entry in trackers.load(tmp_path / "tickets.toml")}
    assert (whole["1.1"].status, whole["2.1a"].after, whole["2.1a"].hold) == ("built", ["2.1", "1.2"], "")


def test_each_epic_may_keep_its_tickets_in_a_folder(tmp_path):
    files = {"tickets/" + re.sub(r"^(epic-.)/", r"\1/tickets/", name): text for name, text in TREE.items()}
    files["tickets/epic-b/epic-b.md"] = "---\ntype: epic\nafter: [epic-a]\n---\n"
    files["tickets/epic-a/tickets/story-two-plan.md"] = "---\nticket: 2\nstatus: dropped\n---\n"
    path = write(tmp_path, files)
    first, second, *_ = trackers.load(path)
    assert (first.hold, first.documents) == ("", [tmp_path / "tickets/epic-b/epic-b.md"])
    assert second.hold == "waits for 1.2"
    whole = trackers.load(tmp_path / "tickets/tickets.toml")
    assert [entry.id for entry in whole] == ["1.1", "1.2", "2.1", "2.1a", "2.3", "2.4"]
    assert [plan.parent for plan in trackers.marked_done(path, "1")] == [path.parent]


def test_notes_beside_tickets_are_neither_tickets_nor_plans_nor_questions(tmp_path):
    files = {
        "tickets.toml": '[[epic]]\nid = 9\n[[entry]]\nid = 1\n[[entry]]\nid = 2\ntype = "bug"\n',
        "story-one.md": "---\nid: 1\ntype: story\n---\n<!--\n- Unknown: an example\n-->\n",
        "story-one-plan.md": "---\nticket: 1\nstatus: draft\n---\n",
        "story-one-review.md": "---\nticket: 1\nstatus: done\n---\n",
        "story-one-audit.md": "---\ntitle: An audit\n---\n",
        "spike-extra.md": "---\nid: 3\ntype: spike\n---\n",
    }
    assert [(entry.id, entry.status, entry.hold) for entry in trackers.load(write(tmp_path, files))] == [
        ("1", "draft", ""),
        ("2", "", "is to be refined first"),
        ("3", "", ""),
    ]


def test_a_ticket_is_marked_where_its_team_keeps_statuses(tmp_path):
    path = write(tmp_path, TREE)
    ((plan, text),) = trackers.marked_done(path, "1").items()
    front = specs.parse_spec(plan, text).front
    assert (plan.name, front["ticket"], front["status"]) == ("story-pay-by-card-plan.md", "1", "done")
    assert list(trackers.marked_done(tmp_path / "tickets.toml", "1.1").values()) == [
        "---\nticket: 1\nstatus: 'done' # by Al\n---\n"
    ]
    inline = '[[story]]\nid = "5.1"\nstatus = "ready"\n[[story]]\nid = "5.2"\nstatus = "{}" # soon\n'
    path = write(tmp_path, {"other/own/tickets.toml": inline.format("ready")})
    assert trackers.marked_done(path, "5.2") == {path: inline.format("done")}
