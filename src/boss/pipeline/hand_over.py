"""What the owner is told at the end."""

from boss.agents import recording
from boss.pipeline import development, product_scope, stage_status
from boss.pipeline.feature import FeatureRun
from boss.state import handover
from boss.state.delivery import Delivery
from boss.state.records import Outcome
from boss.state.stages import DEVELOPMENT, PLAN_REVIEW, QA_AND_RELEASE


def hand_over(feature: FeatureRun, delivery: Delivery | None) -> Outcome:
    planned_scope = product_scope.load(feature)
    default_answers = [
        f"{each.text} → {each.default}" for each in planned_scope.questions if not each.is_changed
    ]
    bugs = [f"{bug.title} ({bug.severity})" for bug in feature.known_bugs() if bug.status == "open"]
    bugs += [f"{each.summary} ({each.severity})" for each in development.deferred_findings(feature)]
    assumptions = [*default_answers, *planned_scope.assumptions]
    for_owner = handover.Handover(
        planned_scope.first_steps, assumptions, planned_scope.left_out, bugs, _changes(feature)
    )
    handover.save(feature.run.journal, for_owner)
    recording.sync_screenshots(feature.run.record, feature.run.journal)
    for number in (PLAN_REVIEW, DEVELOPMENT, QA_AND_RELEASE):  # those that the pack leaves out
        stage_status.skip(feature, number)
    return Outcome("completed", url=delivery.url if delivery else None)


def _changes(feature: FeatureRun) -> list[str]:
    """The criteria that are new or reworded, and those that are retired."""
    if not feature.request.amends_product:
        return []
    criteria, retired_prefix = feature.criteria(), feature.translations["no_longer"]
    retired = [f"{retired_prefix} {row.text}" for row in feature.proved_criteria() if row.id not in criteria]
    return [*feature.new_criteria().values(), *retired] or [feature.run.record.title]
