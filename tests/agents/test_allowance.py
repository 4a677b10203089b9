import asyncio

import pytest
from msgspec.structs import replace

from boss.agents.command import CommandAgent
from boss.agents.host import HostAgent
from boss.errors import Paused
from boss.state.records import CALLS, CallRecord, Usage
from tests.support.asking import Asker

AGENT = "command:unused"


@pytest.fixture(autouse=True)
def answering(monkeypatch):
    async def perform(agent, call):
        await asyncio.sleep(0.5 if call.task.id == "slow" else 0)
        return {"word": "done"}

    monkeypatch.setattr(CommandAgent, "perform", perform)
    monkeypatch.setattr(HostAgent, "perform", perform)


def after(project, count=1, config="", **each):
    """A run that should take one call, and so may make 23, in 115 minutes and for $34.50."""
    journal = Asker(project, AGENT).journal
    for number in range(count):
        call = CallRecord(f"earlier-{number}", "probe", "pm", AGENT, 0, 0, status="answered")
        journal.put(CALLS + call.id, replace(call, **each))
    asker = Asker(project, AGENT, config)
    asker.caller.allowance.expect(1)
    return asker


@pytest.mark.parametrize(
    ("spent", "said", "cap"),
    [
        ({"count": 23}, "23 of 23 calls", "calls = 24"),
        ({"seconds": 115 * 60}, "115 of 115 minutes", "seconds = 99999"),
        ({"usage": Usage(cost_usd=35)}, r"\$35.00 of \$34.50", "usd = 36"),
    ],
)
def test_each_unit_holds_back_the_next_call_unless_a_cap_replaces_it(project, spent, said, cap):
    asker = after(project, **spent)
    with pytest.raises(Paused, match=f"allowance is used up: {said}"):
        asker.ask()
    assert asker.call() is None
    assert after(project, config=f"[budget.run]\n{cap}", **spent).ask() == "done"


def test_a_cap_on_calls_is_lifted_only_in_the_config(project):
    with pytest.raises(Paused, match="2 of 2 calls") as stop:
        after(project, 2, "[budget.run]\ncalls = 2").ask()
    assert "`calls` under [budget.run]" in stop.value.fix


def test_the_last_call_is_not_cut_short_by_one_that_starts_beside_it(project):
    asker = after(project, 22)

    async def together():
        async with asyncio.TaskGroup() as group:
            group.create_task(asker.asking("slow"))
            group.create_task(asker.asking("one too many"))

    with pytest.raises(ExceptionGroup) as stops:
        asyncio.run(together())
    assert stops.group_contains(Paused)
    assert (asker.call("slow").status, asker.call("one too many")) == ("answered", None)


def test_a_night_s_wait_for_the_host_agent_takes_nothing_from_the_time(project):
    assert after(project, agent="host", seconds=12 * 3600).ask() == "done"


def test_the_estimate_has_a_price_once_a_call_has_reported_one(project):
    assert after(project).caller.allowance.expect(7).expected.usd is None
    assert after(project, 2, usage=Usage(cost_usd=0.5)).caller.allowance.expect(7).expected.usd == 3.5
