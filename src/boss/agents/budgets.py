"""What agents have used, against the caps for a call, a story and the run."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import astuple

from boss.config.budget import BudgetConfig
from boss.errors import Paused
from boss.state.records import CallRecord, Usage

_SHOWN = {"usd": "${:,.4g}", "tokens": "{:,.0f} tokens", "seconds": "{:,.1f} seconds"}


def added(first: Usage, second: Usage) -> Usage:
    """A figure stays unknown until one of the two knows it."""
    pairs = zip(astuple(first), astuple(second), strict=True)
    return Usage(*(a if b is None else b if a is None else a + b for a, b in pairs))


def _amounts(call: CallRecord) -> dict[str, float]:
    tokens = (call.usage.input_tokens or 0) + (call.usage.output_tokens or 0)
    return {"usd": call.usage.cost_usd or 0, "tokens": tokens, "seconds": call.seconds}


def _accounts(call: CallRecord) -> list[tuple[str, str]]:
    return [("run", ""), *([("story", call.story)] if call.story else []), ("call", call.id)]


def over_cap(level: str, name: str, unit: str, amount: str) -> Paused:
    return Paused(
        f"The budget for {f'{level} {name}' if name else 'the run'} is used up: {amount}.",
        f"Raise `{unit}` under [budget.{level}] in .boss/config.toml, "
        "then run `boss resume --accept-policy`.",
    )


class UsageLedger:
    """Running totals, so that a check costs the same however long the run has been."""

    def __init__(self, budget: BudgetConfig, calls: Iterable[CallRecord]) -> None:
        self._budget = budget
        self.calls: dict[str, CallRecord] = {}
        """The latest record of each call, which may be ahead of the journal's."""
        self._totals = defaultdict[tuple[str, str], dict[str, float]](lambda: dict.fromkeys(_SHOWN, 0))
        for call in calls:
            self.update(call)

    def update(self, call: CallRecord) -> None:
        self.calls[call.id] = call
        for unit, amount in _amounts(call).items():
            growth = amount - self._totals["call", call.id][unit]
            for account in _accounts(call):
                self._totals[account][unit] += growth

    def left(self, call: CallRecord, unit: str) -> float | None:
        """How much more of `unit` the call may use, or None without a cap."""
        caps = self._caps(call, unit)
        return min((cap - self._totals[account][unit] for account, cap in caps), default=None)

    def check(self, call: CallRecord) -> None:
        """Raises Paused if a budget that the call draws on is used up."""
        for unit, shown in _SHOWN.items():
            for (level, name), cap in self._caps(call, unit):
                if (used := self._totals[level, name][unit]) >= cap:
                    raise over_cap(level, name, unit, f"{shown.format(used)} of {shown.format(cap)}")

    def unreported_units(self, call: CallRecord) -> list[str]:
        """The capped units that this call did not report."""
        reported = {"usd": call.usage.cost_usd, "tokens": call.usage.input_tokens}
        return [unit for unit, amount in reported.items() if amount is None and self._caps(call, unit)]

    def _caps(self, call: CallRecord, unit: str) -> list[tuple[tuple[str, str], float]]:
        caps = [(account, getattr(getattr(self._budget, account[0]), unit)) for account in _accounts(call)]
        return [(account, cap) for account, cap in caps if cap is not None]
