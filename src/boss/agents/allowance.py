"""The budget that every run has without configuration. It holds back new calls, and ends none."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from msgspec.structs import replace

from boss.agents.budgets import UsageLedger, over_cap
from boss.config.budget import RunCaps
from boss.errors import Paused
from boss.state import budget
from boss.state.budget import Amounts, Budget
from boss.state.journal import Journal
from boss.state.records import CALLS, CallRecord, RunRecord

_USED_UP = "The run's allowance is used up"

_CALLS_WITHOUT_A_PLAN = 7
_EXPECTED_MINUTES_A_CALL = 3
# Room for every planned call to need two more, and for a small run to use all its rounds of repair.
_TIMES_THE_PLAN, _SPARE_CALLS = 3, 20
_MINUTES_A_CALL, _USD_A_CALL = 5, 1.5


def for_plan(calls: int, caps: RunCaps, used: Amounts, settled: Amounts) -> Budget:
    """For a run that should take `calls` calls in all. What it has `used` gives the price of one."""
    usd = None if used.usd is None else round(used.usd / used.calls * calls, 2)
    allowed = _TIMES_THE_PLAN * calls + _SPARE_CALLS
    limit = settled + Amounts(allowed, allowed * _MINUTES_A_CALL, allowed * _USD_A_CALL)
    minutes = caps.seconds / 60 if caps.seconds else limit.minutes
    return Budget(
        Amounts(calls, calls * _EXPECTED_MINUTES_A_CALL, usd),
        Amounts(caps.calls or limit.calls, minutes, caps.usd or limit.usd),
        settled,
    )


def grant_next(journal: Journal, record: RunRecord) -> None:
    """Renew the allowance of a run that paused for it, and so told its user. Any other stop earns none."""
    known = budget.read(journal)
    if known and record.outcome.status == "paused" and _USED_UP in record.outcome.reason:
        calls = [call for call in journal.under(CALLS) if call.started_at >= record.started_at]
        budget.save(journal, replace(known, settled=budget.used_by(calls)))
        journal.log("note", "", "A person granted the next allowance")


class Allowance:
    def __init__(self, journal: Journal, ledger: UsageLedger, caps: RunCaps) -> None:
        self._journal, self._ledger, self._caps = journal, ledger, caps
        self._under_way: dict[str, asyncio.Event] = {}
        self.elsewhere = Amounts()
        """On a cluster's worker, what the rest of the run has used."""

    def current(self) -> Budget:
        """With the caps as they are now, since a person may have changed them."""
        known = budget.read(self._journal) or for_plan(
            _CALLS_WITHOUT_A_PLAN, self._caps, Amounts(), Amounts()
        )
        return replace(
            known, limit=for_plan(known.expected.calls, self._caps, Amounts(), known.settled).limit
        )

    def used(self, apart_from: str = "") -> Amounts:
        # A record without a kind is a worker's sum of other calls, which `elsewhere` counts.
        calls = self._ledger.calls.values()
        return self.elsewhere + budget.used_by(c for c in calls if c.kind and c.id != apart_from)

    def expect(self, calls: int) -> Budget:
        planned = for_plan(calls, self._caps, self.used(), self.current().settled)
        budget.save(self._journal, planned)
        return planned

    @contextlib.asynccontextmanager
    async def reserve(self, call: CallRecord) -> AsyncIterator[None]:
        """Count one call against the allowance while it runs. Raises Paused if there is no room for it."""
        if (current := self.current()) != budget.read(self._journal):
            budget.save(self._journal, current)  # for the views, which have no config
        if self._pause(call):
            # The pause may cancel the caller's siblings, so their calls finish first.
            for ended in list(self._under_way.values()):
                await ended.wait()
        if pause := self._pause(call):
            raise pause
        self._ledger.update(call)  # at once, or calls that start together would each find room
        ended = self._under_way[call.id] = asyncio.Event()
        try:
            yield
        finally:
            self._under_way.pop(call.id, None)
            ended.set()

    def _pause(self, call: CallRecord) -> Paused | None:
        used, limit, caps = self.used(apart_from=call.id), self.current().limit, self._caps
        if caps.calls and used.calls >= caps.calls:
            return over_cap("run", "", "calls", f"{used.calls:,} of {caps.calls:,} calls")
        if used.calls >= limit.calls:
            amount = f"{used.calls:,} of {limit.calls:,} calls"
        elif used.minutes >= limit.minutes and not caps.seconds:
            amount = f"{used.minutes:,.0f} of {limit.minutes:,.0f} minutes of agent time"
        elif used.usd and limit.usd and used.usd >= limit.usd and not caps.usd:
            amount = f"${used.usd:,.2f} of ${limit.usd:,.2f}"
        else:
            return None
        return Paused(
            f"{_USED_UP}: {amount}. Its plan should take about {self.current().expected.calls:,} calls.",
            "`boss report` shows where they went, and `boss resume` grants the next allowance.",
        )
