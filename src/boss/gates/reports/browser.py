"""What V8 says ran in a browser's script, as lines of the script or of the sources in its source map."""

import itertools
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

_Function = list[tuple[int, int, bool]]
"""From, to and whether it ran: for the whole function, and then for blocks inside it."""

_BASE64 = {
    digit: n for n, digit in enumerate(f"{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}+/")
}
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_PUNCTUATION = frozenset("()[]{};, \t\r")


class SourceMap(msgspec.Struct, frozen=True, rename="camel"):
    mappings: str
    sources: list[str | None] = []
    sources_content: list[str | None] = []


@dataclass(frozen=True)
class Script:
    text: str
    records: list[list[_Function]]

    @classmethod
    def read(cls, text: str, log: bytes) -> "Script":
        """The last row of the log is incomplete if the test process was killed."""
        return cls(
            text, [msgspec.json.decode(row, type=list[_Function]) for row in set(log.split(b"\n")[:-1])]
        )

    def own_lines(self) -> set[int]:
        """The lines on which a word ran."""
        return {
            number
            for number, (row, ran) in enumerate(self._rows(), 1)
            if any(ran[word.start()] for word in re.finditer(r"\w+", row))
        }

    def source_lines(self, source_map: SourceMap) -> list[tuple[str, set[int]]]:
        """Each source's text, and its lines that ran. A broken map raises ValueError or LookupError."""
        rows, texts = self._rows(), source_map.sources_content
        lines = [set[int]() for _ in texts]
        for number, column, source, line in _segments(source_map.mappings):
            row, ran = rows[number]
            if column < len(row) and ran[column] and row[column] not in _PUNCTUATION:
                lines[source].add(line + 1)
        return [(text, own) for text, own in zip(texts, lines, strict=True) if text]

    def _ranges(self) -> Iterator[_Function]:
        """Those of each record, outermost first. V8 leaves out some of the functions that did not run."""
        spans = {function[0][:2] for record in self.records for function in record}
        outermost_first = sorted(spans, key=lambda span: (span[0], -span[1]))
        for record in self.records:
            reported = {function[0][:2]: function for function in record}
            yield [part for span in outermost_first for part in reported.get(span, [(*span, False)])]

    def _rows(self) -> list[tuple[str, bytes]]:
        """Each row, with a flag for each of its characters. V8 and source maps count in UTF-16."""
        text, ever = _TWO_UNITS.sub("  ", self.text), 0
        for ranges in self._ranges():
            flags = bytearray(len(text))
            for start, end, ran in ranges:
                flags[start:end] = bytes([ran]) * len(flags[start:end])
            ever |= int.from_bytes(flags)
        whole, rows = ever.to_bytes(len(text)), text.split("\n")
        starts = itertools.accumulate((len(row) + 1 for row in rows), initial=0)
        return [(row, whole[start : start + len(row)]) for row, start in zip(rows, starts, strict=False)]


def _segments(mappings: str) -> Iterator[tuple[int, int, int, int]]:
    """Row and column in the script, then the source and its line, all from 0 (ECMA-426)."""
    source = line = 0
    for row, group in enumerate(mappings.split(";")):
        column = 0
        for steps in (list(_numbers(segment)) for segment in group.split(",") if segment):
            column += steps[0]
            if steps[1:]:
                source, line = source + steps[1], line + steps[2]
                yield row, column, source, line


def _numbers(segment: str) -> Iterator[int]:
    """Base64 VLQ: five bits to a digit, the sixth to go on, and the sign in the lowest."""
    value = shift = 0
    for digit in map(_BASE64.__getitem__, segment):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
