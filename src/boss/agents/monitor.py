"""Keeping one call's record up to date, and holding each try to its deadlines and budgets."""

import asyncio
import time
from typing import Any

from msgspec.structs import replace

from boss.agents.backend import Agent, Call
from boss.agents.budgets import UsageLedger, added
from boss.agents.faults import Fault
from boss.agents.tasks import NoValidAnswer
from boss.errors import Paused
from boss.state.journal import Journal
from boss.state.records import CALLS, CallRecord
from boss.system import process

_TICK_S = 1
_SAVE_EVERY_S = 10


class CallMonitor:
    def __init__(self, record: CallRecord, journal: Journal, ledger: UsageLedger) -> None:
        self.record = record
        self._journal = journal
        self._ledger = ledger
        self._saved_at = 0.0

    def save(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)
        self._ledger.update(self.record)
        self._journal.put(CALLS + self.record.id, self.record)
        self._saved_at = time.monotonic()

    def check_budgets(self) -> None:
        self._ledger.check(self.record)

    async def run(self, agent: Agent, call: Call) -> Any:
        """The agent's answer. One that has arrived is returned even if it went over a limit."""
        self.check_budgets()
        clock, changed = asyncio.get_running_loop().time, asyncio.Event()
        earlier, started = self.record, clock()
        call.on_usage, call.usd_left = changed.set, self._ledger.left(self.record, "usd")
        self.save(counting_from=time.time() - earlier.seconds)
        work = asyncio.create_task(agent.perform(call))
        work.add_done_callback(lambda _: changed.set())
        try:
            while not work.done():
                self._count(earlier, call, clock() - started)
                self._enforce(call, started, clock())
                changed.clear()
                await process.within(min(_TICK_S, call.config.timeout_s), changed)
            return work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            self._count(earlier, call, clock() - started)
            self.save(counting_from=None)

    def _count(self, earlier: CallRecord, call: Call, seconds: float) -> None:
        usage = added(earlier.usage, call.usage)
        due = usage != self.record.usage or time.monotonic() - self._saved_at > _SAVE_EVERY_S
        self.record = replace(self.record, usage=usage, seconds=earlier.seconds + seconds)
        self._ledger.update(self.record)
        if due:
            self.save()

    def _enforce(self, call: Call, started: float, now: float) -> None:
        config, task = call.config, call.task
        if call.answered:
            return
        self.check_budgets()
        if now - started >= config.timeout_s:
            late = f"{task.id} got no answer within {config.timeout_s:g} seconds, the deadline of one call."
            if call.settings.agent == "host":
                raise Paused(late, "Run `boss resume`, then `boss next`.")
            raise NoValidAnswer(late, "Make the task smaller, or raise `timeout_s` under [agent].")
        if call.heard_at is not None and now - call.heard_at >= config.idle_s:
            raise Fault("outage", f"no sign of life for {config.idle_s:g} seconds")
