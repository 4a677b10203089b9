"""Stage 2, first half: the tech lead amends the plan or, where roles are separate, may send it back."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from boss.pipeline import criteria, extensions, planning, scope
from boss.pipeline.answers import Critique, Objection, Ruling, TechReview
from boss.pipeline.authoring import Commission, author
from boss.pipeline.feature import Feature
from boss.state.checkpoints import Question


async def objections(feature: Feature) -> list[Objection]:
    """Empty if the plan is approved, or the pack has no tech lead."""
    if "tech-lead" not in feature.pack.roles:
        return []
    if feature.process.planning == "shared":
        await _amend(feature, feature.prompt("critique"))
        return []

    def faults(answer: TechReview) -> list[str]:
        if (answer.verdict == "rejected") != bool(answer.objections):
            return ["A rejection needs objections, and an approval has none."]
        absent = {o.artifact for o in answer.objections if not feature.has(o.artifact)}
        return [f"This run has no {artifact} to object to." for artifact in sorted(absent)]

    review = await author(feature, _order(feature, feature.prompt("verdict")), TechReview, faults)
    await feature.run.once("tech-review/save", lambda: _save(feature, review, review.objections))
    return review.objections


async def apply_answers(feature: Feature, answered: Sequence[Question]) -> None:
    """Record the owner's answers. The tech lead works those that differ from the defaults into the plan."""

    async def record() -> None:
        scope.save(feature, replace(scope.load(feature), questions=list(answered)))
        await feature.commit("record the owner's answers")

    await feature.run.once("record", record)
    changed = [question for question in answered if question.is_changed]
    if changed and "tech-lead" in feature.pack.roles:
        await _amend(feature, feature.prompt("answers", questions=changed))


async def _amend(feature: Feature, job: str) -> None:
    critique = await author(feature, _order(feature, job), Critique)
    await feature.run.once("tech-review/save", lambda: _save(feature, critique, []))


def _order(feature: Feature, job: str) -> Commission:
    reading = planning.ARTIFACTS + extensions.artifacts(feature, 1)
    return Commission("tech-lead", "tech-review.md", reading, job)


async def _save(feature: Feature, review: Critique, objections: list[Objection]) -> None:
    front = {
        "verdict": "rejected" if objections else "approved",
        "objections": msgspec.to_builtins(objections),
    }
    feature.save("tech-review.md", 2, review.document, {"role": "tech-lead", **front})
    for artifact in filter(feature.has, planning.ARTIFACTS):
        own = [r for r in review.rulings if (r.artifact if feature.has(r.artifact) else "prd.md") == artifact]
        if own:
            keys, body = feature.read(artifact)
            feature.save(artifact, 1, amended(body, own, feature.words["rulings"]), keys)
    if review.left_out is not None:
        scope.save(feature, replace(scope.load(feature), left_out=review.left_out))
    await feature.commit("add the technical review")


def amended(body: str, rulings: Sequence[Ruling], heading: str) -> str:
    """A ruling whose passage is not found exactly once is added at the end, so that none is lost."""
    added = []
    for ruling in rulings:
        old, new = ruling.replaces.strip(), ruling.text.strip()
        edited = body.replace(old, new) if old and body.count(old) == 1 else None
        if new and new in body and old in new:  # a step that was cut short has made this edit
            continue
        if edited is not None and (criteria.read(edited) or not criteria.read(body)):
            body = edited
        elif new and new not in body:
            added += [f"- {line.strip().removeprefix('- ')}" for line in new.splitlines() if line.strip()]
    return "\n\n".join([body.rstrip(), f"## {heading}", "\n".join(added)]) + "\n" if added else body
