"""What a run is expected to use, and how far it may go before it pauses."""

from collections.abc import Iterable

import msgspec

from boss.state.journal import Journal, Key
from boss.state.records import RUN, CallRecord


class Amounts(msgspec.Struct, frozen=True):
    calls: int = 0
    minutes: float = 0
    """Of agents' work."""
    usd: float | None = None
    """None while no agent has reported a cost."""

    def __add__(self, other: "Amounts") -> "Amounts":
        usd = None if self.usd is other.usd is None else (self.usd or 0) + (other.usd or 0)
        return Amounts(self.calls + other.calls, self.minutes + other.minutes, usd)

    def __str__(self) -> str:
        calls = f"{self.calls:,} {'call' if self.calls == 1 else 'calls'}"
        cost = "" if self.usd is None else f", ${self.usd:,.2f}"
        return f"{calls}, {self.minutes:,.0f} min of agent time{cost}"


class Budget(msgspec.Struct, frozen=True):
    expected: Amounts
    """For the whole run, if no check fails."""
    limit: Amounts
    """The totals at which the run pauses: the allowance on top of `settled`, or a configured cap."""
    settled: Amounts = Amounts()
    """What had been used when a person last granted an allowance."""

    @property
    def pauses_at(self) -> str:
        """Dollars count only where an agent reports them."""
        return str(self.limit) + (" if cost is reported" if self.expected.usd is None else "")

    def __str__(self) -> str:
        return f"about {self.expected}; pauses at {self.pauses_at}"


BUDGETS = Key("budget/", Budget)


def read(journal: Journal) -> Budget | None:
    """The budget of the journal's latest run."""
    return journal.get(_key(journal))


def save(journal: Journal, budget: Budget) -> None:
    journal.put(_key(journal), budget)


def _key(journal: Journal) -> Key[Budget]:
    record = journal.get(RUN)
    return BUDGETS + str(record.started_at if record else 0)


def used_by(calls: Iterable[CallRecord]) -> Amounts:
    """A host agent's time is left out, since Boss cannot tell its work from a wait for its user."""
    listed = list(calls)
    costs = [call.usage.cost_usd for call in listed if call.usage.cost_usd is not None]
    seconds = sum(call.seconds for call in listed if call.agent != "host")
    return Amounts(len(listed), seconds / 60, sum(costs) if costs else None)
