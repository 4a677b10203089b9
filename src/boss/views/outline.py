"""A plan that waits for approval, in one screen: what is built, what is not, its questions and its cost."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from boss.state.budget import Budget
from boss.state.checkpoints import Checkpoint, Outline, Question
from boss.views import screen, wording
from boss.views.screen import text


def expected(budget: Budget) -> str:
    unpriced = "; the agent reports no cost" if budget.expected.usd is None else ""
    return f"about {budget.expected}{unpriced}"


def as_json(checkpoints: Sequence[Checkpoint], budget: Budget | None) -> dict[str, object] | None:
    """The first checkpoint that waits."""
    if not checkpoints:
        return None
    shown = {key: getattr(checkpoints[0], key) for key in ("title", "documents", "outline", "questions")}
    return shown | {"expected": budget and budget.expected}


def draw(
    out: Console, plan: Outline | None, questions: Sequence[Question], budget: Budget | None, height: int = 0
) -> list[Text]:
    """To stay within a `height`, the lists are run together and then cut. Questions never are."""

    def beside(label: str, lines: Sequence[Text]) -> list[Text]:
        return screen.beside(out, Text.assemble("  ", (label.ljust(10), "dim")), lines)

    rest = beside("Questions", [_question(n, question) for n, question in enumerate(questions, 1)])
    rest += beside("Expected", [text(expected(budget))] if plan and budget else [])
    lists = {"Builds": plan.will_build, "Left out": plan.will_not_build} if plan else {}
    lines = [line for label, items in lists.items() for line in beside(label, _each(items))]
    for most in range(max(map(len, lists.values()), default=0), 0, -1):
        if not height or len(lines) + len(rest) <= height:
            break
        lines = [line for label, items in lists.items() for line in beside(label, _joined(items, most))]
    return lines + rest


def _each(items: list[str]) -> list[Text]:
    return [text(f"- {wording.one_line(item, 300)}") for item in items]


def _joined(items: list[str], most: int) -> list[Text]:
    shown = [wording.one_line(item, 300) for item in items[:most]]
    shown += [f"and {len(items) - most} more, which `boss status` lists"] if items[most:] else []
    return [text(" · ".join(shown))] if items else []


def _question(number: int, question: Question) -> Text:
    answer = question.answer or question.default
    line = text(f"{number}. {wording.one_line(question.text, 500)} ")
    return line + text(f"[{wording.one_line(answer, 500)}]", "bold")
