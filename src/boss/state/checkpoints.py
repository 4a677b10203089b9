"""Points where a run waits for a person's word."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from boss.errors import SetupError
from boss.state.journal import Journal, Key

Decision = Literal["approved", "sent-back"]


class Question(msgspec.Struct, frozen=True):
    """Something that only the person knows."""

    text: str
    default: str
    choices: list[str] = []
    """Suggestions: any other answer is taken too."""
    answer: str = ""
    """Set by the decision, to the default if the person gave none."""

    @property
    def is_changed(self) -> bool:
        return self.answer not in ("", self.default)


class Outline(msgspec.Struct, frozen=True):
    """A plan in a few short lines."""

    will_build: list[str] = []
    will_not_build: list[str] = []


class Checkpoint(msgspec.Struct, frozen=True):
    id: str
    title: str
    documents: list[str]
    """Absolute, or relative to the project root."""
    decision: Decision | None = None
    comment: str = ""
    questions: list[Question] = []
    outline: Outline | None = None


_PREFIX = Key("checkpoint/", Checkpoint)


class Response(NamedTuple):
    """A person's word on a checkpoint."""

    decision: Decision
    comment: str = ""
    answers: Mapping[int, str] | None = None


def reach(journal: Journal, checkpoint: Checkpoint) -> Checkpoint:
    """Record the checkpoint the first time, and return it with any decision made since."""
    known = journal.get(_PREFIX + checkpoint.id)
    if known is None:
        journal.put(_PREFIX + checkpoint.id, checkpoint)
    return known or checkpoint


def every(journal: Journal, scope: str = "") -> list[Checkpoint]:
    return journal.under(_PREFIX + scope)


def approved_with_comment(journal: Journal, scope: str) -> list[Checkpoint]:
    return [each for each in every(journal, scope) if each.decision == "approved" and each.comment]


def waiting(journal: Journal) -> list[Checkpoint]:
    return [checkpoint for checkpoint in every(journal) if checkpoint.decision is None]


def decide(
    journal: Journal,
    checkpoint_id: str,
    decision: Decision,
    comment: str = "",
    answers: Mapping[int, str] | None = None,
) -> Checkpoint:
    """`answers` are by the questions' numbers, from 1."""
    with journal.transaction():
        known = journal.get(_PREFIX + checkpoint_id)
        if known is None or known.decision:
            raise SetupError(f"No checkpoint {checkpoint_id!r} is waiting.", "See `boss status`.")
        questions = _answered(known.questions, answers or {})
        decided = replace(known, decision=decision, comment=comment, questions=questions)
        journal.put(_PREFIX + checkpoint_id, decided)
        journal.log("note", checkpoint_id, f"{known.title}: {decision}. {comment}".strip())
    return decided


def _answered(questions: list[Question], answers: Mapping[int, str]) -> list[Question]:
    if unknown := sorted(answers.keys() - range(1, len(questions) + 1)):
        raise SetupError(f"There is no question {unknown[0]}.", "`boss status` lists the questions.")
    return [
        replace(question, answer=answers.get(number, "").strip() or question.default)
        for number, question in enumerate(questions, 1)
    ]
