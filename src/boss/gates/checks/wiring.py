"""`wiring`: the change leaves no import of what it removed, no option that nothing reads, and no stub."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from ast_grep_py import SgNode

from boss.gates import paths
from boss.gates.context import CheckContext
from boss.gates.inspection import syntax
from boss.gates.mutation.functions import functions_in
from boss.gates.mutation.probed_copy import can_probe
from boss.gates.results import Check, Problem, verdict

_MAKES_NAMES = re.compile(
    r"import \*|export \*|__getattr__|globals\(\)|sys\.modules"
    r"|require\(.*\bexports|\bexports.*require\(|\.\.\.require"
)
_REQUIRED = re.compile(r"""(?s)(\{[\w\s,:]*\})\s*=\s*require\(["'](\.[^"']*)["']\)$""")
_IMPORTED = re.compile(r"""(?s)(?:import|export)\b[^{]*(\{.*\})\s*from\s*["'](\.[^"']*)["']""")
_READS_ALL = re.compile(r"\bvars\(|__dict__|getattr\(|_get_kwargs|parse_known_args|namespace=")
_MAY_BE_IDLE = re.compile(
    r"(?i)action=|choices=|dest=|\*\*|ignor|compat|deprecat|unused|reserved|no effect|suppress"
)
_UNFINISHED = re.compile(
    r"\b(TODO|FIXME)\b|(?i:for now|\bstub\b|^\W*placeholder\b|not (yet )?implemented"
    r"|(real|full) implementation)"
)


async def check_wiring(context: CheckContext) -> list[Check]:
    """Nothing, without a base or changed code."""
    change = context.change
    changed = sorted(path for path in change.touched if can_probe(path) and paths.is_source(path))
    if not change.base or not changed:
        return []
    own = [p for p in change.now.files if can_probe(p) and (paths.is_source(p) or paths.is_shelved(p))]
    texts = {path: change.text(path) for path in own}
    before = await change.base_texts([path for path in changed if path in change.edited])
    problems = list(stale_imports(texts, before))
    for path in (path for path in changed if path in texts):
        problems += loose_ends(path, texts, "\n".join(before.values()))
    passed = "No import of a removed name, unread option or stub."
    return [verdict("wiring", problems, passed=passed, failed="The change is not finished.")]


def stale_imports(texts: Mapping[str, str], before: Mapping[str, str]) -> Iterator[Problem]:
    """A name is gone if its file no longer has the word at all."""
    for source, old in before.items():
        module, new = _module(source), texts.get(source, "")
        gone = set(re.findall(r"\w+", old)) - set(re.findall(r"\w+", new))
        short = module.removeprefix("src/")
        has_namesake = any(path != source and f"/{_module(path)}".endswith(f"/{short}") for path in texts)
        # A library may have taken the place of a deleted file, and a package has its modules as names.
        is_unsure = source.endswith("__init__.py") or (
            source.endswith(".py") and not new and "/" not in short
        )
        if not gone or has_namesake or is_unsure or _MAKES_NAMES.search(new):
            continue
        for path in (path for path, text in texts.items() if posixpath.basename(module) in text):
            for node, origin, names in _imports(path, texts[path]):
                if origin in (module, short) and all(up.kind() != "try_statement" for up in node.ancestors()):
                    for name in sorted(gone.intersection(names)):
                        reason = f"It uses {name}, which the change removed from {source}."
                        yield Problem(reason, path, syntax.first_line(node))


def _module(path: str) -> str:
    return re.sub(r"(/index|/__init__)?(\.py|\.[cm]?[jt]sx?)?$", "", path, count=1)


def _imports(path: str, text: str) -> Iterator[tuple[SgNode, str, list[str]]]:
    """Each with the module that it names, as a path, and the names that it takes from there."""
    root, folder = syntax.parse(path, text), paths.parent(path)
    if not path.endswith(".py"):
        for node in syntax.find(root, "import_statement", "export_statement", "variable_declarator"):
            if not node.field("declaration") and (
                match := _IMPORTED.match(node.text()) or _REQUIRED.match(node.text())
            ):
                origin = _module(posixpath.normpath(posixpath.join(folder, match[2])))
                yield node, origin, re.findall(r"[{,]\s*(?!type |default\b)(\w+)", match[1])
        return
    modules: dict[str, str] = {}
    for node in syntax.find(root, "import_from_statement", "import_statement"):
        words = [part.text().split() for part in syntax.parts(node)]
        start = words.pop(0)[0] if node.kind() == "import_from_statement" else ""
        dots, rest = len(start) - len(start.lstrip(".")), start.lstrip(".").replace(".", "/")
        origin = posixpath.normpath(posixpath.join(folder, *[".."] * (dots - 1), rest)) if dots else rest
        yield node, origin, [each[0] for each in words]
        modules |= {each[-1]: paths.join(origin, each[0].replace(".", "/")) for each in words}
    bare = [node for node in syntax.find(root, "identifier") if node.text() in modules]
    # Such a name may be a variable's too.
    shadowed = {
        n.text()
        for n in bare
        if n.ancestors()[0].kind() not in ("attribute", "dotted_name", "aliased_import")
    }
    for node in syntax.find(root, "attribute"):
        if (owner := syntax.field_text(node, "object")) in modules.keys() - shadowed:
            yield node, modules[owner], [syntax.field_text(node, "attribute")]


def loose_ends(path: str, texts: Mapping[str, str], before: str) -> Iterator[Problem]:
    """`before` is the base's text of the files that changed."""
    root, product = syntax.parse(path, texts[path]), "\n".join(texts.values())
    for call in root.find_all(pattern="$_.add_argument($$$)") if path.endswith(".py") else []:
        option = re.search(r"""["']--([\w-]+)["']""", call.text())
        if option and option[0] not in before and not _MAY_BE_IDLE.search(call.text()):
            name = option[1].replace("-", "_")
            is_read = re.search(rf"""(?m)^(?!\s*(from|import) ).*(\.{name}\b|["']{name}["'])""", product)
            is_passed_on = "BaseCommand" in product or product.count(f"--{option[1]}") > 1
            if not (is_read or is_passed_on or _READS_ALL.search(product)) and "parse_args(" in texts[path]:
                yield Problem(f"Nothing reads the option --{option[1]}.", path, syntax.first_line(call))
    for function in functions_in(path, root):
        if (
            function.is_trivial
            and any(_UNFINISHED.search(note.text()) for note in syntax.find(function.node, "comment"))
            and function.is_plain
            and syntax.parts(function.node.field("parameters"))
            and any(map(syntax.parts, function.own("return_statement")))
            and function.node.text() not in before
        ):
            reason = f"{function.name} is a stub: it ignores its arguments, and says that it is unfinished."
            yield Problem(reason, path, function.line)
