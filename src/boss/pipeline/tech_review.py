"""Stage 2, first half: the tech lead amends the plan or, where roles are separate, may send it back."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from boss.documents.amendments import amended
from boss.pipeline import plugin_steps, product_scope
from boss.pipeline.answers import Critique, Objection, TechReview
from boss.pipeline.authoring import DocumentRequest, ask_for_document
from boss.pipeline.feature import PLAN_DOCUMENTS, FeatureRun
from boss.pipeline.work_profile import PLAN_IN_ONE_CALL
from boss.state.checkpoints import Question
from boss.state.stages import PLAN_REVIEW, PLANNING


async def review_plan(feature: FeatureRun) -> list[Objection]:
    """Empty if the plan is approved, or the pack has no tech lead."""
    if "tech-lead" not in feature.pack.roles:
        return []
    if feature.profile.planning == PLAN_IN_ONE_CALL:
        await _amend(feature, feature.prompt("critique"))
        return []

    def validate(answer: TechReview) -> list[str]:
        if (answer.verdict == "rejected") != bool(answer.objections):
            return ["A rejection needs objections, and an approval has none."]
        missing_artifacts = {o.artifact for o in answer.objections if not feature.has(o.artifact)}
        return [f"This run has no {artifact} to object to." for artifact in sorted(missing_artifacts)]

    review = await ask_for_document(
        feature, _review_request(feature, feature.prompt("verdict")), TechReview, validate
    )
    await feature.run.once("tech-review/save", lambda: _save(feature, review, review.objections))
    return review.objections


async def apply_answers(feature: FeatureRun, answered: Sequence[Question]) -> None:
    """Record the owner's answers. The tech lead works those that differ from the defaults into the plan."""

    async def record() -> None:
        product_scope.save(feature, replace(product_scope.load(feature), questions=list(answered)))
        await feature.land_documents("record the owner's answers")

    await feature.run.once("record", record)
    changed = [question for question in answered if question.is_changed]
    if changed and "tech-lead" in feature.pack.roles:
        await _amend(feature, feature.prompt("answers", questions=changed))


async def _amend(feature: FeatureRun, instructions: str) -> None:
    critique = await ask_for_document(feature, _review_request(feature, instructions), Critique)
    await feature.run.once("tech-review/save", lambda: _save(feature, critique, []))


def _review_request(feature: FeatureRun, instructions: str) -> DocumentRequest:
    reading_list = PLAN_DOCUMENTS + plugin_steps.artifacts(feature, PLANNING)
    return DocumentRequest("tech-lead", "tech-review.md", reading_list, instructions)


async def _save(feature: FeatureRun, review: Critique, objections: list[Objection]) -> None:
    front_matter = {
        "verdict": "rejected" if objections else "approved",
        "objections": msgspec.to_builtins(objections),
    }
    feature.save("tech-review.md", PLAN_REVIEW, review.document, {"role": "tech-lead", **front_matter})
    for artifact in filter(feature.has, PLAN_DOCUMENTS):
        rulings = [
            r for r in review.rulings if (r.artifact if feature.has(r.artifact) else "prd.md") == artifact
        ]
        if rulings:
            old_front_matter, body = feature.read(artifact)
            edits = [(each.replaces, each.text) for each in rulings]
            feature.save(
                artifact, PLANNING, amended(body, edits, feature.translations["rulings"]), old_front_matter
            )
    if review.left_out is not None:
        product_scope.save(feature, replace(product_scope.load(feature), left_out=review.left_out))
    await feature.land_documents("add the technical review")
