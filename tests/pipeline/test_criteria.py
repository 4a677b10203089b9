import pytest

from boss.documents import criteria
from boss.documents.stories import Story
from boss.pipeline import contrast


@pytest.mark.parametrize(
    "item",
    [
        "- AC-1.1: it works",
        "* **AC-1.1**: it works",
        "- **AC-1.1:** it works",
        "- [ ] AC-1.1：it works",
        "1. `AC-1.1` it\n   works",
    ],
)
def test_a_criterion_is_a_list_item_that_starts_with_its_id(item):
    assert criteria.read(f"See AC-9.9 below.\n\n```\n- AC-8.8: an example\n```\n\n{item}\n") == {
        "AC-1.1": "it works"
    }


def test_a_criterion_keeps_the_code_that_it_starts_with():
    assert criteria.read("- AC-1.1: `GET /` answers 200") == {"AC-1.1": "`GET /` answers 200"}


def test_repeated_ids_are_all_kept_when_read_and_refused_when_written():
    prd = "- AC-1: first\n\nNext story\n\n- AC-1: second\n"
    assert criteria.read(prd) == {"AC-1": "first", "AC-1#2": "second"}
    assert criteria.validation_errors(prd) == ["More than one list item starts with AC-1."]


def test_every_criterion_needs_a_story():
    stories = [Story("1", "One", "", criteria=["AC-1.1", "AC-7.7"])]
    assert criteria.assignment_errors({"AC-1.1": "", "AC-1.2": ""}, stories) == [
        "AC-1.2 belongs to no story.",
        "AC-7.7 is not a criterion of the PRD.",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("#000000", 21), ("#FFFFFF", 1), ("#767676", 4.54), ("#777777", 4.48), ("#0000ff", 8.59)],
)
def test_contrast_on_white(text, expected):
    assert round(contrast.ratio(text, "#ffffff"), 2) == expected


def test_a_user_story_is_the_section_that_holds_just_its_criteria():
    prd = "## Stories\n### US-1: Sort\nThe sample is 3, 1.\n- AC-1.1: a\n### US-2\n- AC-2.1: b\n- AC-3.1: c\n"
    found = criteria.user_story(prd, ["AC-1.1"])
    assert (found.title, found.text) == ("US-1: Sort", "The sample is 3, 1.\n- AC-1.1: a")
    assert criteria.user_story(prd, ["AC-2.1"]) is None


def test_a_criterion_knows_the_requirement_that_it_stands_under():
    prd = (
        "## Stories\n- AC-0: a\n### Epic 1\n#### US-1: Add\n##### Criteria\n- AC-1: b\n"
        "### 搜索\n#### 验收标准\n- AC-1: c\n"
    )
    assert criteria.requirements(prd) == {"AC-0": "", "AC-1": "US-1: Add", "AC-1#2": "搜索"}
