"""Reading JSON events, one a line, from output of any size and in bounded memory."""

from collections.abc import Callable
from typing import Any

import msgspec

from boss.agents.transcript import Transcript

JsonEvent = dict[str, Any]
MAX_LINE_BYTES = 8 * 1024 * 1024


class EventReader:
    """Every line goes to the transcript. One that is too long, or is no JSON object, goes no further."""

    def __init__(self, transcript: Transcript, on_event: Callable[[JsonEvent], None]) -> None:
        self._transcript = transcript
        self._on_event = on_event
        self._partial = bytearray()

    def feed(self, data: bytes) -> None:
        self._partial += data
        if b"\n" in data:
            whole, _, self._partial = self._partial.rpartition(b"\n")
            self._transcript.write(whole.decode(errors="replace"))
            for line in whole.splitlines() if b"{" in whole else ():
                if line.startswith(b"{"):
                    self._read(line)
        if len(self._partial) > MAX_LINE_BYTES:
            self._partial.clear()

    def _read(self, line: bytearray) -> None:
        try:
            event = msgspec.json.decode(line, type=JsonEvent)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return
        try:
            self._on_event(event)
        except (LookupError, TypeError, AttributeError) as error:
            self._transcript.write(f"[Boss did not understand an event: {error!r}]")
