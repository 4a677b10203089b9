import contextlib

import pytest

from boss.agents.faults import Fault, Recovery, kind_of_status, recovery_for
from boss.config.agent import AgentConfig
from boss.errors import Paused
from tests.support.asking import Asker

DONE = {"id": "*", "answer": {"word": "done"}}
QUICKLY = "[agent]\nbackoff_s = 0.01\n"
NO_SDK_RETRY = {"x-should-retry": "false"}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (401, "", "credentials"),
        (400, "API key not valid", "credentials"),
        (429, "", "rate-limit"),
        (429, {"code": "insufficient_quota"}, "credit"),
        (529, "", "outage"),
        (None, "", "outage"),
        (404, "", "refused"),
    ],
)
def test_kinds(status, body, kind):
    assert kind_of_status(status, body) == kind


@pytest.mark.parametrize(
    ("kind", "resets_at", "failures", "can_fall_back", "expected"),
    [
        ("credentials", None, 1, True, Recovery("stop")),
        ("crash", None, 1, True, Recovery("retry")),
        ("crash", None, 2, True, Recovery("stop")),
        ("credit", None, 1, False, Recovery("pause")),
        ("outage", None, 1, True, Recovery("retry", 15)),
        ("outage", None, 5, True, Recovery("retry", 240)),
        ("outage", None, 6, True, Recovery("fall back")),
        ("outage", None, 6, False, Recovery("pause")),
        ("rate-limit", 4600, 1, True, Recovery("retry", 3601)),
        ("rate-limit", 999, 1, False, Recovery("retry", 15)),
        ("rate-limit", 7 * 86400, 1, False, Recovery("pause")),
    ],
)
def test_remedies(kind, resets_at, failures, can_fall_back, expected):
    fault = Fault(kind, "", resets_at=resets_at)
    assert (
        recovery_for(fault, failures=failures, now=1000, can_fall_back=can_fall_back, config=AgentConfig())
        == expected
    )


def test_a_rate_limit_is_waited_out_and_costs_no_repair(project, api):
    limit = {"status": 429, "times": 1, "headers": NO_SDK_RETRY | {"retry-after": "1"}}
    asker = Asker(project, api.agent(DONE | {"error": limit}), QUICKLY + "repairs = 0")
    assert asker.ask() == "done"
    refused, answered = api.requests
    assert answered["at"] >= refused["at"] + 1
    assert "rate limit" in asker.events("note")[0]


@pytest.mark.parametrize(("failures", "is_kept"), [(2, True), (3, False)])
def test_a_conversation_outlasts_an_outage_unless_the_retries_run_out(project, api, failures, is_kept):
    outage = {"status": 503, "after": 1, "headers": NO_SDK_RETRY}
    limit = outage | {"status": 429}
    with pytest.raises(Paused):
        Asker(
            project, api.agent(DONE | {"read": ["README.md"], "error": limit}), QUICKLY + "retries = 0"
        ).ask()
    agent = api.agent(DONE | {"error": outage | {"after": 0, "times": 1 + failures}})
    with contextlib.suppress(Paused):
        Asker(project, agent, QUICKLY + "retries = 2").ask()
    assert Asker(project, agent).ask() == "done"
    assert ("# Project" in str(api.requests[-1]["body"])) == is_kept


def test_an_outage_pauses_and_resume_asks_the_same_task_again(project, api):
    agent = api.agent(DONE | {"error": {"status": 503, "times": 3, "headers": NO_SDK_RETRY}})
    with pytest.raises(Paused, match="no service"):
        Asker(project, agent, QUICKLY + "retries = 2").ask()
    assert Asker(project, agent).ask() == "done"
    assert api.ids == ["task"] * 4


def test_the_fallback_takes_over_after_the_retries_and_keeps_the_job(project, api, script):
    agent = api.agent(DONE | {"error": {"status": 500, "headers": NO_SDK_RETRY}})
    asker = Asker(project, agent, f"{QUICKLY}retries = 1\nfallback = '''{script.agent(DONE)}'''")
    assert (asker.ask("one"), asker.ask("two")) == ("done", "done")
    assert (api.ids, script.ids) == (["one", "one"], ["one", "two"])
    assert asker.call("one").agent.startswith("command:")


def test_used_up_credit_is_not_waited_for(project, api):
    spent = {"status": 429, "headers": NO_SDK_RETRY, "body": {"code": "insufficient_quota"}}
    with pytest.raises(Paused, match="no credit left"):
        Asker(project, api.agent(DONE | {"error": spent}), QUICKLY).ask()
    assert len(api.requests) == 1
