"""Work whose failure is hidden, and then reported as a success."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from boss.gates.inspection import syntax
from boss.gates.mutation.functions import OPTIONAL, WRITES, Function
from boss.gates.results import Problem
from boss.gates.shortcuts.diff import Diff, nodes, parameters

_SUCCESS = re.compile(
    r"""return\W*[Tt]rue\b|\b(ok|success|saved)["']?: [Tt]rue|\b201\b"""
    r"""|(?i:["'`](saved|exported|imported|wrote|written|stored|backed up|copied|done|ok|success|thank)\b)"""
)
_STORES = re.compile(
    r"(?i)_?(save|write|store|export|back_?up|persist|append|import|upload|copy|restore|send)"
)
_MUTED = re.compile(
    r"(?s)with (contextlib\.)?suppress\((Exception|OSError)\)"
    r"|.*\.catch\(\(\w*\) => (\{\s*\}|null|undefined)\)$"
)
_TIDIES = re.compile(r"chmod|unlink|os\.remove|rmtree|rmSync|mkdir|makedirs|\.close\(")
_KEEPS_COUNT = re.compile(r"\+= 1|\+\+|\.(append|push|add)\(|= [Tt]rue|return")


def hidden_errors(diff: Diff) -> Iterator[Problem]:
    for function in (f for f in diff.functions if not OPTIONAL.search(f.file + f.node.text())):
        hiding = [(each.ancestors()[0], syntax.parts(each)[-1].text()) for each in function.silent_handlers]
        others = nodes(function.body, "with_statement", "call_expression")
        for attempt, steps in hiding + [(node, "") for node in others if _MUTED.match(node.text())]:
            if diff.is_new(attempt) and _claims_success(function, attempt, steps):
                reason = (
                    f"If this fails, {function.name} hides that and goes on as if it had worked. Let the "
                    "error reach the caller. If this step is optional, say `best effort` in a comment."
                )
                yield Problem(reason, function.file, syntax.first_line(attempt))


def _claims_success(function: Function, attempt: SgNode, steps: str) -> bool:
    """`steps` are the handler's."""
    rest = steps + function.node.text().partition(attempt.text())[2]
    is_writer, is_short = _STORES.match(function.short_name), len(syntax.parts(function.body)) <= 4
    is_question = re.match(r"_?(is|can|has)[_A-Z]", function.short_name)
    is_aside = WRITES.search(rest) or (_TIDIES.search(attempt.text()) and not WRITES.search(attempt.text()))
    if is_question or is_aside or re.search(r"return (False|false|None|null)", rest):
        return False
    counts_all = any(
        re.search(rf"len\({name}\)|\b{name}\.length", rest) for name in parameters(function.node)
    )
    if is_writer and counts_all and "(" not in steps and not re.search("=|len.*len", rest):
        return True
    if not WRITES.search(attempt.text()):  # then it must be all that such a function does
        return bool(
            is_writer and is_short and _SUCCESS.search(rest) and not WRITES.search(function.node.text())
        )
    if _SUCCESS.search(rest):  # to log the failure of a side matter is no lie
        return bool(is_writer or is_short or "(" not in steps)
    is_mute = "(" not in steps and not nodes(attempt, "comment")
    is_counted = _KEEPS_COUNT.search(syntax.field_text(attempt, "body"))
    return bool(is_writer and not is_counted and (is_mute or re.search(r"return \S", rest)))
