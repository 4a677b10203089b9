"""The tests that a tree's files define, with the assertions that each one reaches."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
from ast_grep_py import SgNode

from boss.gates import paths
from boss.gates.inspection import go, javascript, python, rust, syntax
from boss.gates.inspection.assertions import Assertion, CallSite, read_body
from boss.gates.inspection.conditions import Scope, Strength
from boss.gates.inspection.dialect import CHECKS_BY_NAME, Declared, Dialect
from boss.gates.references import without_parameters
from boss.gates.results import TestCase

DIALECTS: dict[str | None, Dialect] = {"python": python, "javascript": javascript, "go": go, "rust": rust}

_REPEATS = re.compile(r"(?i)determin|idempot|stable|reflexiv|consisten|itself")
_LITERALS = re.compile(r"integer|float|number|string_(content|fragment)|\w+_literal")
_PLATFORM = re.compile(
    r"(?i)(?<![a-z])(win(32|dows)?|nt|darwin|mac_?os|osx|linux|posix|unix|\w*bsd|cygwin|pypy|cpython|wasm|arm64|x86_64)"
    r"(?![a-z])|version_info|process\.versions?|gete?uid|(?-i:is(Win|Mac|Linux))"
)
_REGARDLESS = re.compile(
    r"(\bor|\|\|) *([Tt]rue|1)\b|\b(True or|true \|\|)|skip[iI]f\(sys\.version_info *>=? *\([0-3],? *0?\)"
    r"|(?i:skipif)\([Tt]rue|^(@[\w.]*|it\.|test\.|describe\.)skip$"
)
_BROWSER = re.compile(r"\b(browser|driver|cy)\.|\bpage\b\s*[,})]|\.(goto|locator|get_?[bB]y\w+)\(")
_MAX_PER_HELPER = 50


@dataclass(frozen=True, eq=False)
class Definition:
    file: str
    declared: Declared
    inventory: "Inventory"

    @property
    def name(self) -> str:
        separator = " > " if self.file.endswith(paths.JAVASCRIPT) else "::"
        return separator.join((*self.declared.groups, self.declared.title))

    @property
    def line(self) -> int:
        return syntax.first_line(self.declared.node)

    @cached_property
    def _body(self) -> tuple[list[Assertion], list[CallSite]]:
        scope = Scope(self.declared.body, may_repeat=bool(_REPEATS.search(self.declared.title)))
        return read_body(DIALECTS[syntax.language_of(self.file)], self.file, self.declared.body, scope)

    @cached_property
    def assertions(self) -> list[Assertion]:
        """Its own, and those of the helpers that it calls."""
        own, calls = self._body
        nested = dict(DIALECTS[syntax.language_of(self.file)].functions(self.declared.body))
        return self.inventory.reached(self.file, own, [call for call in calls if call.name not in nested])

    @cached_property
    def demands(self) -> Counter[tuple[str, Strength]]:
        """The assertions that can fail, wherever they stand."""
        return Counter((found.text, found.strength) for found in self.assertions if found.strength)

    @cached_property
    def subtests(self) -> list["Definition"]:
        path = (*self.declared.groups, self.declared.title)
        return [test for test in self.inventory.by_file[self.file] if test.declared.groups == path]

    @property
    def only_groups(self) -> bool:
        """Whether all that it demands is in its subtests, which are tests by themselves."""
        return bool(self.subtests) and self.demands <= sum(
            (test.demands for test in self.subtests), Counter()
        )

    @cached_property
    def is_in_browser(self) -> bool:
        return bool(_BROWSER.search(self.declared.node.text()))

    @property
    def is_single(self) -> bool:
        """A JavaScript test with no table or loop. It is reported again for each file that imports it."""
        node = self.declared.node
        is_at_top = [outer.kind() for outer in node.ancestors()] == ["expression_statement", "program"]
        return is_at_top and syntax.field_text(node, "function") in ("test", "it")

    @cached_property
    def calls(self) -> set[str]:
        return {
            call.name
            for call in self._body[1]
            if call.place not in self._body[0] or not _is_matcher(call.name)
        }

    @cached_property
    def results_used(self) -> set[str]:
        """Those of its calls that are more than a statement of their own."""
        return {
            call.name
            for call in self._body[1]
            if next(up.kind() for up in call.place.node.ancestors() if "await" not in up.kind())
            not in ("expression_statement", "block")
        }

    @cached_property
    def _used(self) -> dict[str, SgNode]:
        """The constants and fixtures of its file that it names."""
        names = {node.text() for node in syntax.find(self.declared.node, "identifier")}
        return {name: node for name, node in self.inventory.settings(self.file).items() if name in names}

    @cached_property
    def literals(self) -> set[str]:
        return _literals(self.declared.node) - {self.declared.title}

    @property
    def all_literals(self) -> set[str]:
        """Also those that it gets by name."""
        return self.literals.union(*map(_literals, self._used.values()))

    @cached_property
    def _tables(self) -> list[SgNode]:
        """The literal lists that its loops go through, or that give its cases."""
        nodes = syntax.walk(self.declared.node)
        values = [
            node.field("right") for node in nodes if node.kind() in ("for_statement", "for_in_statement")
        ]
        for call in (node for node in nodes if node.kind() in ("call", "call_expression")):
            if syntax.field_text(call, "function").endswith((".parametrize", ".each")):
                values += [n for n in syntax.parts(call.field("arguments")) if "keyword" not in n.kind()][-1:]
        tables = (self._used.get(value.text(), value) for value in values if value)
        return [table for table in tables if table.kind() in ("list", "tuple", "array", "expression_list")]

    @property
    def rows(self) -> int:
        return sum(len({syntax.squeezed(row) for row in syntax.parts(table)}) for table in self._tables)

    @property
    def compared(self) -> Counter[str]:
        """The names and values in its own assertions that can fail, once for each time that they run."""
        lines = {
            n for found in self.assertions if found.strength and found.file == self.file for n in found.lines
        }
        leaves = [n for n in syntax.walk(self.declared.body) if syntax.first_line(n) in lines] * max(
            self.rows, 1
        )
        leaves += [node for table in self._tables for node in syntax.walk(table)]
        words = (node.text() for node in leaves if not syntax.parts(node))
        return Counter(w for w in words if not _is_matcher(w) and w not in ("self", "t", '"', "'"))

    @cached_property
    def words(self) -> list[str]:
        """Its body, whatever the layout and the comments."""
        return [node.text() for node in syntax.walk(self.declared.body) if not syntax.parts(node)]

    @property
    def is_for_some_platforms(self) -> bool:
        if re.search(r"_(windows|darwin|linux|\w*bsd|arm64|amd64)_test\.go$", self.file):
            return True
        return any(map(_PLATFORM.search, self.declared.conditions)) and not self.is_switched_off

    @property
    def is_switched_off(self) -> bool:
        return any(map(_REGARDLESS.search, self.declared.conditions))

    def is_reported_as(self, name: str) -> bool:
        title = self.declared.pattern or re.escape(self.declared.title.strip())
        if self.file.endswith(paths.JAVASCRIPT):
            return bool(re.search(rf"(?s)(^|\s){title}\s*$", name))
        return self.declared.title == _function_name(name)


def _literals(tree: SgNode) -> set[str]:
    leaves = (node for node in syntax.walk(tree) if _LITERALS.fullmatch(node.kind()))
    return {node.text() for node in leaves if not syntax.parts(node)}


def _is_matcher(name: str) -> bool:
    return bool(re.match(r"assert|expect|to[A-Z]|raises|(deep|strict)?\w*[eE]qual|Error|Fatal", name))


def _function_name(name: str) -> str:
    return without_parameters(name).partition("/")[0].rpartition("::")[2]


def holds_test_code(path: str) -> bool:
    return syntax.language_of(path) is not None and (paths.is_test_file(path) or path.endswith(".rs"))


class Inventory:
    def __init__(self, texts: Mapping[str, str], reported: Sequence[TestCase]) -> None:
        """`texts` are the files with test code. One whose tests ran holds tests, whatever its name."""
        self._texts = texts
        self._roots: dict[str, SgNode] = {}
        self._settings: dict[str, dict[str, SgNode]] = {}
        self._helpers: dict[str, dict[str, SgNode]] = {}
        self._reached: dict[tuple[str, str], list[Assertion]] = {}
        self._cases: dict[str, list[TestCase]] = defaultdict(list)
        for case in reported:
            self._cases[case.file if case.file in texts else ""].append(case)
        self.by_file = {
            path: [Definition(path, test, self) for test in self._dialect(path).tests(self._root(path))]
            for path in texts
            if path in self._cases
            or (self._dialect(path).test_file.search(path) and not paths.is_sample(path))
        }
        self.tests = [test for tests in self.by_file.values() for test in tests]
        self._namesakes: dict[str, list[TestCase]] = defaultdict(list)
        for case in reported:
            self._namesakes[_function_name(case.name)].append(case)

    def placed(self, cases: Sequence[TestCase]) -> list[TestCase]:
        """With the line of its definition, for each case that its runner gave none."""
        lines = {
            case.id: test.line
            for test in self.tests
            for case in self.cases_of(test)
            if case.file == test.file
        }
        return [
            case if case.line else msgspec.structs.replace(case, line=lines.get(case.id)) for case in cases
        ]

    def cases_of(self, test: Definition) -> list[TestCase]:
        """What the run reported for it: several cases if it has parameters, none if it did not run."""
        if test.file.endswith(paths.JAVASCRIPT):
            found = [c for c in self._cases[test.file] or self._cases[""] if test.is_reported_as(c.name)]
            return [case for case in found if case.name == test.name] or found
        namesakes = self._namesakes[test.declared.title]
        found = [case for case in namesakes if case.file == test.file or case.file not in self._texts]
        if not test.declared.groups:
            return [
                case
                for case in found
                if not (test.file.endswith(".py") and "::" in without_parameters(case.name))
            ] or found
        # A class's tests may run only in its subclasses.
        own = [case for case in found if f"::{test.name}" in f"::{case.name}"]
        group = test.declared.groups[-1]
        is_inherited = (
            any(re.search(rf"class \w+\([^)]*\b{group}\b", text) for text in self._texts.values())
            if not own
            else False
        )
        return own or (namesakes if is_inherited else [case for case in found if "::" not in case.name])

    def reached(self, file: str, own: list[Assertion], calls: list[CallSite]) -> list[Assertion]:
        found = list(own)
        for call in calls:
            home = self._home_of(call.name, file)
            if home is None:
                if call.is_statement and CHECKS_BY_NAME.search(call.name) and call.name != "expect":
                    found.append(replace(call.place, strength=min(call.place.strength, Strength.LOOSE)))
            else:
                inner = self._helper_assertions(home, call.name)
                found += [
                    replace(a, strength=min(a.strength, call.place.strength)) for a in inner[:_MAX_PER_HELPER]
                ]
        return found

    def settings(self, file: str) -> dict[str, SgNode]:
        """The values that a file names at its top level, and its fixtures."""
        if file not in self._settings:
            found = self._settings[file] = {}
            for statement in syntax.parts(self._root(file)):
                for node in (statement, *syntax.parts(statement)):
                    name = node.field("left") or node.field("name")
                    value = node.field("right") or node.field("value")
                    if name and value:
                        found |= dict.fromkeys(re.findall(r"\w+", name.text()), value)
                    elif name and re.match(r"@[\w.]*fixture", statement.text()):
                        found[name.text()] = node
        return self._settings[file]

    def _home_of(self, name: str, caller: str) -> str | None:
        """The file of test code that defines a function: the caller's own, else one that holds no tests."""
        if name in self.functions(caller):
            return caller
        homes = [
            path for path in self._all_functions.get(name, []) if self._dialect(path) is self._dialect(caller)
        ]
        stems = {path: path.rpartition("/")[2].partition(".")[0] for path in homes}
        near = [
            p for p in homes if stems[p] in self._texts[caller] or stems[p] == "conftest" or p.endswith(".go")
        ]
        return next(iter(near or [path for path in homes if not self.by_file.get(path)]), None)

    @cached_property
    def _all_functions(self) -> dict[str, list[str]]:
        homes = defaultdict(list)
        for path in filter(paths.is_test_file, self._texts):
            for name in self.functions(path):
                homes[name].append(path)
        return homes

    def functions(self, path: str) -> dict[str, SgNode]:
        if path not in self._helpers:
            self._helpers[path] = dict(self._dialect(path).functions(self._root(path)))
        return self._helpers[path]

    def _helper_assertions(self, path: str, name: str) -> list[Assertion]:
        if (path, name) not in self._reached:
            self._reached[path, name] = []  # what a helper that calls itself finds
            function = self.functions(path)[name]
            body = function.field("body") or function
            found = self.reached(path, *read_body(self._dialect(path), path, body, Scope(body)))
            self._reached[path, name] = sorted(found, key=lambda assertion: -assertion.strength)
        return self._reached[path, name]

    def _dialect(self, path: str) -> Dialect:
        return DIALECTS[syntax.language_of(path)]

    def _root(self, path: str) -> SgNode:
        if path not in self._roots:
            self._roots[path] = syntax.parse(path, self._texts[path])
        return self._roots[path]
