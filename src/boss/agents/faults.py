"""Why a try failed, and what to do about it."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from boss.config.agent import AgentConfig

FaultKind = Literal["credentials", "credit", "rate-limit", "outage", "refused", "tools", "crash"]


class Fault(Exception):
    """A try that failed for a reason other than the work. Its kind never comes from a model's words."""

    def __init__(self, kind: FaultKind, message: str, *, resets_at: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.resets_at = resets_at


# These come with a status that says something else: 400, or 429 for credit that no wait brings back.
_BY_ERROR_TEXT: dict[str, FaultKind] = {
    "insufficient_quota": "credit",
    "credit balance is too low": "credit",
    "API_KEY_INVALID": "credentials",
    "API key not valid": "credentials",
}


def kind_of_status(status: int | None, body: object = "") -> FaultKind:
    """What a provider means by an HTTP status and the error sent with it. None: no response came."""
    for text, kind in _BY_ERROR_TEXT.items():
        if text in str(body):
            return kind
    if status is None or status in (408, 409) or status >= 500:
        return "outage"
    kinds: dict[int, FaultKind] = {401: "credentials", 403: "credentials", 402: "credit", 429: "rate-limit"}
    return kinds.get(status, "refused")


def retry_time(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("retry-after", "")
    return time.time() + int(seconds) if seconds.isdecimal() else None


_RESET_AFTER = re.compile(r"reset after (?:(\d{1,4})h)?(?:(\d{1,4})m)?(\d{1,7})[.\d]*s")


def stated_reset(message: str) -> float | None:
    """Google gives the end of a subscription's limit in the words of its error."""
    if not (found := _RESET_AFTER.search(message)):
        return None
    hours, minutes, seconds = map(int, found.groups("0"))
    return time.time() + hours * 3600 + minutes * 60 + seconds


@dataclass(frozen=True)
class Recovery:
    action: Literal["retry", "fall back", "pause", "stop"]
    wait_s: float = 0


_LONGEST_BACKOFF_S = 600
_CLOCK_SLACK_S = 1


def recovery_for(
    fault: Fault, *, failures: int, now: float, can_fall_back: bool, config: AgentConfig
) -> Recovery:
    """`failures` counts this fault and the earlier ones of its kind, for one task and one agent."""
    if fault.kind in ("credentials", "refused", "tools"):
        return Recovery("stop")
    if fault.kind == "crash":
        return Recovery("retry" if failures == 1 else "stop")
    wait_s = min(config.backoff_s * 2 ** min(failures - 1, 20), _LONGEST_BACKOFF_S)
    if fault.resets_at and fault.resets_at > now:
        wait_s = fault.resets_at - now + _CLOCK_SLACK_S
    if fault.kind != "credit" and failures <= config.retries and wait_s <= config.max_wait_s:
        return Recovery("retry", wait_s)
    return Recovery("fall back" if can_fall_back else "pause")
