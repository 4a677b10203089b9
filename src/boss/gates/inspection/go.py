"""Tests for `go test`."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from boss.gates.inspection.conditions import Scope, Strength
from boss.gates.inspection.dialect import Declared
from boss.gates.inspection.syntax import field_text, find, parts

test_file = re.compile(r"_test\.go$")


def tests(root: SgNode) -> Iterator[Declared]:
    tags = [node.text() for node in root.children() if node.text().startswith("//go:build")]
    for node in find(root, "function_declaration"):
        title, body = field_text(node, "name"), node.field("body")
        if body and re.match(r"Test(?![a-z]|Main$)", title):
            skips = [n for n in find(body, "if_statement") if ".Skip" in field_text(n, "consequence")]
            yield Declared((), title, node, body, (*tags, *(field_text(n, "condition") for n in skips)))


def functions(root: SgNode) -> Iterator[tuple[str, SgNode]]:
    for node in find(root, "function_declaration", "method_declaration"):
        yield field_text(node, "name"), node


def strength(node: SgNode, scope: Scope) -> Strength | None:
    if node.kind() != "call_expression":
        return None
    owner, _, name = field_text(node, "function").rpartition(".")
    arguments = parts(node.field("arguments"))
    if owner in ("assert", "require"):
        if name.startswith("Equal") and len(arguments) > 2:
            return scope.equality(arguments[1], arguments[2])
        return scope.truth(arguments[1]) if name == "True" and len(arguments) > 1 else Strength.LOOSE
    if re.fullmatch(r"t\w?|\w+\.t", owner) and re.fullmatch(r"(Error|Fatal)f?|Fail(Now)?", name):
        branch = next((a for a in node.ancestors()[:4] if a.kind() == "if_statement"), None)
        return scope.failure(branch.field("condition") if branch else None)
    is_delegated = owner not in ("", "t") and any(argument.text() == "t" for argument in arguments)
    return Strength.LOOSE if is_delegated else None
