"""The version at which a project pins a linter that is not among its dependencies."""

import re
from collections.abc import Iterator
from pathlib import Path

from boss.gates.change import read_code
from boss.gates.toolchains.site import Site

_PYTHON_FILES = ("*requirements*.txt", "requirements/*.txt", "pyproject.toml", "tox.*", "noxfile.py")
_WORKFLOWS = (".github/workflows/*", ".gitlab-ci.yml")
_VERSION = r"""['"]?v?(\d+(?:\.\d+)*)\b"""


def python_requirements(site: Site, folder: str, tool: str) -> list[str]:
    """What to install for a tool, with its plugins or stubs. Without a pin, that is its newest version."""
    for path in _files(site, folder, f"*requirements*{tool}*.txt", f"requirements/{tool}.txt"):
        return [re.sub(r"(?m)^-[cer] .*", "", read_code(path))]  # those paths lead nowhere from the cache
    if hook := _hook(site, folder, tool):
        listed = re.search(r"additional_dependencies:\s*(\[.*\]|\[[^]]*\]|(?:\s*- (?!id:).*)+)", hook[0])
        entries = re.sub(r"#.*", "", listed[1]) if listed else ""
        further = re.findall(r"\w[\w.-]*(?:\[\w+\])?(?:,? ?[<>=!~]=? ?[\w.*]+)*", entries)
        return [f"{tool}=={hook[1]}", *further]
    for path in _files(site, folder, *_PYTHON_FILES, *_WORKFLOWS):
        if pin := re.search(rf"(?<![\w-]){tool} ?(?:==|@) ?{_VERSION}", read_code(path)):
            return [f"{tool}=={pin[1]}"]
    return [tool]


def golangci_version(site: Site, folder: str) -> str:
    """Empty if the project pins none."""
    pin = re.compile(rf"golangci-lint(?:@|:|-action@.*\n(?:(?!\s*- ).*\n)*?\s*version: *){_VERSION}")
    found = (pin.search(read_code(path)) for path in _files(site, folder, *_WORKFLOWS, "Makefile"))
    pinned = next(filter(None, found), None) or _hook(site, folder, "golangci-lint")
    return pinned[1] if pinned else ""


def _hook(site: Site, folder: str, tool: str) -> re.Match[str] | None:
    """The entry of pre-commit's config for a tool's own repository, with the version as its group."""
    entry = re.compile(
        rf"repo: *\S*/(?:mirrors-)?{tool}\b[^/\n]*\n(?s:(?!repo:).)*?"
        rf"rev: *(?:\w{{40}}.*frozen: *)?{_VERSION}(?s:(?!repo:).)*"
    )
    texts = map(read_code, _files(site, folder, ".pre-commit-config.y*ml"))
    return next(filter(None, map(entry.search, texts)), None)


def _files(site: Site, folder: str, *patterns: str) -> Iterator[Path]:
    for home in dict.fromkeys((site.root / folder, site.root, site.top)):
        for pattern in patterns:
            yield from sorted(home.glob(pattern))
