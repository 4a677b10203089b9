"""What to do about findings, given their verdicts. These are pure decisions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from boss.builder.answers import Action, Judgement, Resolution, ReviewFinding, Triage, Verdict
from boss.documents.spec_edits import one_line
from boss.documents.specs import Deferred

_WORST_FIRST: tuple[Judgement, ...] = ("high", "medium", "low", "maybe-false", "false")
_PRECEDENCE: tuple[Action, ...] = ("intent_gap", "bad_spec", "patch", "defer", "reject")


@dataclass(frozen=True)
class JudgedFinding:
    finding: ReviewFinding
    verdict: Verdict

    def __str__(self) -> str:
        where = f" ({self.finding.location})" if self.finding.location else ""
        return one_line(f"{self.finding.summary}{where} — {self.verdict.evidence} {self.verdict.remedy}")


@dataclass(frozen=True)
class Review:
    """One pass, in reporting order. Each row has the route of its group."""

    rows: list[JudgedFinding] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    risk: str = ""
    is_final: bool = False
    """No further review is recommended, whatever was patched."""

    def routed(self, route: Action) -> list[JudgedFinding]:
        return [row for row in self.rows if row.verdict.route == route and not row.verdict.carried]

    def worst_of_groups(self, route: Action) -> list[JudgedFinding]:
        """The worst finding of each group on a route."""
        worst: dict[str, JudgedFinding] = {}
        for row in sorted(self.routed(route), key=_severity_rank):
            worst.setdefault(row.verdict.group, row)
        return sorted(worst.values(), key=lambda row: row.verdict.finding)

    @property
    def action(self) -> Action:
        return next((route for route in _PRECEDENCE if self.routed(route)), "reject")

    @property
    def deferred(self) -> list[Deferred]:
        return [_deferred(row) for row in self.worst_of_groups("defer")]

    def followup_risk(self, *, is_followup: bool) -> str:
        """Why another review is worth its cost, or "" if it is not."""
        patched = self.worst_of_groups("patch")
        counts = Counter(row.verdict.verdict for row in patched)
        if self.is_final or (not counts["high"] and (is_followup or counts["medium"] < 2)):
            return ""
        serious = [row.finding.summary for row in patched if row.verdict.verdict != "low"]
        return one_line(self.risk) or one_line(f"No reviewer saw the patches for: {'; '.join(serious)}")

    @property
    def tally(self) -> str:
        counts = Counter(row.verdict.verdict for row in self.rows)
        names: tuple[Judgement, ...] = ("high", "medium", "low", "false", "maybe-false")
        return f"{len(self.rows)} findings — " + ", ".join(f"{name} {counts[name]}" for name in names)

    def log(self, date: str) -> str:
        lines = [f"### {date} — Review pass", f"- verdicts: {self.tally}", "- findings:"]
        for row in self.rows:
            verdict = row.verdict
            evidence = f"carried {verdict.evidence}" if verdict.carried else verdict.evidence
            text = one_line(f"{row.finding.summary} — {evidence}")
            lines.append(f"  - `[{verdict.verdict}]` `[{verdict.route}]` {text}")
        return "\n".join(lines)


def verdict_errors(triage: Triage, count: int) -> list[str]:
    """Each finding needs exactly one verdict, with evidence."""
    given = Counter(verdict.finding for verdict in triage.verdicts)
    faults = [f"finding {n} has {given[n]} verdicts, not one" for n in range(1, count + 1) if given[n] != 1]
    faults += [f"there is no finding {n}" for n in given if not 1 <= n <= count]
    return faults + [
        f"finding {v.finding} has no evidence" for v in triage.verdicts if not v.evidence.strip()
    ]


def decide(findings: Sequence[ReviewFinding], triage: Triage, *, has_earlier_pass: bool) -> Review:
    verdicts = [_normalized(verdict) for verdict in sorted(triage.verdicts, key=lambda v: v.finding)]
    routes: dict[str, Action] = {}
    for verdict in sorted(verdicts, key=lambda verdict: _PRECEDENCE.index(verdict.route)):
        routes.setdefault(verdict.group, verdict.route)
    rows = []
    for finding, verdict in zip(findings, verdicts, strict=True):
        route = routes[verdict.group]
        # A repeat of something that was to be fixed shows that it was not, so it is acted on again.
        carried = verdict.carried and has_earlier_pass and route in ("defer", "reject")
        rows.append(JudgedFinding(finding, replace(verdict, route=route, carried=carried)))
    return Review(rows, triage.keep, triage.risk)


def resolved(findings: Mapping[str, ReviewFinding], resolutions: Sequence[Resolution]) -> Review:
    """The review of findings that the implementer judged. They are numbered from 1."""
    routes: dict[str, Action] = {"fixed": "patch", "rejected": "reject", "deferred": "defer"}
    rows = []
    for each in sorted(resolutions, key=lambda each: int(each.id)):
        judgement: Judgement = "false" if each.outcome == "rejected" else each.severity
        verdict = Verdict(int(each.id), each.reason, judgement, routes[each.outcome], group=each.id)
        rows.append(JudgedFinding(findings[each.id], verdict))
    return Review(rows, is_final=True)


def _normalized(verdict: Verdict) -> Verdict:
    """A false finding is rejected by itself, and a doubtful one is at most deferred."""
    alone = f"#{verdict.finding}"
    if verdict.verdict == "false":
        return replace(verdict, route="reject", group=alone)
    group = verdict.group.strip().casefold() or alone
    if verdict.verdict == "maybe-false":
        return replace(verdict, route="reject" if verdict.if_true == "low" else "defer", group=group)
    return replace(verdict, group=group)


def _severity_rank(row: JudgedFinding) -> tuple[int, int]:
    return _WORST_FIRST.index(row.verdict.verdict), _WORST_FIRST.index(row.verdict.if_true)


def _deferred(row: JudgedFinding) -> Deferred:
    verdict = row.verdict
    severity = f"{verdict.if_true} (unverified)" if verdict.verdict == "maybe-false" else verdict.verdict
    return Deferred(row.finding.summary, verdict.evidence, row.finding.location, severity)
