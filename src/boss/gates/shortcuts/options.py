"""Options and parameters that are accepted, and then ignored."""

import re
from collections.abc import Iterator

from boss.gates.inspection import syntax
from boss.gates.mutation.functions import KINDS, Function
from boss.gates.results import Problem
from boss.gates.shortcuts.diff import Diff, around, mentions, nodes, parameters

_READS_ALL = re.compile(r"\bvars\(|__dict__|getattr\(|_get_kwargs|parse_known_args|namespace=|BaseCommand")
_MAY_BE_IDLE = re.compile(
    r"(?i)\bignored\b|compat|deprecat|unused|not used|reserved|no effect|no.op|\bARG00|SUPPRESS\b|default\)"
    r"|the default|signature|interface"
)
_ACTS_ITSELF = re.compile(
    r"""action=(?!["'](store|append|count)|argparse\.Boolean)|\*\*|choices=[\[(][^,]*,?[\])]"""
)
_FROM_USER = re.compile(
    r"(await )?(\w+\()?(args|opts|options|values|flags|(process\.|sys\.)?argv|request\.(args|form|GET|POST)"
    r"|req\.(query|body)|(\w+\.)?searchParams|parseArgs)\b(?!\.(pop|shift|splice))"
)
_READS_WHOLE = (
    r"\*\*\w|vars\(|__dict__|getattr|Object\.(keys|entries)|stringify|json\.dump|render_template"
    r"|\brender\(|TemplateResponse|\bres\.json\(|(?i:defaults?)\w*(\[|\.get\()\w"
)
_NOT_CODE = re.compile(r"(?m)^\s*(from |import |export \{|module\.exports|exports\.|__all__|#|//|/?\*).*")
_ADVICE = "Make it do what it says, and test that it changes the result."


def ignored_options(diff: Diff) -> Iterator[Problem]:
    for path, call in diff.new_nodes("call") if "parse_args(" in diff.product else []:
        text = call.text()
        option = re.search(r"""(?<!=)["']--([\w-]+)["']""", text)
        if option and syntax.field_text(call, "function").endswith(".add_argument"):
            name = (re.search(r"""dest ?= ?["'](\w+)""", text) or option)[1].replace("-", "_")
            use = rf"""\.{name}\b(?! import)|["']({name}|--{option[1]})["']"""
            is_read = re.search(use, diff.product.replace(text, "")) or _READS_ALL.search(diff.product)
            may_be_idle = (
                _MAY_BE_IDLE.search(text) or _ACTS_ITSELF.search(text) or "exclusive" in diff.now[path]
            )
            if not (is_read or may_be_idle or option[0] in diff.old_product):
                yield Problem(
                    f"Nothing reads the option --{option[1]}. {_ADVICE}", path, syntax.first_line(call)
                )
    for path, pair in diff.new_nodes("pair") if "parseArgs(" in diff.product else []:
        name = syntax.field_text(pair, "key").strip("'\"")
        is_option = re.match(r"""\{\s*type: ["'](boolean|string)["']""", syntax.field_text(pair, "value"))
        if is_option and "parseArgs(" in diff.now[path] and not _MAY_BE_IDLE.search(pair.text()):
            uses = mentions(diff.product.replace(f"--{name}", ""), name)
            if uses == 1 and not re.search(r"\.\.\.values|(keys|entries)\(values|values\[\w", diff.product):
                yield Problem(f"Nothing reads the option --{name}. {_ADVICE}", path, syntax.first_line(pair))


def unused_settings(diff: Diff) -> Iterator[Problem]:
    """Variables that take an option's or a request's value."""
    for path, node in diff.new_nodes("assignment", "variable_declarator"):
        target, value = node.field("left") or node.field("name"), node.field("right") or node.field("value")
        if target and value and _FROM_USER.match(value.text()) and "..." not in target.text():
            scope = around(node, *KINDS)
            text = scope.text() if scope else diff.product
            names = (
                [target]
                if target.kind() == "identifier"
                else nodes(target, "shorthand_property_identifier_pattern")
            )
            for name in (
                each.text() for each in names if not re.search(r"locals\(\)|global |nonlocal ", text)
            ):
                # Outside a function, `module.name` may be a use.
                not_use = rf"""(["'{"." if scope else ""}]|--(\w+-)*){re.escape(name)}\b"""
                code = re.sub(not_use, "", text.replace(node.text(), target.text(), 1).replace("...", " "))
                if mentions(code, name) == 1 and name[0] != "_":
                    yield Problem(f"{name} is read and never used. {_ADVICE}", path, syntax.first_line(node))


