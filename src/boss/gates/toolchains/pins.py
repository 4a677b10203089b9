"""The version at which a project pins a linter that is not among its dependencies."""

import re
from collections.abc import Iterator
from pathlib import Path

from boss.gates.change import read_code
from boss.gates.toolchains.temp_checkout import TempCheckout

_PYTHON_FILES = ("*requirements*.txt", "requirements/*.txt", "pyproject.toml", "tox.*", "noxfile.py")
_WORKFLOWS = (".github/workflows/*", ".gitlab-ci.yml")
_VERSION = r"""['"]?v?(\d+(?:\.\d+)*)\b"""


def python_requirements(checkout: TempCheckout, folder: str, tool: str) -> list[str]:
    """What to install for a tool, with its plugins or stubs. Without a pin, that is its newest version."""
    for path in _files(checkout, folder, f"*requirements*{tool}*.txt", f"requirements/{tool}.txt"):
        return [re.sub(r"(?m)^-[cer] .*", "", read_code(path))]  # those paths lead nowhere from the cache
    if hook := _hook(checkout, folder, tool):
        listed = re.search(r"additional_dependencies:\s*(\[.*\]|\[[^]]*\]|(?:\s*- (?!id:).*)+)", hook[0])
        entries = re.sub(r"#.*", "", listed[1]) if listed else ""
        further = re.findall(r"\w[\w.-]*(?:\[\w+\])?(?:,? ?[<>=!~]=? ?[\w.*]+)*", entries)
        return [f"{tool}=={hook[1]}", *further]
    for path in _files(checkout, folder, *_PYTHON_FILES, *_WORKFLOWS):
        if pin := re.search(rf"(?<![\w-]){tool} ?(?:==|@) ?{_VERSION}", read_code(path)):
            return [f"{tool}=={pin[1]}"]
    return [tool]


def golangci_version(checkout: TempCheckout, folder: str) -> str:
    """Empty if the project pins none."""
    pin = re.compile(rf"golangci-lint(?:@|:|-action@.*\n(?:(?!\s*- ).*\n)*?\s*version: *){_VERSION}")
    found = (pin.search(read_code(path)) for path in _files(checkout, folder, *_WORKFLOWS, "Makefile"))
    pinned = next(filter(None, found), None) or _hook(checkout, folder, "golangci-lint")
    return pinned[1] if pinned else ""


def _hook(checkout: TempCheckout, folder: str, tool: str) -> re.Match[str] | None:
    """The entry of pre-commit's config for a tool's own repository, with the version as its group."""
    entry = re.compile(
        rf"repo: *\S*/(?:mirrors-)?{tool}\b[^/\n]*\n(?s:(?!repo:).)*?"
        rf"rev: *(?:\w{{40}}.*frozen: *)?{_VERSION}(?s:(?!repo:).)*"
    )
    texts = map(read_code, _files(checkout, folder, ".pre-commit-config.y*ml"))
    return next(filter(None, map(entry.search, texts)), None)


def _files(checkout: TempCheckout, folder: str, *patterns: str) -> Iterator[Path]:
    for home in dict.fromkeys((checkout.root / folder, checkout.root, checkout.top)):
        for pattern in patterns:
            yield from sorted(home.glob(pattern))
