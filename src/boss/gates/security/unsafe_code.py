"""`unsafe-code`: eval and raw HTML, found in the syntax tree so that comments and strings do not count."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ast_grep_py import SgNode

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.inspection import syntax
from boss.gates.results import Check, Problem, count, verdict

_HINT = re.compile(r"\beval\b|[iI]nnerHTML")
_PAGES = (".html", ".htm", ".vue", ".svelte")
_SCRIPT = re.compile(r"<!--.*?-->|<script\b[^>]*>(.*?)</script", re.DOTALL | re.IGNORECASE)
_EVAL = "eval runs text as code. Parse the text instead."
_EVALS = {
    "python": ("eval($$$)", "builtins.eval($$$)"),
    "javascript": (
        "eval($$$)",
        "window.eval($$$)",
        "globalThis.eval($$$)",
        "self.eval($$$)",
        "($_, eval)($$$)",
    ),
}
_HTML_WRITES = tuple(
    f"{target} {operator} $VALUE"
    for target in ("$E.innerHTML", '$E["innerHTML"]', "$E['innerHTML']")
    for operator in ("=", "+=", "||=", "??=")
)


def scan(
    root: Path, files: Sequence[str], lines: dict[str, set[int]] | None = None, *, html: bool = True
) -> Check:
    """`lines` limits the search to those lines of each file. Tests and vendored code are left out.

    Without `html`, raw HTML is let through: it is often escaped, and gate2 sees where it is not.
    """
    code = [
        path
        for path in files
        if (path.endswith(_PAGES) or syntax.language_of(path) in _EVALS)
        and not (paths.is_test_file(path) or re.search(r"(^|/)(vendor|third_party)/|\.min\.js$", path))
    ]
    problems = [
        Problem(reason, path, line)
        for path in code
        if _HINT.search(text := read_code(root / path))
        for line, reason in sorted(_in_file(path, text))
        if (lines is None or line in lines.get(path, ())) and (html or reason == _EVAL)
    ]
    sought = "eval or raw HTML" if html else "eval"
    return verdict(
        "unsafe-code",
        problems,
        passed=f"No {sought} in {count(len(code), 'file')}.",
        failed=f"{count(len(problems), 'use')} of {sought}.",
    )


def _in_file(path: str, text: str) -> Iterator[tuple[int, str]]:
    if not path.endswith(_PAGES):
        yield from _in_code(path, text)
        return
    for script in _SCRIPT.finditer(text):
        if script[1]:
            yield from _in_code("script.ts", "\n" * text.count("\n", 0, script.start(1)) + script[1])


def _in_code(path: str, text: str) -> Iterator[tuple[int, str]]:
    tree, language = syntax.parse(path, text), syntax.language_of(path) or ""
    for node in _matches(tree, _EVALS[language]):
        yield syntax.first_line(node), _EVAL
    if language != "javascript":
        return
    for node in _matches(tree, _HTML_WRITES):
        if not _is_constant(node.get_match("VALUE")):
            yield syntax.first_line(node), "innerHTML turns text into markup. Use textContent or DOM nodes."
    for node in tree.find_all(kind="property_identifier", regex="^dangerouslySetInnerHTML$"):
        yield (
            syntax.first_line(node),
            "dangerouslySetInnerHTML turns text into markup. Render it as children.",
        )


def _matches(tree: SgNode, patterns: Sequence[str]) -> list[SgNode]:
    return [node for pattern in patterns for node in tree.find_all(pattern=pattern)]


def _is_constant(node: SgNode | None) -> bool:
    if node is None or node.kind() not in ("string", "template_string"):
        return False
    return not syntax.find(node, "template_substitution")
