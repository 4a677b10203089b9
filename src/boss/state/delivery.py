"""The record of what a run delivered."""

import msgspec

from boss.config.deploy import Target
from boss.state.journal import Key


class Delivery(msgspec.Struct, frozen=True):
    target: Target
    url: str | None = None
    status_code: int | None = None
    commands: list[str] = []
    seconds: float = 0
    log: str = ""
    """Relative to the project root, as are `packages`."""
    output: str = ""
    packages: list[str] = []
    warnings: list[str] = []


DELIVERY = Key("delivery", Delivery)
