"""A run in one screen: the closing summary, and `boss status`."""

import itertools
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from boss.gates.results import GateReport
from boss.state.records import Outcome
from boss.state.run_dirs import RunDirectory
from boss.views import handover, key_facts, outline, screen, wording, working
from boss.views.overview import Overview, read_overview
from boss.views.screen import field, text

_MAX_SHOWN = 8


def print_summary(run_dir: RunDirectory, outcome: Outcome) -> None:
    out = screen.console()
    out.print()
    print_run(out, read_overview(run_dir, outcome))


def print_run(out: Console, overview: Overview) -> None:
    out.print(heading(overview))
    if overview.title != overview.resume_name:
        out.print(text(wording.headline(overview.title), "dim"))
    out.print()
    if delivered := key_facts.url_or_package(overview):
        field(out, delivered.label, [_fact(delivered)], wrap=False)
    if reason := key_facts.reason(overview):
        field(out, "Result" if overview.status == "completed" else "Reason", [screen.with_commands(reason)])
    field(out, "Stages", [stage_line(overview)] if overview.stages else [])
    field(out, "Claims", [text(claim) for claim in overview.unverified_gate_results])
    field(out, "Now", _first_few([text(str(work)) for work in working.current_work(overview)]))
    field(out, "Left", [text(left)] if (left := working.remaining_work(overview)) else [])
    for fact in key_facts.facts(overview):
        field(out, fact.label, [_fact(fact)])
        if fact.label == "Checks" and overview.gates:
            _print_gates(out, overview.gates)
    excused = [text("These failed before the run, and still do:"), *map(text, overview.excused)]
    field(out, "Excused", excused if overview.excused else [], style="yellow")
    warnings = [screen.with_commands(wording.one_line(warning, 300)) for warning in overview.warnings]
    field(out, "Warnings", _first_few(warnings), style="yellow")
    field(out, "Replay", [text(key_facts.REPLAY_NOTICE)] if overview.replayed else [])
    print_plan_or_handover(out, overview)
    _print_needs(out, overview)


def print_plan_or_handover(out: Console, overview: Overview) -> None:
    """The plan that waits, or the handover."""
    for point in overview.checkpoints:
        if lines := outline.draw(out, point.outline, point.questions, overview.budget):
            out.print(Text("\n").join([Text(), *lines]), soft_wrap=True)
    if handover.is_due(overview):
        out.print()
        for section in handover.sections(overview):
            marks = (f"{n}." if section.is_numbered else "-" for n in itertools.count(1))
            lines = [screen.with_commands(" ".join([next(marks), *item.split()])) for item in section.items]
            field(out, section.label, lines, style="yellow" if section.label == "Open bugs" else "dim")
        field(out, "Change it", [text(handover.NEXT_CHANGE, "bold")])


def print_runs(out: Console, runs: Sequence[Overview]) -> None:
    rows = [
        [
            text(wording.one_line(overview.resume_name, 40), "bold"),
            screen.status(overview.status),
            text(" · ".join(key_facts.totals(overview)), "dim"),
        ]
        for overview in runs
    ]
    for line in screen.columns(rows):
        out.print(line, no_wrap=True, overflow="ellipsis")


def heading(overview: Overview) -> Text:
    line = Text.assemble(text(overview.resume_name, "bold"), "  ", screen.status(overview.status))
    if overview.seconds is not None:
        word = {"completed": "in", "running": "for"}.get(overview.status, "after")
        line += text(f" {word} {wording.duration(overview.seconds)}", "dim")
    return line


def stage_line(overview: Overview) -> Text:
    return Text("  ").join(_named(stage.name, stage.status) for stage in overview.stages)


def _named(name: str, status: str) -> Text:
    """The mark alone would not tell what was skipped from what is still to come."""
    return screen.status(status, f"{name} (skipped)" if status == "skipped" else name)


def _fact(fact: key_facts.Fact) -> Text:
    note = text(f" ({fact.note})" if fact.note else "", "dim")
    return Text.assemble(text(fact.text, screen.STYLES[fact.tone]), note)


def _print_gates(out: Console, report: GateReport) -> None:
    gates = [_named(gate.name, gate.status) for gate in report.gates]
    field(out, "Gates", [Text("  ").join(gates)])
    checks = [check for gate in report.gates for check in gate.checks]
    for check in checks:
        if check.blocks or check.waived:
            status = wording.check_status(check)
            name = screen.status(status, f"{check.name} {status}")
            field(out, "", [Text.assemble(name, text(f": {wording.one_line(wording.check_detail(check))}"))])
    if skipped := [check.name for check in checks if wording.check_status(check) == "skipped"]:
        field(out, "", [screen.status("skipped", f"skipped: {', '.join(skipped)}")])


def _print_needs(out: Console, overview: Overview) -> None:
    needs, step = key_facts.needs(overview), key_facts.next_step(overview)
    if needs or step:
        out.print()
    for index, need in enumerate(needs[:_MAX_SHOWN]):
        field(
            out,
            "" if index else "Needs you",
            _first_few([text(line) for line in need.text.splitlines() if line]),
            style="yellow",
        )
        field(out, "", [text(name) for name in need.documents], wrap=False)
        field(out, "", [] if need.command in step else [text(need.command, "bold")], wrap=False)
    field(out, "", [text(f"and {len(needs) - _MAX_SHOWN} more")] if len(needs) > _MAX_SHOWN else [])
    field(out, "Next", [screen.with_commands(step)] if step else [])


def _first_few(lines: Sequence[Text]) -> list[Text]:
    return [
        *lines[:_MAX_SHOWN],
        *([text(f"and {len(lines) - _MAX_SHOWN} more")] if len(lines) > _MAX_SHOWN else []),
    ]
