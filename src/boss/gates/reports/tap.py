"""The Test Anything Protocol, as AVA, node-tap and tape write it for one file."""

import re
from collections.abc import Iterator

from boss.gates.paths import level_of
from boss.gates.reports.javascript import Locate
from boss.gates.results import Outcome, TestCase

_POINT = re.compile(
    r"(?m)^(?P<indent> *)(?P<not>not )?ok \d+(?: -)? ?(?P<title>.*?)"
    r"(?: # (?P<skip>(?i:skip|todo)).*| # time=.*)?"
    r"(?P<details>(?:\n(?P=indent) +---\n(?s:.*?)\n(?P=indent) +\.\.\.)?)$"
)
_COMMENT = re.compile(r"(?m)^# (SKIP |TODO )?(.*)")
_NO_TEST_FILE = re.compile(r"Couldn.t find any files to test|is not a test file")

_Test = tuple[str, Outcome, str]


def read_points(text: str, locate: Locate) -> Iterator[TestCase]:
    """Each result is a test, unless it is one of the assertions inside a subtest."""
    subtests = {title.strip() for title in re.findall(r"(?m)^ *# Subtest: (.*)", text)}
    tests: list[_Test] = []
    inner = ""
    for point in _POINT.finditer(text):
        outcome, message = _verdict(point)
        if point["title"] in subtests or not point["indent"] or outcome == "skipped":
            tests.append((point["title"].replace("\\#", "#"), outcome, inner or message))
            inner = ""
        else:
            inner = inner or message
    return _cases(text, tests, locate)


def read_comments(text: str, locate: Locate) -> Iterator[TestCase]:
    """tape names a test in a comment, and gives a result for each of its assertions."""
    parts = _COMMENT.split(re.split(r"(?m)^1\.\.\d+$", text)[0])
    tests: list[_Test] = []
    for skip, title, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        verdicts = list(map(_verdict, _POINT.finditer(body)))
        if failures := [message for outcome, message in verdicts if outcome == "failed"]:
            tests.append((title, "failed", failures[0]))
        else:
            is_skipped = skip or {outcome for outcome, _ in verdicts} == {"skipped"}
            tests.append((title, "skipped" if is_skipped else "passed", ""))
    return _cases(text, tests, locate)


def _verdict(point: re.Match[str]) -> tuple[Outcome, str]:
    if point["skip"]:
        return "skipped", ""
    return ("failed", (point["title"] + point["details"])[:1500]) if point["not"] else ("passed", "")


def _cases(text: str, tests: list[_Test], locate: Locate) -> Iterator[TestCase]:
    """The first row of the text is the file, and the last is the exit code."""
    file, *output, code = text.splitlines()
    path = locate(file)
    if path is None or _NO_TEST_FILE.search(text):
        return
    if code != "0" and not any(outcome == "failed" for _, outcome, _ in tests):
        printed = [row for row in output if row.strip() and not row.lstrip().startswith(("at ", "ok "))]
        tests = [*tests, ("", "failed", "\n".join(printed)[-1500:])]
    for title, outcome, message in tests:
        yield TestCase(path, title, outcome, level_of(path), message)
