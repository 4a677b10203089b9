"""`[budget.call]`, `[budget.story]` and `[budget.run]`: the most that agents may use."""

from typing import Annotated

import msgspec

from boss.config.table import Seconds, Table


class Caps(Table, frozen=True):
    usd: Annotated[float, msgspec.Meta(gt=0)] | None = None
    tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None
    seconds: Seconds | None = None


class RunCaps(Caps, frozen=True):
    """Each of `usd`, `seconds` and `calls` replaces that part of the default allowance."""

    calls: Annotated[int, msgspec.Meta(gt=0)] | None = None


class BudgetConfig(Table, frozen=True):
    call: Caps = Caps()
    story: Caps = Caps()
    run: RunCaps = RunCaps()