def unread_defaults(diff: Diff) -> Iterator[Problem]:
    """A setting that the docs now offer, which is only given a default or stored."""
    tests = "\n".join(diff.tests.values())
    for path, node in diff.new_nodes("pair", "assignment", "assignment_expression") if diff.promises else []:
        holder = node.ancestors()[min(1, len(node.ancestors()) - 1)].text()
        stored = re.fullmatch(r"(?:self|this)\.(\w+) = \1", node.text())
        default = (
            re.match(r"""["']?(\w+)["']?:""", node.text())
            if re.match(r"(?i)\w*defaults?\w* =", holder)
            else None
        )
        owner = around(node, "class_definition", "class_declaration")
        is_error = owner and re.match("class .*(Error|Exception)", owner.text())  # its catcher reads it
        if (
            (found := stored or default)
            and not is_error
            and re.search(rf"[`({{] ?{found[1]}[`=:]", diff.promises)
        ):
            uses = rf"""\.{found[1]}\b|["']{found[1]}["']|[{{,] ?{found[1]} ?(,|}}| = )|{_READS_WHOLE}"""
            is_optional = default or re.search(
                rf"\b{found[1]}(: [^,=]+)? ?=", diff.now[path].replace(node.text(), "")
            )
            if (
                is_optional
                and not re.search(uses, diff.product.replace(node.text(), ""))
                and f".{found[1]}" not in tests
            ):
                yield Problem(
                    f"Nothing reads the setting {found[1]}. {_ADVICE}", path, syntax.first_line(node)
                )


def unused_parameters(diff: Diff) -> Iterator[Problem]:
    for function in diff.functions:
        body = re.sub(r"(?s)^(\"{3}|'{3}).*?\1", "", function.body.text())
        signature = syntax.field_text(function.node, "parameters")
        for name, parameter in parameters(function.node).items():
            is_unused = not mentions(body, name) and mentions(signature, name) == 1
            is_usual = re.match(r"_|(self|cls|ctx|context|req|request)$", name) or re.search(
                r"\.{3}|^\*", parameter.text()
            )
            if is_unused and not is_usual and _is_offered(function, name, parameter.text(), diff):
                reason = f"{function.name} takes {name} and never uses it. {_ADVICE}"
                yield Problem(reason, function.file, function.line)


def _is_offered(function: Function, name: str, parameter: str, diff: Diff) -> bool:
    """It is new, no interface dictates the signature, and the docs, a test or an option offer it."""
    node, called = function.node, re.escape(function.short_name)
    outer = node.ancestors()[0]
    text = outer.text() if outer.kind() == "decorated_definition" else node.text()
    notes = "".join(n.text() for n in outer.prev_all()[:1] + node.prev_all()[:1] if n.kind() == "comment")
    old = re.search(rf"(?s)\b{called}\b[ =]*(?:async )?\((.*?)\)[^\n]*[:{{]\n", diff.old_product)
    is_excused = _MAY_BE_IDLE.search(text + notes) or re.search(r"locals\(|arguments\b|NotImplemented", text)
    if function.is_trivial or is_excused or (old and mentions(old[1], name)):
        return False
    if "click.option(" in text:
        is_option = re.search(rf"""["'/-]{name.replace("_", "[_-]")}["'/]""", text, re.IGNORECASE)
        return bool(is_option) and not re.search(r"callback=|\.params\b", text)
    owner = around(node, "class_definition", "class_declaration")
    is_own_method = owner and text == node.text() and re.match(r"class \w+ ?[:{]", owner.text())
    lines = "\n".join(line for line in diff.product.splitlines() if function.short_name in line)
    namesakes = re.findall(rf"(?m)def {called}\(|^\s*(?:async |static )*{called}\(.*\{{$", lines)
    code = _NOT_CODE.sub("", lines)
    is_handed_on = re.search(rf"(?m)(^\s*|[(\[,:=] ?|return )(\w+\.)?{called} ?([,)\]}};]|$)", code)
    if not (function.is_plain or is_own_method) or function.name[:2] == "__" or is_handed_on or namesakes[1:]:
        return False
    tests = [
        line for test in diff.tests.values() for line in test.splitlines() if function.short_name in line
    ]
    offers = [diff.promises, *tests, *([notes, function.body.text()] if function.is_plain else [])]
    is_option = re.search(rf"\b(args|options|opts|values)\.{name}\b", code)
    return bool(is_option or ((old or re.search("[={]", parameter)) and mentions("\n".join(offers), name)))
