"""Stage 1 with a call for each role: the PRD, then the architecture and the UI specification side by side."""

import asyncio
from collections.abc import Sequence

from boss.documents import criteria
from boss.pipeline import contrast, product_scope
from boss.pipeline.answers import Document, Objection, Prd, Scoped, UiSpec
from boss.pipeline.authoring import DocumentRequest, ask_for_document
from boss.pipeline.feature import PLAN_DOCUMENTS, FeatureRun
from boss.state.stages import PLANNING


async def draft(feature: FeatureRun, objections: Sequence[Objection]) -> None:
    """Write every document; or, given objections, those that they name and those that rest on them."""
    feedback = {name: [o.reason for o in objections if o.artifact == name] for name in PLAN_DOCUMENTS}
    if not objections or feedback["prd.md"]:
        await _write_prd(feature, feedback["prd.md"])
        for name in PLAN_DOCUMENTS[1:] if objections else ():
            feedback[name].append("The PRD was revised for these reasons:\n" + "\n".join(feedback["prd.md"]))

    async def has_ui() -> bool:
        return feature.has("prd.md") and bool(feature.read("prd.md")[0].get("has_ui", True))

    wanted = {name for name in PLAN_DOCUMENTS if not objections or feedback[name]}
    with_ui = "ui-designer" in feature.pack.roles and await feature.run.step("has-ui", bool, has_ui)
    architecture, ui_spec = await asyncio.gather(
        _architecture(feature, feedback, "architecture.md" in wanted and "architect" in feature.pack.roles),
        _ui_spec(feature, feedback, "ui-spec.md" in wanted and with_ui),
        return_exceptions=True,  # one role's failure must not cut short the other's paid call
    )
    if isinstance(architecture, BaseException):
        raise architecture
    if isinstance(ui_spec, BaseException):
        raise ui_spec

    async def save() -> None:
        if architecture:
            feature.save("architecture.md", PLANNING, architecture.document, {"role": "architect"})
        if ui_spec:
            pairs = [(pair, contrast.ratio(pair.text, pair.background)) for pair in ui_spec.color_pairs]
            body = f"{ui_spec.document}\n\n{feature.render_section('contrast', pairs=pairs)}"
            feature.save("ui-spec.md", PLANNING, body, {"role": "ui-designer"})
        await feature.land_documents("add the design")

    await feature.run.once("design/save", save)


async def _write_prd(feature: FeatureRun, feedback: Sequence[str]) -> None:
    request = DocumentRequest("pm", "prd.md", instructions=feature.prompt("_scope"), feedback=feedback)
    prd = await ask_for_document(
        feature, request, Prd, lambda answer: criteria.validation_errors(answer.document)
    )

    async def save() -> None:
        save_prd(feature, prd.document, prd)
        await feature.land_documents("add the PRD")

    await feature.run.once("prd/save", save)


def save_prd(feature: FeatureRun, document: str, answer: Scoped) -> None:
    front = {"role": "pm", "title": answer.title, "name": answer.name, "has_ui": answer.has_ui}
    first = feature.read("prd.md")[0] if feature.request.amends_product and feature.has("prd.md") else {}
    requirement = first.get("requirement", feature.request.requirement)
    feature.save("prd.md", PLANNING, document, front | {"requirement": requirement})
    product_scope.save(feature, product_scope.from_answer(answer))


async def _architecture(feature: FeatureRun, feedback: dict[str, list[str]], wanted: bool) -> Document | None:
    request = DocumentRequest(
        "architect", "architecture.md", ["prd.md"], feedback=feedback["architecture.md"]
    )
    return await ask_for_document(feature, request, Document) if wanted else None


async def _ui_spec(feature: FeatureRun, feedback: dict[str, list[str]], wanted: bool) -> UiSpec | None:
    request = DocumentRequest("ui-designer", "ui-spec.md", ["prd.md"], feedback=feedback["ui-spec.md"])
    return await ask_for_document(feature, request, UiSpec, _low_contrast) if wanted else None


def _low_contrast(answer: UiSpec) -> list[str]:
    return [
        f"{pair.use}: {pair.text} on {pair.background} has a contrast of {ratio:.2f}:1, below 4.5:1."
        for pair in answer.color_pairs
        if (ratio := contrast.ratio(pair.text, pair.background)) < contrast.MINIMUM
    ]
