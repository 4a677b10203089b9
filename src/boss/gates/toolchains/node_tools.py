"""How a Node package is built, linted and type-checked."""

import re

from boss.gates.toolchains.base import Tool
from boss.gates.toolchains.node_package import Package
from boss.gates.toolchains.temp_checkout import TempCheckout

_SCRIPTS = {"build": "build", "lint": "lint", "types": "(test:)?type-?check|check[:-]types"}
_LINTERS = {
    "*eslint*.*": ["eslint", "."],
    "biome.json*": ["biome", "lint", "--max-diagnostics=9999"],
    ".oxlintrc*": ["oxlint", "."],
}
_FOR_ALL_MEMBERS = re.compile(
    r"\bpnpm\b[^&;]* (-r|--recursive|--filter|-F)\b|--workspaces?\b| -ws?\b|\b(workspaces|turbo|lerna|nx)\b"
)


def tools(checkout: TempCheckout, package: Package) -> list[Tool]:
    """A member of a workspace leaves to the root what the root's tool does for it."""
    top = package.top(checkout.root)
    if top == package:
        return list(_own(package).values())
    shared = _own(top)
    return [
        tool
        for check, tool in _own(package).items()
        if check not in shared
        or (_script(package, check) and not _FOR_ALL_MEMBERS.search(top.scripts.get(_script(top, check), "")))
    ]


def _own(package: Package) -> dict[str, Tool]:
    own = {
        check: Tool(check, f"npm run {name}", ["npm", "run", "--silent", name], script=package.scripts[name])
        for check in _SCRIPTS
        if (name := _script(package, check))
    }
    linters: list[list[str]] = [[name] for name in ("xo", "standard") if name in package.dependencies]
    linters += [command for config, command in _LINTERS.items() if package.has_file(config)]
    for command in linters:
        own.setdefault("lint", Tool("lint", command[0], command))
    if package.has_file("tsconfig.json"):
        compiler = "vue-tsc" if "vue-tsc" in package.dependencies else "tsc"
        own.setdefault("types", Tool("types", compiler, [compiler, "--noEmit", "--pretty", "false"]))
    return own


def _script(package: Package, check: str) -> str:
    """The name of the script for a check, unless that cannot fail or rewrites the code."""
    for name, text in package.scripts.items():
        checks_types = check == "types" and name in ("types", "test:types") and re.match(r"ts(c|go)\b", text)
        is_named = checks_types or re.fullmatch(_SCRIPTS[check], name)
        if is_named and not package.cannot_fail(name) and not re.search(r"--(fix|write)\b", text):
            return name
    return ""
