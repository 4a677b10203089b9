"""References to what the change removed, never wrote, or has only on one machine."""

import builtins
import posixpath
import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from boss.gates import paths
from boss.gates.inspection import syntax
from boss.gates.mutation.functions import functions_in
from boss.gates.mutation.probed_copy import can_probe
from boss.gates.results import Problem
from boss.gates.shortcuts.diff import Diff, around, mentions

_MAKES_NAMES = re.compile(
    r"import \*|export \*|__getattr__|globals\(\)|sys\.modules"
    r"|require\(.*\bexports|\bexports.*require\(|\.\.\.require"
)
_REQUIRED = re.compile(r"""(?s)(\{[\w\s,:]*\})\s*=\s*require\(["'](\.[^"']*)["']\)$""")
_IMPORTED = re.compile(r"""(?s)(?:import|export)\b[^{]*(\{.*\})\s*from\s*["'](\.[^"']*)["']""")
_SCRIPTS = re.compile(r"(?ms)^\[(?:project|tool\.poetry)\.scripts\]$(.*?)(?=^\[|\Z)")
_BIN = re.compile(r'"bin":\s*("[^"]*"|\{[^}]*\})')
_HOME = re.compile(
    r"""\w?["'](/home/(?!user/|node/|app/|linuxbrew/)|/Users/|C:\\+Users\\+)\w+[/\\]\S*[/\\]\w"""
)
_TAKES_URL = re.compile(r"\b((route|get|post|put|patch|delete|use|fetch|navigate|redirect)\(|(href|to)=)$")


def stale_imports(diff: Diff) -> Iterator[Problem]:
    """A name is gone if its file no longer has the word at all."""
    texts = diff.sources
    for source, old in (
        (path, text) for path, text in diff.before.items() if can_probe(path) and paths.is_source(path)
    ):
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


def stale_calls(diff: Diff) -> Iterator[Problem]:
    """A function or method that is still called, though nothing has its name but those calls."""
    for source, root in diff.trees.items():
        kept = {function.short_name for function in functions_in(source, root)}
        for old in functions_in(source, syntax.parse(source, diff.before[source])):
            name, owner = old.short_name, around(old.node, "class_definition", "class_declaration")
            # A method may be inherited, and a library may have one whose name is a single word.
            is_method = (
                owner and re.match(r"class \w+ ?[:{]", owner.text()) and re.search("[a-z][_A-Z]", name)
            )
            is_method = None if name in ("toString", "toJSON", "valueOf") else is_method
            is_function = old.is_plain and not hasattr(builtins, name)
            if name in kept or not (is_function or is_method) or _MAKES_NAMES.search(root.text()):
                continue
            files = [path for path in ([source] if is_function else diff.sources) if name in diff.now[path]]
            words = ((path, n) for path in files for n in syntax.walk(syntax.parse(path, diff.now[path])))
            uses = [
                (path, node) for path, node in words if "identifier" in node.kind() and node.text() == name
            ]
            if mentions(old.node.text(), name) == 1 and all(_is_called(n, bool(is_method)) for _, n in uses):
                for path, node in uses:
                    if path not in diff.before or not diff.is_new(node.ancestors()[1]):
                        reason = f"It calls {name}, which the change removed from {source}."
                        yield Problem(reason, path, syntax.first_line(node))


def short_calls(diff: Diff) -> Iterator[Problem]:
    """Old calls of a Python function that lack an argument which it now needs."""
    for function in (f for f in diff.functions if f.is_plain and f.file.endswith(".py")):
        name, module = function.name, posixpath.basename(_module(function.file))
        if f"def {name}(" not in diff.before[function.file] or diff.product.count(f"def {name}(") > 1:
            continue
        needed = sum(
            bool(re.fullmatch(r"\w[^=]*", each.text()))
            for each in syntax.parts(function.node.field("parameters"))
        )
        for path, text in (
            (p, text) for p, text in diff.sources.items() if f"{name}(" in text and p.endswith(".py")
        ):
            is_imported = path == function.file or re.search(
                rf"from \S*\b{module} import .*\b{name}\b(?! as)", text
            )
            for call in syntax.find(syntax.parse(path, text), "call"):
                given = syntax.parts(call.field("arguments"))
                is_meant = syntax.field_text(call, "function") in (f"{module}.{name}", is_imported and name)
                is_old = path not in diff.before or not diff.is_new(call)
                if (
                    is_meant
                    and is_old
                    and len(given) < needed
                    and not any("splat" in each.kind() for each in given)
                ):
                    yield Problem(
                        f"It calls {name} without an argument that it now needs.",
                        path,
                        syntax.first_line(call),
                    )


def _is_called(name: SgNode, as_method: bool) -> bool:
    callee, call = (name, *name.ancestors())[as_method : as_method + 2]
    return syntax.is_same(call.field("function"), callee) and callee.text().endswith(name.text())


def broken_entry_points(diff: Diff) -> Iterator[Problem]:
    """New commands in a manifest that lead to no function or file."""
    modules = {f"/{_module(path)}": code for path, code in diff.now.items() if path.endswith(".py")}
    for path in (path for path in diff.before if path in diff.now and paths.is_manifest(path)):
        added, text = "\n".join(diff.added(path)), diff.now[path]
        for module, name in re.findall(r"""["']([\w.]+):(\w+)""", "".join(_SCRIPTS.findall(text))):
            is_own = any(f"/{module.partition('.')[0]}/" in f"{each}/" for each in modules)
            codes = [code for each, code in modules.items() if each.endswith(f"/{module.replace('.', '/')}")]
            may_exist = any(not code or mentions(code, name) or _MAKES_NAMES.search(code) for code in codes)
            if f"{module}:{name}" in added and is_own and not may_exist:
                yield Problem(f"The command leads to {module}:{name}, which does not exist.", path)
        for file in re.findall(r'"([^"]+\.[cm]?js)"(?!:)', "".join(_BIN.findall(text))):
            exists = posixpath.normpath(paths.join(paths.parent(path), file)) in diff.now
            if file in added and not exists and not re.search(r'"(build|prep[aur]\w+|compile)"|dist/', text):
                yield Problem(f"The command leads to {file}, which does not exist.", path)


def home_paths(diff: Diff) -> Iterator[Problem]:
    for path, node in diff.new_nodes("string"):
        if _HOME.match(node.text()) and not _TAKES_URL.search(diff.now[path].partition(node.text())[0][-12:]):
            reason = "This path is in one person's home folder. Take it from a setting, or make it relative."
            yield Problem(reason, path, syntax.first_line(node))
