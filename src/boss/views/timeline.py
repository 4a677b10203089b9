"""Agent calls laid out in time: a row for each role, with a lane for each call that overlaps another."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from boss.state.records import CallRecord

LONGEST_GAP_S = 600


@dataclass(frozen=True)
class Bar:
    call: CallRecord
    lane: int
    start: float
    width: float
    """Like `start`, in percent of the whole."""


@dataclass(frozen=True)
class Timeline:
    rows: dict[str, list[Bar]]
    seconds: float
    gaps_cut: int


def seconds_of(call: CallRecord) -> float | None:
    """How long agents worked on it. None for a call whose process was killed, since nobody saw it end."""
    if call.status == "running":
        return max(time.time() - call.counting_from, 0) if call.counting_from else call.seconds
    return None if call.ended_at is None else call.seconds


def lay_out(calls: Sequence[CallRecord]) -> Timeline:
    """Long stretches with no call, such as a night spent paused, are cut out to keep the work visible."""
    ordered = sorted(calls, key=lambda call: call.started_at)
    origin = ordered[0].started_at if ordered else 0
    spans, reach, gaps_cut = [], 0.0, 0
    for call in ordered:
        if (gap := call.started_at - origin - reach) > LONGEST_GAP_S:
            origin, gaps_cut = origin + gap, gaps_cut + 1
        start = call.started_at - origin
        end = start + (seconds_of(call) or 0)
        spans.append((call, start, end))
        reach = max(reach, end)

    rows: dict[str, list[Bar]] = {}
    lane_ends: dict[str, list[float]] = {}
    scale = 100 / reach if reach else 0
    for call, start, end in spans:
        lane = _take_lane(lane_ends.setdefault(call.role, []), start, end)
        rows.setdefault(call.role, []).append(Bar(call, lane, start * scale, (end - start) * scale))
    return Timeline(rows, reach, gaps_cut)


def _take_lane(ends: list[float], start: float, end: float) -> int:
    lane = next((index for index, busy_until in enumerate(ends) if busy_until <= start), len(ends))
    ends[lane : lane + 1] = [end]
    return lane
