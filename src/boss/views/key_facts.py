"""The ten-second answer: what was delivered, why to believe it, what it cost and what needs a person."""

import shlex

import msgspec

from boss.gates.results import GateReport
from boss.views import wording
from boss.views.overview import AWAITS_APPROVAL, Overview

REPLAY_NOTICE = (
    "The agents' answers are recorded; no model was called. Git, tests, gates and deployment ran live."
)


class Fact(msgspec.Struct, frozen=True):
    label: str
    text: str
    note: str = ""
    tone: wording.Tone = "quiet"


class Need(msgspec.Struct, frozen=True):
    """Something that waits for a person, and the command that deals with it."""

    text: str
    command: str
    checkpoint: str = ""
    documents: list[str] = []
    story: str = ""


def facts(overview: Overview) -> list[Fact]:
    found = [
        _stories(overview),
        _criteria(overview),
        _tests(overview.gates),
        _checks(overview.gates),
        _cost(overview),
    ]
    if overview.budget and overview.status != "completed" and not overview.replayed:
        found.append(
            Fact("Budget", f"about {overview.budget.expected}", f"pauses at {overview.budget.pauses_at}")
        )
    return [fact for fact in found if fact]


def totals(overview: Overview) -> list[str]:
    """The facts that fit beside a run's name."""
    short = (_stories(overview), _tests(overview.gates), _cost(overview))
    found = [f"{fact.label.lower()} {fact.text}" for fact in short if fact]
    return [*found, "recorded answers"] if overview.replayed else found


def url_or_package(overview: Overview) -> Fact | None:
    """Only a completed run has delivered; an earlier attempt's delivery says nothing of this one."""
    if overview.status != "completed":
        return None
    code = overview.delivery and overview.delivery.status_code
    if overview.url and overview.app_has_stopped:
        return Fact(
            "URL", overview.url, f"not running now; `boss app start {overview.resume_name}` starts it", "warn"
        )
    if overview.url:
        return Fact("URL", overview.url, f"answered {code} at delivery" if code else "", "good")
    if overview.delivery and overview.delivery.packages:
        return Fact("Package", ", ".join(overview.delivery.packages), tone="good")
    return None


def needs(overview: Overview) -> list[Need]:
    name = shlex.quote(overview.resume_name)
    approvals = [
        Need(f"{point.title} waits for your approval.", f"boss resume {name}", point.id, point.documents)
        for point in overview.checkpoints
    ]
    answers = [
        Need(
            f"Story {story.id} ({story.title}) is blocked: {story.stop_reason or 'see its spec'}",
            f'boss answer {name} {shlex.quote(story.id)} "YOUR ANSWER"',
            story=story.id,
        )
        for story in overview.stories
        if story.status == "blocked"
    ]
    return approvals + answers


def waits_only_for_approval(overview: Overview) -> bool:
    return (
        bool(overview.checkpoints)
        and overview.status not in ("interrupted", "failed")
        and not reason(overview)
    )


def waits_to_be_resumed(overview: Overview) -> bool:
    """As after a stop or at a budget, where a person has nothing to answer or decide first."""
    return overview.status != "blocked" and not overview.takes_reply and not waits_only_for_approval(overview)


def reason(overview: Overview) -> str:
    """Why the run stands as it does, without the lines that `facts` and `needs` have."""
    shown_lines = {line.strip() for need in needs(overview) for line in need.text.splitlines()} - {""}
    lines = [line for line in overview.reason.splitlines() if not line.startswith("Stories done: ")]
    return "\n".join(
        ln for ln in lines if ln.strip() not in shown_lines and AWAITS_APPROVAL not in ln
    ).strip()


def next_step(overview: Overview) -> str:
    if overview.fix or overview.status == "running":
        host_calls = [call for call in overview.calls_in_flight if call.agent == "host"]
        return overview.fix or ("`boss next` gives your coding agent its next task." if host_calls else "")
    name = shlex.quote(overview.resume_name)
    if overview.started_at is None:
        return f"`boss run --feature {name} --continue-from STAGE`" if overview.status == "paused" else ""
    if overview.status in ("paused", "interrupted"):
        return f"`boss resume {name}`"
    return f"`boss report {name} --format html`"


def _stories(overview: Overview) -> Fact | None:
    if not overview.stories:
        return None
    others = [story.status for story in overview.stories if story.status != "done"]
    text = f"{len(overview.stories) - len(others):,} of {len(overview.stories):,} done"
    return Fact("Stories", text, wording.tally(others), _tone(not others, "blocked" in others))


def _criteria(overview: Overview) -> Fact | None:
    if not overview.criteria:
        return None
    proven, total = sum(bool(criterion.passed) for criterion in overview.criteria), len(overview.criteria)
    text = f"{proven:,} of {total:,} met"
    return Fact("Criteria", text, "each by a passing test", _tone(proven == total, proven < total))


def _tests(report: GateReport | None) -> Fact | None:
    if not report or not report.tests:
        return None
    outcomes = [test.outcome for test in report.tests]
    end_to_end = sum(test.level == "e2e" and test.outcome == "passed" for test in report.tests)
    coverage = "coverage not measured" if report.coverage is None else f"{int(report.coverage)}% coverage"
    tone = _tone("passed" in outcomes, "failed" in outcomes)
    return Fact("Tests", wording.tally(outcomes), f"{end_to_end:,} end-to-end, {coverage}", tone)


def _checks(report: GateReport | None) -> Fact | None:
    if not report:
        return None
    statuses = [wording.check_status(check) for gate in report.gates for check in gate.checks]
    passed, others = statuses.count("passed"), [status for status in statuses if status != "passed"]
    tone = "warn" if report.passed and "waived" in others else _tone(passed > 0, not report.passed)
    return Fact("Checks", f"{passed} of {len(statuses)} passed", wording.tally(others), tone)


def _cost(overview: Overview) -> Fact | None:
    spend = overview.spend
    if not spend.calls:
        return None
    if overview.replayed:
        return Fact("Cost", "none", wording.count(spend.calls, "recorded answer"))
    notes = [wording.count(spend.calls, "agent call")]
    if spend.cost_usd is not None and spend.unpriced_calls:
        notes.append(f"{spend.unpriced_calls:,} of unknown cost")
    if (used := wording.tokens(spend)) != "unknown":
        notes.append(f"tokens {used}")
    return Fact("Cost", wording.cost(spend), ", ".join(notes))


def _tone(good: bool, bad: bool) -> wording.Tone:
    return "bad" if bad else "good" if good else "quiet"
