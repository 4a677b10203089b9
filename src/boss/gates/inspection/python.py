"""Tests for pytest and unittest."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from boss.gates.inspection.conditions import Scope, Strength
from boss.gates.inspection.dialect import Declared
from boss.gates.inspection.syntax import field_text, find, parts

test_file = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")

_EQUALITY = re.compile(r"assert(\w*Equals?|Is|_\w*equal)")
_EXACT = re.compile(
    r"assertIsNone|assert_(called|awaited)\w*_with|assert_not_called|to_have_(text|count|value|url)"
)
_RAISES = re.compile(r"raises|warns|deprecated_call|RaisesGroup|assert(Raises|Warns|Logs)\w*")
_CATCHES_FAILURES = re.compile(r"\b(AssertionError|Exception|BaseException)\b|^except\s*:")
_SKIP_CALL = re.compile(r"\b(skip|skipTest|xfail|SkipTest)\(")
_REASON = re.compile(
    r"""(?s)(reason\s*=\s*)\(?\s*f?(".*?"|'.*?')|(?<=\bskip)\(.*|(?<=,)\s*f?("[^"]*"|'[^']*')\s*,?\s*\)$"""
)


def tests(root: SgNode) -> Iterator[Declared]:
    settings = {field_text(node, "left"): field_text(node, "right") for node in _module_assignments(root)}
    module_marks = [settings.get("pytestmark", ""), *_skip_conditions(root, shallow=True)]
    for node in find(root, "function_definition"):
        title, body, outer = field_text(node, "name"), node.field("body"), node.ancestors()
        classes = [a for a in reversed(outer) if a.kind() == "class_definition"]
        if (
            not title.startswith("test")
            or body is None
            or any(a.kind() == "function_definition" for a in outer)
        ):
            continue
        marks = [mark for owner in (*classes, node) for mark in _decorators(owner)]
        if any("fixture" in mark.partition("(")[0] for mark in marks) or not all(map(_holds_tests, classes)):
            continue
        branches = [field_text(a, "condition") for a in outer if a.kind() == "if_statement"]
        marks = [mark for mark in marks if "parametrize" not in mark or "skipif" in mark]
        conditions = [
            _expanded(text, settings) for text in (*marks, *module_marks, *branches, *_skip_conditions(body))
        ]
        whole = outer[0] if outer[0].kind() == "decorated_definition" else node
        groups = tuple(field_text(owner, "name") for owner in classes)
        yield Declared(groups, title, whole, body, tuple(conditions), replaces_namesake=not branches)


def _holds_tests(definition: SgNode) -> bool:
    return field_text(definition, "name").startswith("Test") or "Test" in field_text(
        definition, "superclasses"
    )


def _decorators(definition: SgNode) -> list[str]:
    return [sibling.text() for sibling in definition.prev_all() if sibling.kind() == "decorator"]


def _module_assignments(root: SgNode) -> list[SgNode]:
    return [
        node
        for statement in parts(root)
        for node in (statement, *parts(statement))
        if node.kind() == "assignment"
    ]


def _skip_conditions(block: SgNode, *, shallow: bool = False) -> list[str]:
    branches = (
        [n for n in parts(block) if n.kind() == "if_statement"] if shallow else find(block, "if_statement")
    )
    handlers = [] if shallow else find(block, "except_clause")
    return [
        *(field_text(n, "condition") for n in branches if _SKIP_CALL.search(field_text(n, "consequence"))),
        *(n.text().partition(":")[0] for n in handlers if _SKIP_CALL.search(n.text())),
    ]


def _expanded(condition: str, settings: dict[str, str]) -> str:
    """With the module's own names replaced by their values, and without the reason, which proves nothing."""
    return _REASON.sub("", re.sub(r"(?<![.\w])\w+", lambda name: settings.get(name[0], name[0]), condition))


def functions(root: SgNode) -> Iterator[tuple[str, SgNode]]:
    for node in find(root, "function_definition"):
        yield field_text(node, "name"), node


def strength(node: SgNode, scope: Scope) -> Strength | None:
    if node.kind() == "assert_statement":
        return scope.truth(parts(node)[0])
    if node.kind() == "raise_statement":
        return Strength.LOOSE if "AssertionError" in node.text() or _is_a_verdict(node) else None
    if node.kind() != "call":
        return None
    callee, arguments = field_text(node, "function"), parts(node.field("arguments"))
    name = scope.values.get(callee, callee).rpartition(".")[2]
    if _RAISES.fullmatch(name):
        if _guards_nothing(node) or (arguments and _raises_it_itself(node, arguments[0].text())):
            return Strength.NONE
        return (
            Strength.LOOSE
            if not arguments or _CATCHES_FAILURES.search(arguments[0].text())
            else Strength.EXACT
        )
    if _EQUALITY.fullmatch(name) and "Not" not in name and len(arguments) > 1:
        return scope.equality(arguments[0], arguments[1])
    if name in ("assertTrue", "assert_") and arguments:
        return scope.truth(arguments[0])
    if re.match(r"assert[A-Z]", name) and arguments and all(map(scope.is_constant, arguments)):
        return Strength.NONE
    if _EXACT.fullmatch(name):
        return Strength.EXACT
    is_checked = any(argument.text().replace(" ", "") == "check=True" for argument in arguments)
    return (
        Strength.LOOSE
        if is_checked or re.fullmatch(r"assert[A-Z]\w*|fail|(not_)?to_(be|have|contain)_\w+", name)
        else None
    )


def _is_a_verdict(statement: SgNode) -> bool:
    """Raised under a condition by the test itself, and not by a fake that it defines."""
    kinds = [outer.kind() for outer in statement.ancestors()]
    is_own = kinds.count("function_definition") == 1 and not {"try_statement", "with_statement"} & set(kinds)
    return kinds[1:2] == ["if_statement"] and is_own and "Skip" not in statement.text()


def _guards_nothing(call: SgNode) -> bool:
    """As where `pytest.raises(E)` stands alone, with no `with` and no function to call."""
    given = [node for node in parts(call.field("arguments")) if node.kind() != "keyword_argument"]
    return (
        call.ancestors()[0].kind() == "expression_statement"
        and field_text(call, "function") in ("pytest.raises", "pytest.warns", "self.assertRaises")
        and len(given) == 1
        and given[0].kind() != "list_splat"
    )


def _raises_it_itself(call: SgNode, error: str) -> bool:
    """As where `with raises(E):` calls the code and then ends in `raise E`."""
    block = next((outer for outer in call.ancestors()[:4] if outer.kind() == "with_statement"), None)
    if block is None or [item.text() for item in parts(parts(block)[0])] != [call.text()]:
        return False
    body = parts(block.field("body"))
    return len(body) > 1 and bool(re.match(rf"raise {re.escape(error)}\b", body[-1].text()))
