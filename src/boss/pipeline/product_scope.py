"""What the plan tells the owner: what is built and what is not, assumptions, questions and first steps."""

import msgspec
from msgspec.structs import replace

from boss.documents import sections
from boss.pipeline.answers import Scoped
from boss.pipeline.feature import FeatureRun
from boss.state.checkpoints import Question
from boss.state.journal import Key
from boss.state.stages import PLANNING

_MAX_QUESTIONS = 5


class ProductScope(msgspec.Struct, frozen=True):
    will_build: list[str] = []
    left_out: list[str] = []
    assumptions: list[str] = []
    questions: list[Question] = []
    first_steps: list[str] = []
    removed_tests: list[str] = []


KEY = Key("scope", ProductScope)


def from_answer(answer: Scoped) -> ProductScope:
    scope = msgspec.convert(answer, ProductScope, from_attributes=True)
    return replace(scope, questions=scope.questions[:_MAX_QUESTIONS])


def load(feature: FeatureRun) -> ProductScope:
    return feature.run.journal.get(KEY) or ProductScope()


def update_from_qa(feature: FeatureRun, first_steps: list[str], left_out: list[str] | None) -> None:
    """What QA found to be so. The PRD stays as it was planned."""
    scope = load(feature)
    left_out = scope.left_out if left_out is None else left_out
    feature.run.journal.put(
        KEY, replace(scope, first_steps=first_steps or scope.first_steps, left_out=left_out)
    )


def save(feature: FeatureRun, scope: ProductScope) -> None:
    """Keep it, and show it as the PRD's last section, where developers and QA read it."""
    feature.run.journal.put(KEY, scope)
    if not feature.has("prd.md"):
        return
    front, body = feature.read("prd.md")
    if old := sections.find(body, feature.translations["scope"]):
        lines = body.split("\n")
        body = "\n".join(lines[: old.start] + lines[old.end :])
    if scope.left_out or scope.assumptions or scope.questions or scope.first_steps:
        body = f"{body.rstrip()}\n\n{feature.render_section('scope', scope=scope)}"
    feature.save("prd.md", PLANNING, body, front)
