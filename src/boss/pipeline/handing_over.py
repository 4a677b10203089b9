"""What the owner is told at the end."""

from boss.agents import recording
from boss.pipeline import development, quality, scope
from boss.pipeline.feature import Feature
from boss.state import handover


def save(feature: Feature) -> None:
    planned = scope.load(feature)
    defaults = [f"{each.text} → {each.default}" for each in planned.questions if not each.is_changed]
    bugs = [f"{bug.title} ({bug.severity})" for bug in quality.known_bugs(feature) if bug.status == "open"]
    bugs += [f"{each.summary} ({each.severity})" for each in development.deferred(feature)]
    told = handover.Handover(planned.first_steps, [*defaults, *planned.assumptions], planned.left_out, bugs)
    handover.save(feature.run.journal, told)
    recording.carry_screenshots(feature.run.record, feature.run.journal)
