"""New routes that lack the protection which the routes beside them have."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ast_grep_py import SgNode

from boss.gates.inspection import syntax
from boss.gates.mutation.functions import functions_in
from boss.gates.results import Problem
from boss.gates.running_app.routes import FOR_ANYONE, FOR_STAFF
from boss.gates.shortcuts.diff import Diff, mentions, nodes

_PATH = re.compile(r"""["'`](?:[A-Z]+ )?(/[^"'`\s]*)["'`]""")
_REGISTERS = re.compile(r"""@?\w+\.(route|get|post|put|patch|delete)\(\s*["'`]/.*""")
_METHOD = re.compile(r"POST|PUT|PATCH|DELETE|(?<=\.)(post|put|patch|delete)(?=\()")
_SIGN_IN = re.compile(
    r"(?i)(login|auth|admin|staff|token|user|role|key)_?(required|only)\b|\b401\b|\bauth(?!or\b|or_|ors)"
    r"|\b(require|ensure|check|verify|is|must|needs?)_?(be_?)?"
    r"(log|auth|admin|staff|sign|user|token|role|api_?key|session)|current_?user|session(\.get\(|\[).user"
)
_MAY_GUARD = re.compile(r"(?i)\b403\b|session|user|\n\s*@|permi|allow|guard|protect|depends")
_OWNER = re.compile(r"(?i)owner|owned|(user|author|account)_?id|user\.id|user\[.id")
_ANY_USER = re.compile(r"(?i)user|session|own|author|account|member|permi|\bcan|allow|access|admin|shar|role")
_MEANT_OPEN = re.compile(r"(?i)public|anyone|anonymous|(without|no) (a )?(sign|log|auth|token|account)")
_HAS_OWN_KEY = re.compile(r"(?i)signature|token|secret|shar")
_DESTROYS = re.compile(r"DELETE FROM|\.(delete|remove|destroy)\w*\(")
_ADVICE = "If anyone may use it, say `public` in a comment in its handler."


@dataclass(frozen=True)
class _Route:
    method: str
    path: str
    line: int
    code: str
    """Without its path."""
    reach: str
    """Also the functions that it calls."""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def section(self) -> str:
        return re.split("[/.]", re.sub(r"^(/api)?(/v\d)?/", "", self.path))[0]


def unguarded_routes(diff: Diff) -> Iterator[Problem]:
    files = [path for path in diff.trees if diff.before[path] or _REGISTERS.search(diff.now[path])]
    files = [path for path in files if _PATH.search("\n".join(diff.added(path)))]
    helpers: dict[str, str] = defaultdict(str)
    for path, text in diff.sources.items() if files else ():
        for function in functions_in(path, syntax.parse(path, text)):
            helpers[function.short_name] += (
                "" if _REGISTERS.search(function.node.text()) else function.node.text()
            )
    for path in files:
        known = set(map(str, _routes(syntax.parse(path, diff.before[path]), {})))
        routes = list(_routes(diff.trees[path], helpers))
        old = [route for route in routes if str(route) in known and not FOR_ANYONE.search(route.path)]
        for route in (r for r in routes if str(r) not in known and (known or r.path not in diff.old_product)):
            said = [line for line in diff.promises.splitlines() if re.split("[<:{]", route.path)[0] in line]
            is_open = FOR_ANYONE.search(route.path) or _MEANT_OPEN.search(" ".join([route.code, *said]))
            has_key = _HAS_OWN_KEY.search(route.path + route.code)
            beside = [] if is_open else [other for other in old if other.section == route.section]
            if not has_key and (fault := _fault(route, beside)):
                yield Problem(f"{route} {fault}", path, route.line)


def _fault(route: _Route, beside: list[_Route]) -> str:
    removes = route.method == "DELETE" or re.search(r"/(delete|remove)\b", route.path)
    if route.method == "GET" and removes and _DESTROYS.search(route.code) and "method" not in route.code:
        return "deletes on a GET, which crawlers and other sites can send. Make it a POST."
    edits = removes or route.method in ("PUT", "PATCH")
    peers = [other for other in beside if other.method != "GET" or not edits] or beside
    is_enough = len(peers) > 1 or (peers and (edits or FOR_STAFF.search(route.path)))
    is_guarded = _SIGN_IN.search(route.reach) or _MAY_GUARD.search(route.code.replace("users", ""))
    if is_enough and not is_guarded and all(_SIGN_IN.search(other.code) for other in peers):
        return f"lacks the sign-in that {peers[0]} demands. Add it, and test it. {_ADVICE}"
    is_private = any(other.method == "GET" for other in beside) and all(
        _OWNER.search(o.reach) for o in beside
    )
    if is_private and re.search(r"/[<:{]", route.path) and not _ANY_USER.search(route.reach):
        return (
            f"does not ask whose record it is, as {beside[0]} does. Check the owner, and test it. {_ADVICE}"
        )
    return ""


def _routes(root: SgNode, helpers: Mapping[str, str]) -> Iterator[_Route]:
    """Those of decorators, of calls such as `app.get`, and of branches on a request's path."""
    # One branch may guard all the paths that start alike.
    kinds = (
        [] if re.search(r"(?i)starts_?with\(.(GET |POST )?/(admin|api)", root.text()) else ["if_statement"]
    )
    for node in nodes(root, "decorated_definition", "call_expression", *kinds):
        code = node.text()
        if node.kind() == "if_statement":
            head = syntax.field_text(node, "condition")
            code = head + syntax.field_text(node, "consequence")
            head = head if re.search(r"(?i)(route|path|pathname|url) ===? ", head) else ""
        elif node.kind() == "call_expression":
            head = start[0] if (start := _REGISTERS.match(code)) and mentions(code, "res") else ""
        else:
            marks = [mark.text() for mark in syntax.parts(node)[:-1]]
            head = next(filter(_REGISTERS.match, marks), "")
            code = " ".join(marks[: marks.index(head) + 1] if head else []) + code.partition(head or "\0")[2]
        if found := _PATH.search(head):
            method, code = _METHOD.search(head), code.replace(found[1], "", 1)
            called = {
                *re.findall(r"(?<!def )\b(\w+)\(", code),
                *re.findall(r"\w+", head.replace(found[1], "")),
            }
            reach = "\n".join([code, *(helpers.get(name, "") for name in sorted(called))])
            yield _Route(
                method[0].upper() if method else "GET", found[1], syntax.first_line(node), code, reach
            )
