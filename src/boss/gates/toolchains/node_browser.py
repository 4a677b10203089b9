"""The coverage of source that runs in a page or a subprocess, which is matched to files by its text."""

import base64
import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.reports.browser import Script, SourceMap
from boss.gates.toolchains.base import REPORTERS, Toolchain
from boss.gates.toolchains.node_compiled import build_command, without_output
from boss.gates.toolchains.node_package import Package
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout
from boss.system.files import plain_text

_RECORDS = "boss-pages"
_MAP_URL = re.compile(r"(?m)^//# sourceMappingURL=(\S+)")
_NO_USABLE_MAP = (ValueError, LookupError, OSError, msgspec.DecodeError)
_IMPORTED = re.compile(r"""\b(from|import)\s*\(?['"][^'"\n]*['"]""")
_COMMENTS_FOR_TOOLS = re.compile(r"//# source(Mapping)?URL=.*")


def recording(folder: Path, package: Package, env: Mapping[str, str]) -> dict[str, str]:
    """The variables with which a test run records its pages and subprocesses into a folder."""
    has_pages = any("playwright" in name for name in package.dependencies)
    options = {**os.environ, **env}.get("NODE_OPTIONS", "")
    for name in ["subprocess.cjs", *(["browser.cjs"] if has_pages else [])]:
        options += f" --require={json.dumps(str(REPORTERS / 'node' / name), ensure_ascii=False)}"
    (folder / _RECORDS).mkdir()
    return {"BOSS_BROWSER_COVERAGE": str(folder / _RECORDS), "NODE_OPTIONS": options}


def recorded(folder: Path) -> list[Script]:
    return [
        Script.read(log.with_suffix(".js").read_bytes().decode(errors="replace"), log.read_bytes())
        for log in sorted((folder / _RECORDS).glob("*.jsonl"))
    ]


async def lines_run(
    toolchain: Toolchain, checkout: TempCheckout, scripts: Sequence[Script]
) -> set[tuple[str, int]]:
    """A script is one of the sources, or has a source map, or is what the project's tsc makes of a source."""
    if not scripts:
        return set()
    sources = _Sources(toolchain, checkout)
    ran = [(script.text, script.own_lines()) for script in scripts if sources.named(script.text)]
    if built := [script for script in scripts if not sources.named(script.text)]:
        maps = await _source_maps(toolchain, checkout)
        for script in built:
            with contextlib.suppress(*_NO_USABLE_MAP):
                ran += script.source_lines(maps.get(_bare(script.text)) or _map_of(script.text))
    return {(path, line) for text, lines in ran if (path := sources.named(text)) for line in lines}


class _Sources:
    def __init__(self, toolchain: Toolchain, checkout: TempCheckout) -> None:
        code = (path for path in checkout.files if toolchain.owns(path) and paths.is_code(path))
        # Of files with the same text, one is taken to have run: the source, rather than its copy in `dist`.
        self._exact = {_bare(read_code(checkout.root / p)): p for p in sorted(code, key=paths.is_source)}
        self._alike: dict[str, list[str]] = {}
        for text, path in self._exact.items():
            self._alike.setdefault(_IMPORTED.sub("", text), []).append(path)

    def named(self, text: str) -> str | None:
        """The file with this text, or the only one that differs in import paths, as Vite serves it."""
        alike = self._alike.get(_IMPORTED.sub("", _bare(text)), [])
        return alike[0] if len(alike) == 1 else self._exact.get(_bare(text))


def _bare(text: str) -> str:
    return _COMMENTS_FOR_TOOLS.sub("", plain_text(text)).rstrip()


async def _source_maps(toolchain: Toolchain, checkout: TempCheckout) -> dict[str, SourceMap]:
    """By the text of each script that is built already, or that tsc builds now."""
    folder = toolchain.folder
    maps = {text: found for _, text, found in _maps_on_disk(checkout.root / folder) if found.sources_content}
    if command := build_command(Package(checkout.root / folder)):
        with without_output(checkout, folder) as copy, contextlib.suppress(NotReady, *_NO_USABLE_MAP):
            await copy.run(command, folder, toolchain.env)
            for home, text, found in _maps_on_disk(copy.root / folder):
                # `tsc --build` refuses --inlineSources. These maps are new, so the files are their sources.
                texts: list[str | None] = [name and read_code(home / name) for name in found.sources]
                maps.setdefault(text, SourceMap(found.mappings, found.sources, texts))
    return maps


def _maps_on_disk(root: Path) -> Iterator[tuple[Path, str, SourceMap]]:
    """The folder, text and source map of each script that has one."""
    for folder, inner, names in os.walk(root):
        inner[:] = set(inner) - {"node_modules", ".git", ".boss"}
        for path in (Path(folder, name) for name in names if name.endswith((".js", ".mjs"))):
            with contextlib.suppress(*_NO_USABLE_MAP):
                text = read_code(path)
                yield path.parent, _bare(text), _map_of(text, path.parent)


def _map_of(text: str, folder: Path | None = None) -> SourceMap:
    url = _MAP_URL.findall(text)[-1]
    if folder and not url.startswith("data:"):
        return msgspec.json.decode(read_code(folder / url), type=SourceMap)
    return msgspec.json.decode(base64.b64decode(url.partition(",")[2]), type=SourceMap)
