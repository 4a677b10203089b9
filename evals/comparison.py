"""The judge's scores, set beside who made each product and what that took."""

from pathlib import Path
from typing import get_args

import msgspec

from evals import blinding, tasks
from evals.answers import Bug, Check, Group, Judged, Score, Scores, Severity
from evals.blinding import Side
from evals.effort import Effort


class Result(msgspec.Struct, frozen=True):
    name: str
    total: float
    points: dict[Group, float]
    scores: list[Score]
    bugs: list[Bug]
    effort: Effort


class Comparison(msgspec.Struct, frozen=True):
    case: str
    checks: list[Check]
    boss: Result
    single: Result
    wall_time_ratio: float | None
    """Boss's time over the single prompt's."""


def unblind(root: Path) -> Comparison:
    key, scores = blinding.read_key(root), tasks.answer(root, "score", Scores)
    boss, single = (_result(side, getattr(scores, side.name), key.checks) for side in (key.boss, key.single))
    ours, theirs = boss.effort.wall_seconds, single.effort.wall_seconds
    return Comparison(
        key.case, key.checks, boss, single, round(ours / theirs, 2) if ours and theirs else None
    )


def _result(side: Side, judged: Judged, checks: list[Check]) -> Result:
    scores, points = sorted(judged.scores, key=lambda score: score.check), dict.fromkeys(get_args(Group), 0.0)
    for check, score in zip(checks, scores, strict=True):
        points[check.group] += score.points
    return Result(side.name, sum(points.values()), points, scores, judged.bugs, side.effort)


def as_markdown(comparison: Comparison) -> str:
    boss, single = (_column(result, comparison.checks) for result in (comparison.boss, comparison.single))
    lines = [f"| {comparison.case} | Boss | One prompt |", "|---|---|---|"]
    lines += [f"| {row} | {boss[row]} | {single[row]} |" for row in boss]
    lines += [f"| Wall-time ratio | {comparison.wall_time_ratio or 'unknown'} | 1 |"]
    for maker, result in (("Boss", comparison.boss), ("One prompt", comparison.single)):
        lines += ["", f"{maker}:"]
        lines += [
            f"- {score.result}, check {score.check}: {check.text} Seen: {score.seen}"
            for check, score in zip(comparison.checks, result.scores, strict=True)
            if score.result != "met"
        ]
        lines += [f"- {bug.severity} bug: {bug.text}" for bug in result.bugs]
    return "\n".join(lines)


def _column(result: Result, checks: list[Check]) -> dict[str, object]:
    groups, severities = [check.group for check in checks], [bug.severity for bug in result.bugs]
    return {
        "Shown as": result.name,
        "Ended as": result.effort.status,
        **{
            f"{group.replace('_', ' ').capitalize()} ({groups.count(group)})": f"{points:g}"
            for group, points in result.points.items()
        },
        f"Total ({len(checks)})": f"{result.total:g}",
        "Bugs (high, medium, low)": ", ".join(str(severities.count(each)) for each in get_args(Severity)),
        "Agent calls": result.effort.agent_calls,
        "Prompt bytes": f"{result.effort.prompt_bytes:,}",
        "Wall seconds": result.effort.wall_seconds or "unknown",
    }
