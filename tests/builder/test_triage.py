import pytest

from boss.builder.answers import ReviewFinding, Triage, Verdict
from boss.builder.triage import decide, verdict_errors


def review(*verdicts, has_earlier_pass=False):
    rows = [
        Verdict(n, "Checked.", verdict, route, **dict(*more))
        for n, (verdict, route, *more) in enumerate(verdicts, 1)
    ]
    findings = [ReviewFinding(f"Finding {row.finding}") for row in rows]
    return decide(findings, Triage(rows[::-1]), has_earlier_pass=has_earlier_pass)


@pytest.mark.parametrize(
    ("routes", "action"),
    [
        (["defer", "patch", "bad_spec", "intent_gap"], "intent_gap"),
        (["patch", "bad_spec", "reject"], "bad_spec"),
        (["defer", "patch"], "patch"),
        ([], "reject"),
    ],
)
def test_precedence(routes, action):
    assert review(*(("medium", route) for route in routes)).action == action


def test_a_false_or_doubtful_finding_changes_no_code():
    result = review(
        ("false", "bad_spec"), ("maybe-false", "patch"), ("maybe-false", "patch", {"if_true": "high"})
    )
    assert [row.verdict.route for row in result.rows] == ["reject", "reject", "defer"]
    assert [(item.summary, item.severity) for item in result.deferred] == [("Finding 3", "high (unverified)")]


def test_a_group_is_acted_on_once_at_its_worst():
    group = {"group": "cache"}
    result = review(("low", "reject", group), ("high", "defer", group), ("false", "reject", group))
    assert [row.verdict.route for row in result.rows] == ["defer", "defer", "reject"]
    assert [(item.summary, item.severity) for item in result.deferred] == [("Finding 2", "high")]


def test_a_carried_finding_is_not_deferred_twice_but_is_still_fixed():
    verdicts = [("high", "defer", {"carried": True}), ("high", "patch", {"carried": True})]
    again = review(*verdicts, has_earlier_pass=True)
    assert (again.deferred, again.action) == ([], "patch")
    assert "Finding 1 — carried Checked." in again.log("today")
    assert len(review(*verdicts).deferred) == 1


@pytest.mark.parametrize(
    ("patched", "first", "later"),
    [
        ([("high", "a")], True, True),
        ([("medium", "a"), ("medium", "b")], True, False),
        ([("medium", "a"), ("medium", "a")], False, False),
        ([("medium", "a"), *(("low", name) for name in "bcdef")], False, False),
    ],
)
def test_the_follow_up_rule(patched, first, later):
    result = review(("high", "defer"), *((verdict, "patch", {"group": group}) for verdict, group in patched))
    assert [bool(result.followup_risk(is_followup=again)) for again in (False, True)] == [first, later]


def test_each_finding_needs_exactly_one_verdict_with_evidence():
    verdicts = [
        Verdict(n, evidence, "low", "reject") for n, evidence in [(1, "a"), (1, "a"), (3, " "), (4, "a")]
    ]
    assert verdict_errors(Triage(verdicts), 3) == [
        "finding 1 has 2 verdicts, not one",
        "finding 2 has 0 verdicts, not one",
        "there is no finding 4",
        "finding 3 has no evidence",
    ]
