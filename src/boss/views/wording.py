"""How every view puts a status or a figure into words."""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from boss.documents.spec_edits import shortened
from boss.gates.results import Check
from boss.state.journal import Event
from boss.state.records import StoryRecord
from boss.views.spend import Spend

Tone = Literal["good", "bad", "warn", "busy", "quiet"]

_STATUSES: dict[Tone, tuple[str, ...]] = {
    "good": ("completed", "done", "passed", "answered", "fixed"),
    "bad": ("failed", "blocked", "unavailable", "unreadable", "ambiguous", "unproven", "open"),
    "warn": ("paused", "interrupted", "stopped", "held", "waived", "retrying", "deferred"),
    "busy": ("running", "landing", "in-progress", "in-review"),
}
_TONES = {status: tone for tone, statuses in _STATUSES.items() for status in statuses}
_MARKS: dict[Tone, str] = {"good": "✓", "bad": "✗", "warn": "!", "busy": "▸", "quiet": "·"}


def tone(status: str) -> Tone:
    """A status that Boss does not know is quiet, never good."""
    return _TONES.get(status, "quiet")


def mark(status: str) -> str:
    return _MARKS[tone(status)]


def check_status(check: Check) -> str:
    return "waived" if check.waived else check.status


def check_detail(check: Check) -> str:
    """What a check found, for a place that already shows its status."""
    return check.detail.removeprefix("Waived: ") if check.waived else check.detail


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(statuses: Iterable[str]) -> str:
    """For example `3 passed, 1 waived`."""
    counts = Counter(statuses)
    good_first = sorted(counts, key=lambda status: tone(status) != "good")
    return ", ".join(f"{counts[status]:,} {status}" for status in good_first)


def unfinished_first(stories: Iterable[StoryRecord]) -> list[StoryRecord]:
    return sorted(stories, key=lambda story: (story.status != "blocked", story.status == "done"))


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{max(seconds, 0):.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def cost(spend: Spend) -> str:
    if spend.cost_usd is None:
        return "unknown" if spend.calls else "none"
    dollars = f"${spend.cost_usd:,.2f}" if not 0 < spend.cost_usd < 0.01 else f"${spend.cost_usd:.4f}"
    return f"at least {dollars}" if spend.unpriced_calls else dollars


def tokens(spend: Spend) -> str:
    if spend.input_tokens is None and spend.output_tokens is None:
        return "unknown"
    return f"{_short(spend.input_tokens)} in, {_short(spend.output_tokens)} out"


def _short(number: int | None) -> str:
    if number is None:
        return "unknown"
    if number < 10_000:
        return f"{number:,}"
    return f"{number / 1e3:.0f}k" if number < 999_500 else f"{number / 1e6:.1f}M"


def one_line(text: str, limit: int = 200) -> str:
    """Cut between words."""
    return shortened(text, limit)


def headline(title: str) -> str:
    """The start of a requirement, short enough for a phone: its first sentence, or the first words of it."""
    return one_line(re.split(r"(?<=\w{3})[.!?]\s+(?![a-z])|[。！？]", title, maxsplit=1)[0] or title, 70)


def side_by_side(text: str, limit: int = 200) -> str:
    """Separate statements on one line, such as a blocking condition and the question under it."""
    return one_line(" · ".join(line for line in text.splitlines() if line.strip()), limit)


def event_text(event: Event) -> str:
    """One line, so that nothing in an event can pass for a further event."""
    statements = event.kind in ("story", "run")
    text = side_by_side(event.text, sys.maxsize) if statements else " ".join(event.text.split())
    if event.kind == "run":
        return f"Run {text}"
    if event.kind == "warning":
        return f"Warning: {text}"
    if event.kind == "story" and not text.casefold().startswith("story"):
        return f"Story {event.subject}: {text}"
    if event.kind == "gate" and event.subject:
        return f"Story {event.subject}: {text}"
    return f"{text} ({event.subject})" if event.kind == "call" else text
