"""The records of agent calls, as they pass between the ledgers of different machines."""

import functools
from collections.abc import Iterable

from msgspec.structs import replace

from boss.agents.budgets import added
from boss.state.records import CallRecord, Usage, agent_label


def public(calls: Iterable[CallRecord]) -> list[CallRecord]:
    return [replace(call, agent=agent_label(call.agent)) for call in calls]


def latest(*accounts: Iterable[CallRecord]) -> list[CallRecord]:
    """The furthest record of each call. Among equals, a later account wins."""
    found: dict[str, CallRecord] = {}
    for call in (call for account in accounts for call in account):
        if call.id not in found or call.seconds >= found[call.id].seconds:
            found[call.id] = call
    return list(found.values())


def cut_short(call: CallRecord) -> CallRecord:
    if call.status != "running":
        return call
    return replace(call, status="stopped", ended_at=call.started_at + call.seconds)


def summed(name: str, story: str, calls: list[CallRecord]) -> CallRecord:
    """One record that weighs on a ledger as all of `calls` do."""
    usage = functools.reduce(added, (call.usage for call in calls), Usage())
    return CallRecord(
        name, "", "", "", 0, 0, story, "answered", None, usage, "", sum(c.seconds for c in calls)
    )
