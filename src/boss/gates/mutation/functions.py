"""The functions of a Python, JavaScript or TypeScript file that a reader could name."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from ast_grep_py import SgNode

from boss.gates.inspection import syntax

_PYTHON = ("function_definition", "lambda")
_JAVASCRIPT = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
)
KINDS = (*_PYTHON, *_JAVASCRIPT)
_NAMED_BY = {
    "variable_declarator": "name",
    "assignment": "left",
    "assignment_expression": "left",
    "pair": "key",
}
_NAMED_BY |= {"field_definition": "property", "public_field_definition": "name"}
WRITES = re.compile(
    r"\.write(_text|_bytes|rows?|lines)?\(|\.dump\(|(write|append|copy)File|INSERT INTO|UPDATE \w+ SET"
    r"|shutil\.(copy|move)|\.commit\(|\b_?(save|persist)\w*\("
)
LATE_IMPORT = re.compile(r"(?m)^[ \t]+(?:import|from(?= [\w.]+ import )) (\w+)")
ANY_FAILURE = re.compile(
    r"catch|except:|except.*\b((Base)?Exception|OSError|IOError|sqlite3\.(Operational)?Error)\b"
)
_SILENT = re.compile(
    r"(?s)(pass|continue|return( [Tt]rue| \{.{0,12}: [Tt]rue ?\})?);?|(console|_?log\w*)\.\w+\(.*"
)
OPTIONAL = re.compile(
    r"(?i)cache|(?<![a-z])logs?(?![a-z. ])|audit|effort|optional"
    r"|std(out|err)|sock|wfile|\bres\.write|storage\.set"
    r"|telemetry|metric|retr(y|ies)|attempt|fall.?back|migrat|alter table|broadcast|\b(of|in) clients"
)


def digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=6).hexdigest()


def id_of(file: str, node: SgNode) -> str:
    """What stands for a function, a test or an assertion in the probes."""
    return digest(file, str(node.range().start.index), node.kind())


@dataclass(frozen=True, eq=False)
class Function:
    file: str
    name: str
    node: SgNode
    body: SgNode

    @cached_property
    def id(self) -> str:
        return id_of(self.file, self.node)

    @cached_property
    def digest(self) -> str:
        return digest(self.file, self.node.text())

    @property
    def line(self) -> int:
        return syntax.first_line(self.node)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def own(self, kind: str) -> list[SgNode]:
        """Without those of the functions inside it."""
        return [
            node
            for node in syntax.find(self.body, kind)
            if syntax.is_same(next(up for up in node.ancestors() if up.kind() in KINDS), self.node)
        ]

    @property
    def is_trivial(self) -> bool:
        """It does nothing, or returns a constant."""
        return not any("identifier" in node.kind() for node in syntax.walk(self.body))

    @property
    def is_plain(self) -> bool:
        """A call by its name runs it: it is no method, and no decorator may answer from a cache."""
        kinds = {outer.kind() for outer in self.node.ancestors()}
        return not kinds & {
            "decorated_definition",
            "class_definition",
            "class_body",
            "object",
            "dictionary",
            *KINDS,
        }

    @property
    def silent_handlers(self) -> list[SgNode]:
        """Those that take any failure, and at most log it. None where the work is plainly optional."""
        is_optional = OPTIONAL.search(self.file + self.node.text())
        return [
            handler
            for attempt in ([] if is_optional else self.own("try_statement"))
            for handler in syntax.parts(attempt)[1:]
            if ANY_FAILURE.match(handler.text().partition("\n")[0])
            and all(_SILENT.fullmatch(step.text()) for step in syntax.parts(syntax.parts(handler)[-1]))
        ]

    @property
    def silent_write_handlers(self) -> list[SgNode]:
        return [h for h in self.silent_handlers if WRITES.search(syntax.field_text(h.ancestors()[0], "body"))]

    @property
    def sign_off(self) -> str:
        """What a JavaScript function must do at the least, or its caller would wait for ever."""
        return "" if self.file.endswith(".py") else _sign_off(self.node)


def _sign_off(function: SgNode) -> str:
    names = [re.split(r"\W", node.text())[0] for node in syntax.parts(function.field("parameters"))]
    if names and names[-1] in ("next", "done", "callback", "cb"):
        return f"{names[-1]}?.()"
    return f"{names[1]}.end()" if names[1:2] in (["res"], ["response"]) else ""


def functions_in(file: str, root: SgNode) -> list[Function]:
    """Other callbacks are part of the function that holds them."""
    nodes = syntax.find(root, *(_PYTHON if file.endswith(".py") else _JAVASCRIPT))
    return [
        Function(file, name, node, body)
        for node in nodes
        if (body := node.field("body")) and (name := _name(node))
    ]


def _name(function: SgNode) -> str:
    parent, *outer = function.ancestors()[:2]
    if name := syntax.field_text(function, "name"):
        return name
    if parent.kind() in _NAMED_BY:
        return syntax.field_text(parent, _NAMED_BY[parent.kind()])
    if parent.kind() == "arguments":  # as in app.get("/notes", (req, res) => ...)
        first = syntax.parts(parent)[0]
        callee = syntax.field_text(outer[0], "function").rpartition("\n")[2].strip()
        if first.kind() == "string":
            return f"the callback of {callee}({first.text()})"
        return f"the callback of {callee}()" if _sign_off(function) else ""
    return "the default export" if parent.kind() == "export_statement" else ""
