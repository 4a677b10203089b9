"""Tests for `cargo test`."""

import itertools
import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from boss.gates.inspection import syntax
from boss.gates.inspection.conditions import Scope, Strength
from boss.gates.inspection.dialect import Declared
from boss.gates.inspection.syntax import field_text, find, parts

test_file = re.compile(r"\.rs$")


def tests(root: SgNode) -> Iterator[Declared]:
    file_marks = [node.text() for node in parts(root) if node.kind() == "inner_attribute_item"]
    for node in find(root, "function_item"):
        marks, body = _attributes(node), node.field("body")
        if body and any(re.match(r"#\[(\w+::)?test[\](]", mark) for mark in marks):
            modules = [a for a in reversed(node.ancestors()) if a.kind() == "mod_item"]
            conditions = (*file_marks, *marks, *(mark for module in modules for mark in _attributes(module)))
            groups = tuple(field_text(module, "name") for module in modules)
            yield Declared(
                groups, field_text(node, "name"), node, body, tuple(c for c in conditions if "cfg" in c)
            )


def _attributes(item: SgNode) -> list[str]:
    before = itertools.takewhile(
        lambda n: n.kind() == "attribute_item" or "comment" in n.kind(), item.prev_all()
    )
    return [node.text() for node in before if node.kind() == "attribute_item"]


def functions(root: SgNode) -> Iterator[tuple[str, SgNode]]:
    for node in find(root, "function_item", "macro_definition"):
        yield field_text(node, "name"), node


def strength(node: SgNode, scope: Scope) -> Strength | None:
    if node.kind() == "block" and _should_panic(node.parent()):
        return Strength.LOOSE
    if node.kind() == "try_expression" or (
        node.kind() == "field_identifier" and node.text().startswith("unwrap")
    ):
        return None if node.text().startswith("unwrap_or") else Strength.LOOSE
    name = field_text(node, "macro").rpartition("::")[2] if node.kind() == "macro_invocation" else ""
    if not re.search(r"assert|^panic$|^unreachable$", name):
        return None
    if any(_silences(outer, inner) for inner, outer in itertools.pairwise([node, *node.ancestors()])):
        return Strength.NONE
    # A macro's arguments are only tokens, so they are parsed again as those of a call.
    call = syntax.parse("call.rs", f"fn f() {{ f({parts(node)[-1].text()[1:-1]}); }}").find(kind="arguments")
    arguments = parts(call)
    if name.endswith("assert_eq") and len(arguments) > 1:
        return scope.equality(arguments[0], arguments[1])
    return scope.truth(arguments[0]) if name.endswith("assert") and arguments else Strength.LOOSE


def _should_panic(function: SgNode | None) -> bool:
    return function is not None and any("should_panic" in mark for mark in _attributes(function))


def _silences(outer: SgNode, inner: SgNode) -> bool:
    is_ignored = outer.kind() == "let_declaration" and re.match(r"let _\w* =[^(]*catch_unwind", outer.text())
    return bool(is_ignored) or (
        outer.kind() == "block" and "assert" in inner.text() and _should_panic(outer.parent())
    )
