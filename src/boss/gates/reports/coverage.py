"""Line coverage, from LCOV, Cobertura or Go's profile."""

import re
from collections.abc import Callable, Iterable, Iterator
from xml.etree import ElementTree

from boss.system.files import plain_text

Lines = dict[str, dict[int, bool]]
"""For each file, its executable lines and whether each one ran."""

_Hit = tuple[str, int, bool]
_GO_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", re.MULTILINE)


def read_coverage(content: bytes, locate: Callable[[str], str | None]) -> Lines:
    """Files that `locate` does not know are left out. Raises ParseError or ValueError."""
    text = plain_text(content).strip()
    if text.startswith("<"):
        hits = _cobertura(ElementTree.fromstring(content.lstrip()), locate)
    else:
        hits = _go_profile(text) if text.startswith("mode:") else _lcov(text)
    named: Lines = {}
    for name, line, ran in hits:
        lines = named.setdefault(name, {})
        lines[line] = ran or lines.get(line, False)
    return merged({path: lines} for name, lines in named.items() if (path := locate(name)))


def merged(reports: Iterable[Lines]) -> Lines:
    whole: Lines = {}
    for report in reports:
        for path, lines in report.items():
            known = whole.setdefault(path, {})
            known.update({line: ran or known.get(line, False) for line, ran in lines.items()})
    return whole


def _lcov(text: str) -> Iterator[_Hit]:
    if text and "SF:" not in text:
        raise ValueError("it is neither LCOV nor Cobertura")
    name = ""
    for row in map(str.strip, text.split("\n")):
        if row.startswith("SF:"):
            name = row[3:]
        elif row.startswith("DA:"):
            line, hits, *_ = row[3:].split(",")
            yield name, int(line), float(hits) > 0


def _cobertura(root: ElementTree.Element, locate: Callable[[str], str | None]) -> Iterator[_Hit]:
    if root.find("packages") is None:
        raise ValueError("it is XML, but not Cobertura")
    sources = [(source.text or "").strip() for source in root.iter("source")]
    for unit in root.iter("class"):
        name = unit.get("filename", "")
        name = next((f"{source}/{name}" for source in sources if locate(f"{source}/{name}")), name)
        for line in unit.iter("line"):
            yield name, int(line.get("number", "")), float(line.get("hits", "0")) > 0


def _go_profile(text: str) -> Iterator[_Hit]:
    for name, first, last, hits in _GO_BLOCK.findall(text):
        for line in range(int(first), int(last) + 1):
            yield name, line, hits != "0"
