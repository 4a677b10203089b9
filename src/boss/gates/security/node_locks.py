"""The lock files of pnpm and Yarn, in the form that `npm audit` reads."""

import json
import re
from pathlib import Path

_NAME = r"(?:@[\w.-]+/)?[\w.-]+"
_VERSION = r"\d+\.\d+\.\d+(?:-[\w.-]+)?"
_ENTRIES = {
    # `/name/1.0.0:` in version 5, `/name@1.0.0:` in 6, and `name@1.0.0:` since.
    "pnpm-lock.yaml": re.compile(rf"(?m)^  '?/?({_NAME})[@/]({_VERSION})"),
    # An alias is `alias@npm:name@^1`.
    "yarn.lock": re.compile(
        rf'(?m)^"?(?:{_NAME}@npm:(?={_NAME}@))?({_NAME})@(?!workspace:|link:|file:|portal:).*\n'
        rf' +version:? "?({_VERSION})'
    ),
}
NAMES = tuple(_ENTRIES)


def write_for_npm(name: str, text: str, folder: Path) -> None:
    """Each package is an alias in a flat tree, so that two versions of one can stand side by side."""
    found = {f"p{number}": each for number, each in enumerate(sorted(set(_ENTRIES[name].findall(text))))}
    root = {
        "dependencies": {alias: f"npm:{package}@{version}" for alias, (package, version) in found.items()}
    }
    packages = {
        f"node_modules/{alias}": {"name": package, "version": version}
        for alias, (package, version) in found.items()
    }
    (folder / "package.json").write_text(json.dumps(root))
    lock = {"lockfileVersion": 3, "packages": {"": root, **packages}}
    (folder / "package-lock.json").write_text(json.dumps(lock))
