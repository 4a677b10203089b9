"""Which lines of a source file count for coverage, whatever the report leaves out."""

import itertools
import re

from ast_grep_py import SgNode

from boss.gates.inspection import syntax

_NOT_CODE = re.compile(r"\s*([\[\](){};,]*|(//|#|/\*|\*[\s/]|\*$|--).*|end|\}? ?else ?\{?)\s*")
_HINT = re.compile(
    r"(?:c8|v8|istanbul|node:coverage)\s+(?:ignore\s+)?(file|start|stop|disable|enable|next|if|else)\b\s*(\d*)"
)
_OTHER_PLATFORM = re.compile(r"_(windows|darwin|linux|\w*bsd|plan9|solaris|wasm|arm64|amd64)\.go$")
_PLATFORM_TAG = re.compile(r"(?m)^//go:build [!( ]*(windows|darwin|linux|unix|\w*bsd|plan9|js|wasm|go1\.)")
_ON_WINDOWS = re.compile(
    r"""\(?((sys|process)\.platform|os\.name|platform\.system\(\)|runtime\.GOOS)"""
    r"""( ===? |\.startswith\()['"](win(32)?|nt|[Ww]indows)['"]\)?"""
)
_STATEMENTS = {
    "python": (
        "expression_statement",
        "return_statement",
        "if_statement",
        "for_statement",
        "raise_statement",
    ),
    "javascript": (
        *("expression_statement", "return_statement", "if_statement", "for_statement", "for_in_statement"),
        *("while_statement", "throw_statement", "lexical_declaration", "variable_declaration"),
    ),
    "go": (
        *("expression_statement", "return_statement", "if_statement", "for_statement"),
        *("assignment_statement", "short_var_declaration"),
    ),
    "rust": ("expression_statement", "let_declaration"),
}


def countable(path: str, text: str, reported: dict[int, bool] | None) -> dict[int, bool]:
    """The executable lines, and whether each ran. Lines that were hidden from the report did not."""
    lines = _executable(path, text, reported)
    if not _ON_WINDOWS.search(text) or not syntax.language_of(path):
        return lines
    branches = syntax.find(syntax.parse(path, text), "if_statement")
    foreign = {
        number
        for branch in branches
        if _ON_WINDOWS.fullmatch(syntax.field_text(branch, "condition"))
        for number in syntax.span(branch.field("consequence") or branch)
    }
    return {number: ran for number, ran in lines.items() if ran or number not in foreign}


def _executable(path: str, text: str, reported: dict[int, bool] | None) -> dict[int, bool]:
    language = syntax.language_of(path)
    if language == "python" and reported is not None:
        idle = (
            _only_for_types(syntax.parse(path, text)) if re.search(r"TYPE_CHECKING|\.\.\.", text) else set()
        )
        return {number: ran for number, ran in reported.items() if ran or number not in idle}
    code = {number for number, row in enumerate(text.split("\n"), 1) if not _NOT_CODE.fullmatch(row)}
    lines = {number: ran for number, ran in (reported or {}).items() if number in code}
    if language is None:
        return lines if reported is not None else dict.fromkeys(code, False)
    root = syntax.parse(path, text)
    statements = {syntax.first_line(node) for node in syntax.find(root, *_STATEMENTS[language])}
    if language == "rust":
        statements |= {
            syntax.first_line(p) for block in syntax.find(root, "block") for p in syntax.parts(block)
        }
    if not reported and not (
        language == "go" and (_OTHER_PLATFORM.search(path) or _PLATFORM_TAG.search(text))
    ):
        lines = dict.fromkeys(statements, False)
    if language == "javascript":
        lines |= dict.fromkeys(_hidden(root) & (statements | lines.keys()), False)
    if language == "rust":
        inline = {number for module in rust_test_items(root) for number in syntax.span(module)}
        return {number: ran for number, ran in lines.items() if number not in inline}
    return lines


def _only_for_types(root: SgNode) -> set[int]:
    """Python that no test could run: imports and aliases under `if TYPE_CHECKING`, and `...` as a body."""
    blocks = [
        node.field("consequence")
        for node in syntax.find(root, "if_statement")
        if syntax.field_text(node, "condition").rpartition(".")[2] == "TYPE_CHECKING"
    ]
    statements = [node for block in blocks for node in syntax.parts(block)]
    nodes = [node for node in statements if "import" in node.kind() or re.match(r"\w+ *[:=]", node.text())]
    nodes += [node for node in syntax.find(root, "block") if node.text() == "..."]
    return set(map(syntax.first_line, nodes))


def _hidden(root: SgNode) -> set[int]:
    """Lines under an ignore comment, which runners drop or even report as covered."""
    hidden: set[int] = set()
    end = syntax.span(root).stop
    hints = [(node, hint) for node in syntax.find(root, "comment") if (hint := _HINT.search(node.text()))]
    for node, hint in hints:
        line = syntax.first_line(node)
        if hint[1] == "file":
            hidden.update(range(end))
        elif hint[1] in ("start", "disable"):
            stops = (syntax.first_line(n) for n, h in hints if h[1] in ("stop", "enable"))
            hidden.update(range(line, next((stop for stop in stops if stop > line), end)))
        elif hint[2]:
            hidden.update(range(line, min(end, line + 1 + int(hint[2]))))
        elif hint[1] == "next" and (following := node.next()):
            hidden.update(syntax.span(following))
        elif hint[1] in ("if", "else") and (following := node.next()):
            branch = following.field("consequence" if hint[1] == "if" else "alternative")
            hidden.update(syntax.span(branch)[1:] if branch else ())
    return hidden


def split_rust(text: str) -> tuple[str, str]:
    """A file's code, and the tests that it holds inline."""
    inline = {
        n
        for item in rust_test_items(syntax.parse("file.rs", text))
        for part in (item.prev() or item, item)
        for n in syntax.span(part)
    }
    rows = list(enumerate(text.splitlines(keepends=True), 1))
    return "".join(row for n, row in rows if n not in inline), "".join(row for n, row in rows if n in inline)


def rust_test_items(root: SgNode) -> list[SgNode]:
    """The top-level items that are compiled only for tests, each after its attribute."""
    items = syntax.parts(root)
    return [
        item
        for attribute, item in itertools.pairwise(items)
        if attribute.text().replace(" ", "") in ("#[cfg(test)]", "#[test]")
    ]
