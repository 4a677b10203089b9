"""What Boss must know of a language to read its tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from ast_grep_py import SgNode

from boss.gates.inspection.conditions import Scope, Strength

CHECKS_BY_NAME = re.compile(
    r"(?i)assert|expect|verify|check|ensure|validate|should|must|fnmatch|raise_for_status|snapshot|wait_?for"
    r"|^benchmark$"
)
"""A function that is not defined in the tests, and whose name says that it raises."""


@dataclass(frozen=True)
class Declared:
    """A test, as its file declares it."""

    groups: tuple[str, ...]
    title: str
    node: SgNode
    """With its decorators or table of cases."""
    body: SgNode
    conditions: tuple[str, ...] = ()
    """What decides whether it runs."""
    inverted: bool = False
    """It is reported as passed when its body fails."""
    pattern: str = ""
    """What its title becomes in a report, if it has placeholders."""
    replaces_namesake: bool = False


class Dialect(Protocol):
    test_file: re.Pattern[str]
    """The files in which runners look for tests."""

    def tests(self, root: SgNode) -> Iterator[Declared]: ...

    def functions(self, root: SgNode) -> Iterator[tuple[str, SgNode]]:
        """Everything that a test could call, by name."""

    def strength(self, node: SgNode, scope: Scope) -> Strength | None:
        """None if the node is not an assertion."""
