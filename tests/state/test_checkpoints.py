import pytest

from boss.errors import SetupError
from boss.state import checkpoints
from boss.state.checkpoints import Checkpoint, Question
from boss.state.journal import Journal

QUESTIONS = [Question("Who signs up?", "Anyone"), Question("哪种货币？", "人民币", ["人民币", "港币"])]


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path)
    yield journal
    journal.close()


def test_a_question_without_an_answer_gets_its_default(journal):
    checkpoints.reach(journal, Checkpoint("plan", "The plan", [], questions=QUESTIONS))
    decided = checkpoints.decide(journal, "plan", "approved", answers={1: " ", 2: "港币"})
    assert [(each.answer, each.is_changed) for each in decided.questions] == [
        ("Anyone", False),
        ("港币", True),
    ]


def test_an_answer_to_no_question_decides_nothing(journal):
    checkpoints.reach(journal, Checkpoint("plan", "The plan", [], questions=QUESTIONS))
    with pytest.raises(SetupError, match="no question 3"):
        checkpoints.decide(journal, "plan", "approved", answers={3: "yes"})
    assert checkpoints.waiting(journal)


def test_a_checkpoint_stored_by_the_first_release_opens(journal):
    stored = {"id": "plan", "title": "The plan", "documents": ["prd.md"], "decision": None, "comment": ""}
    journal.put("checkpoint/plan", stored)
    assert checkpoints.decide(journal, "plan", "approved") == Checkpoint(
        "plan", "The plan", ["prd.md"], "approved"
    )
