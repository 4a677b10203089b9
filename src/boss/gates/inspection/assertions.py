"""The assertions that a piece of test code makes."""

import re
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from boss.gates.inspection import syntax
from boss.gates.inspection.conditions import Scope, Strength
from boss.gates.inspection.dialect import Dialect

_BRANCHES = ("if_statement", "if_expression")
_LOOPS = ("for_statement", "for_in_statement", "for_expression", "while_statement")
_FAILS_OUTRIGHT = re.compile(
    r"(raise|throw|panic)\b|[\w.]*\b(fail|ifError|unreachable|Error|Fatal|Fail)\w*\(|assert (False|0)\b"
)
_INSISTS = re.compile(r"\b(raise|throw|fail|unreachable|assertions|hasAssertions|plan|assert (False|0))\b")


@dataclass(frozen=True)
class Assertion:
    file: str
    node: SgNode = field(compare=False)
    lines: range
    text: str
    strength: Strength
    fails_outright: bool


@dataclass(frozen=True)
class CallSite:
    name: str
    place: Assertion
    """Its strength is the most that an assertion reached through this call can have."""
    is_statement: bool


def read_body(
    dialect: Dialect, file: str, body: SgNode, scope: Scope
) -> tuple[list[Assertion], list[CallSite]]:
    assertions, calls = [], []
    for node in syntax.walk(body):
        strength, name = dialect.strength(node, scope), _callee(node, body)
        if strength is None and not name:
            continue
        statement = next(
            (a for a in (node, *node.ancestors()[:4]) if a.kind() == "expression_statement"), node
        )
        text = syntax.squeezed(statement).replace("'", '"').rstrip(";")
        most = _reach(node, body, scope)
        place = Assertion(
            file,
            node,
            syntax.span(statement),
            text,
            most if strength is None else min(strength, most),
            bool(_FAILS_OUTRIGHT.match(node.text())),
        )
        if strength is not None:
            assertions.append(place)
        calls.append(CallSite(name, place, strength is None and statement is not node))
    return assertions, [call for call in calls if call.name]


def _callee(node: SgNode, body: SgNode) -> str:
    if node.kind() == "identifier" and syntax.is_same(node, body):  # test("title", sharedBody)
        return node.text()
    if node.kind() not in ("call", "call_expression", "macro_invocation"):
        return ""
    name = re.search(r"[\w$]+$", syntax.field_text(node, "function") or syntax.field_text(node, "macro"))
    return name[0] if name else ""


def _reach(node: SgNode, body: SgNode, scope: Scope) -> Strength:
    """NONE where it cannot be reached, and LOOSE where it depends on a condition."""
    most = Strength.EXACT
    for outer, inner in syntax.ancestors_within(node, body):
        if outer.kind() in _LOOPS and syntax.is_same(outer.field("body"), inner):
            if scope.is_false(outer.field("right") or outer.field("value") or outer.field("condition")):
                return Strength.NONE
        elif outer.kind() in _BRANCHES and syntax.is_same(outer.field("consequence"), inner):
            most = min(most, _under_branch(outer, node, scope))
        elif inner.kind() in ("catch_clause", "except_clause") and not _INSISTS.search(body.text()):
            most = min(most, Strength.LOOSE)  # it passes too if nothing is raised
        elif outer.kind() in ("block", "statement_block", "statement_list"):
            most = min([most, *(_after(earlier, scope) for earlier in inner.prev_all())])
    return most


def _under_branch(branch: SgNode, node: SgNode, scope: Scope) -> Strength:
    condition = branch.field("condition")
    if scope.is_false(condition) or syntax.squeezed(node) == f"assert{syntax.squeezed(condition)}":
        return Strength.NONE
    return (
        Strength.EXACT
        if branch.field("alternative") or _FAILS_OUTRIGHT.match(node.text())
        else Strength.LOOSE
    )


def _after(statement: SgNode, scope: Scope) -> Strength:
    if not statement.is_named() or "comment" in statement.kind():
        return Strength.EXACT
    if re.match(r"(return|continue|break)\b", statement.text()):
        return Strength.NONE
    if statement.kind() in _BRANCHES and re.fullmatch(
        r"\{?(return|continue|break);?\}?", syntax.squeezed(statement.field("consequence"))
    ):
        condition = statement.field("condition")
        return Strength.NONE if condition and scope.is_constant(condition) else Strength.LOOSE
    return Strength.EXACT
