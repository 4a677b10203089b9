"""Putting probes into a file's text. They call the code in runtime/."""

import json
import re
from pathlib import Path

from ast_grep_py import SgNode

from boss.gates.inspection import syntax
from boss.gates.mutation.functions import KINDS, LATE_IMPORT, Function, id_of

# A function may be sent to a browser, so each probe in JavaScript does without the runtime.
_JS = "globalThis.__boss?"
_SAME = "((value) => value)"
_PREAMBLE = re.compile(r"""#!|from +__future__|(?s:[rRuU]?(['"]).*\1;?$)""")
_BLOCKS = ("block", "statement_block", "module", "program", "switch_case", "switch_default")


class Probed:
    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self.is_python = file.endswith(".py")
        self._wraps: list[tuple[int, int, str, str]] = []

    def loading(self, runtime: Path) -> str:
        """The file with its probes."""
        folder = json.dumps(str(runtime), ensure_ascii=False)
        if self.is_python:
            start = f"import sys as _boss; _boss.path.append({folder}); import boss_watch as _boss"
            modules = re.findall(r"(?m)^import (?:\S+ as )?(\w+)", self.text)
            calls = sorted(
                {call for call in re.findall(r"(?<![\w.])(\w+)\.(\w+)\(", self.text) if call[0] in modules}
            )
            late = sorted(set(LATE_IMPORT.findall(self.text)))
            start += f"; __import__('atexit').register(_boss.look_for, globals(), {calls}, {late})"
        else:
            load = "globalThis.process?.getBuiltinModule"
            source = f'{load}("fs").readFileSync({folder} + "/watch.js", "utf8")'
            start = (
                f'if (!globalThis.__boss && {load}) Function("folder", "load", {source})({folder}, {load})'
            )
        return self._starting_with(f"{start}; {self._log('loaded', self.file)}")

    def refusing(self) -> str:
        """The file's text is all there, and none of it can run."""
        return self._starting_with("raise ImportError" if self.is_python else "if (Date) throw new Error()")

    def function(self, function: Function) -> None:
        name, body = json.dumps(function.id), function.body
        if self.is_python:
            is_broken = f"_boss.is_broken({name})"
            value = f"_boss.value({name})"
            gave = (f"_boss.gave({name}, (", "))")
            if body.kind() != "block":
                self._wrap(body, f"({value} if {is_broken} else {gave[0]}", f"{gave[1]})")
                return
            # A generator may not return a value.
            self._line_before(body, f"if {is_broken}: return {'' if function.own('yield') else value}")
        else:
            is_broken, value = f"{_JS}.isBroken({name})", function.sign_off or f"{_JS}.value({name})"
            gave = f"({_JS}.gave ?? {_SAME})((", f"), {name})"
            if body.kind() != "statement_block":
                self._wrap(body, f"({is_broken} ? {value} : {gave[0]}", f"{gave[1]})")
                return
            self._line_before(body, f"if ({is_broken}) return {value}")
        for handler in function.silent_write_handlers:
            self._line_before(syntax.parts(handler)[-1], self._log("swallowed", id_of(self.file, handler)))
        for statement in function.own("return_statement"):
            for result in syntax.parts(statement):
                self._wrap(result, *gave)

    def test(self, body: SgNode) -> None:
        name = json.dumps(id_of(self.file, body))
        if self.is_python:
            definition = body.ancestors()[0]
            self._wrap(definition, f"@_boss.test({name})\n{self._indent(definition)}", "")
        elif body.kind() in (*KINDS, "identifier"):
            self._wrap(body, f"({_JS}.test ?? {_SAME})(", f", {name})")

    def assertion(self, node: SgNode) -> None:
        """It `began`, and then it `held`. Where nothing can be put after it, to begin is to hold."""
        began, held = (self._log(kind, id_of(self.file, node)) for kind in ("began", "held"))
        place = condition_for_each(node) or statement_of(node)
        if place.kind() in ("expression_statement", "assert_statement"):
            opening, closing = ("", "") if self.is_python else ("{", "}")
            self._wrap(place, f"{opening}{began}; ", f"; {held}{closing}")
        elif place.ancestors()[0].kind() not in _BLOCKS:
            self._wrap(place, *((f"({held} and (", "))") if self.is_python else (f"({held}, ", ")")))
        else:
            is_compound = self.is_python and syntax.find(place, "block")
            self._wrap(
                place, f"{held}\n{self._indent(place)}" if is_compound else f";{held}; "[self.is_python :], ""
            )

    def _log(self, kind: str, name: str) -> str:
        return f'{"_boss" if self.is_python else _JS}.log("{kind}", {json.dumps(name, ensure_ascii=False)})'

    def _wrap(self, node: SgNode, before: str, after: str) -> None:
        self._wraps.append((node.range().start.index, node.range().end.index, before, after))

    def _indent(self, node: SgNode) -> str:
        """What stands before the node on its line."""
        start = node.range().start.index
        return self.text[self.text.rfind("\n", 0, start) + 1 : start]

    def _line_before(self, block: SgNode, code: str) -> None:
        """Before a block's first statement, and after its docstring or directives."""
        statements = syntax.parts(block)
        first = next((node for node in statements if not _PREAMBLE.match(node.text())), None)
        if not self.is_python:
            end = block.range().end.index - 1 if block.kind() != "program" else len(self.text)
            start, code = first.range().start.index if first else end, f";{code};" if first else f"\n;{code};"
        elif statements:
            indent = self._indent(first or statements[-1])
            if indent.strip():  # all on the line of its `def`
                indent = re.split(r"\S", self._indent(block.ancestors()[0]))[0] + " "
                self._wraps.append((block.range().start.index, len(self.text) + 2, f"\n{indent}", ""))
            start = first.range().start.index if first else statements[-1].range().end.index
            code = f"{code}\n{indent}" if first else f"\n{indent}{code}"
        else:
            start, code = len(self.text), f"\n{code}"
        self._wraps.append(
            (start, len(self.text) + (3 if block.kind() in ("module", "program") else 1), code, "")
        )

    def _starting_with(self, code: str) -> str:
        root = syntax.parse(self.file, self.text)
        self._line_before(root, code)
        if re.search(r"\.[cm]?tsx?$", self.file):
            first = next((node for node in syntax.parts(root) if node.kind() != "hash_bang_line"), root)
            self._wraps.append((first.range().start.index, len(self.text) + 4, "// @ts-nocheck\n", ""))
        # Where several meet, the inner closes first and the outer opens first.
        marks = [(start, 1, -end, n, text) for n, (start, end, text, _) in enumerate(self._wraps)]
        marks += [(end, 0, -start, -n, text) for n, (start, end, _, text) in enumerate(self._wraps) if text]
        pieces, done = [], 0
        for position, *_, text in sorted(marks):
            pieces += [self.text[done:position], text]
            done = position
        return "".join(pieces) + self.text[done:]


def statement_of(node: SgNode) -> SgNode:
    """The statement that holds a node, or the expression that is all of an arrow function's body."""
    for inner in (node, *node.ancestors()):
        outer = inner.ancestors()[0].kind()
        if outer in (*_BLOCKS, "arrow_function") or inner.kind() == "expression_statement":
            return inner
    return node


def condition_for_each(assertion: SgNode) -> SgNode | None:
    """`c` in `assert all(c for ...)` or `expect(items.every((item) => c))`, which hold for no items too."""
    subject = next(iter(syntax.parts(assertion.field("arguments") or assertion)), assertion)
    callee, arguments = syntax.field_text(subject, "function"), subject.field("arguments")
    rest = statement_of(assertion).text().replace(subject.text(), "")
    if (
        not arguments
        or not (callee == "all" or callee.endswith(".every"))
        or re.search(r"(?i)fals|\bnot", rest)
    ):
        return None
    source = (
        arguments
        if arguments.kind() == "generator_expression"
        else next(iter(syntax.parts(arguments)), subject)
    )
    body = source.field("body")
    return body if body and body.kind() != "statement_block" else None
