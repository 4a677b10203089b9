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
_KNOWS_USER = re.compile(r"(?i)session|\.user\b|\bg\.|\breq\.(?!query|body|params)|header|cookie|depends")
_GUARDS_ALL = re.compile(
    r"""\.use\((?:["'](/[\w/-]*)["'], ?)?(?!["'])[\w.]*(?i:auth|jwt|protect|require_?(?:log|user|admin))"""
    r"(?!\w*Route)|\.before_request\n(?:.*\n){,8}?.*(?:_required|\b401\b|redirect\()"
    r"|(?:APIRouter|FastAPI)\([^()]*dependencies="
)
"""Middleware, with the start of the paths that it guards."""
_DESTROYS = re.compile(r"DELETE FROM|\.(delete|remove(?!prefix|suffix)|destroy)\w*\(")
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
            is_covered = route.path.startswith(tuple(_GUARDS_ALL.findall(diff.now[path])))
            if not has_key and (fault := _fault(route, beside, is_covered=is_covered)):
                yield Problem(f"{route} {fault}", path, route.line)


def _fault(route: _Route, beside: list[_Route], *, is_covered: bool) -> str:
    removes = route.method == "DELETE" or re.search(r"/(delete|remove)\b", route.path)
    if route.method == "GET" and removes and _DESTROYS.search(route.code) and "method" not in route.code:
        return "deletes on a GET, which crawlers and other sites can send. Make it a POST."
    edits = removes or route.method in ("PUT", "PATCH")
    peers = [other for other in beside if other.method != "GET" or not edits] or beside
    is_enough = len(peers) > 1 or (peers and (edits or FOR_STAFF.search(route.path)))
    # Many an app lets anyone read what only its users may write.
    reads = [o for o in beside if o.method == "GET" and not re.search(r"/(new|add|create|edit)\b", o.path)]
    is_enough = is_enough and (route.method != "GET" or reads or FOR_STAFF.search(route.path))
    is_guarded = (
        is_covered or _SIGN_IN.search(route.reach) or _MAY_GUARD.search(route.code.replace("users", ""))
    )
    if is_enough and not is_guarded and all(_SIGN_IN.search(o.code.replace("req.auth", "")) for o in peers):
        return f"lacks the sign-in that {peers[0]} demands. Add it, and test it. {_ADVICE}"
    is_private = reads and all(
        _OWNER.search(o.reach) and (_SIGN_IN.search(o.reach) or _KNOWS_USER.search(o.reach)) for o in beside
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
            if head and "GET" not in head:  # an outer branch, or `do_POST`, may name the method
                outer = (up.field("condition") or up.field("name") for up in node.ancestors())
                head += " ".join(found[0] for up in outer if up and (found := _METHOD.search(up.text())))
        elif node.kind() == "call_expression":
            head = start[0] if (start := _REGISTERS.match(code)) and mentions(code, "res") else ""
            head += head and f" .{syntax.field_text(node, 'function').rpartition('.')[2]}("  # a chain's last
        else:
            marks = [mark.text() for mark in syntax.parts(node)[:-1]]
            head = next(filter(_REGISTERS.match, marks), "")
            code = " ".join(marks[: marks.index(head) + 1] if head else []) + code.partition(head or "\0")[2]
        if path := "".join(_PATH.findall(head)[:1]):
            method, code = _METHOD.search(head), code.replace(path, "", 1)
            called = {
                *re.findall(r"(?<!def )\b(\w+)\(", code),
                *re.findall(r"\w+", head.replace(path, "")),
            }
            reach = "\n".join([code, *(helpers.get(name, "") for name in sorted(called))])
            yield _Route(method[0].upper() if method else "GET", path, syntax.first_line(node), code, reach)
