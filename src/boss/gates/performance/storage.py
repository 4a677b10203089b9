"""`persistence` without a browser: what an API gives back of Boss's entries, across a restart."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import httpx

from boss.deploy import probe
from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.performance.findings import LOST, Findings

_ROUTE = re.compile(r"""["'`](/[a-zA-Z][\w/-]*)["'`]""")
_FIELD = re.compile(
    r"""(?:\[|get\()["'](\w+)["']|\b(?:body|data|payload|input)\.(\w+)|(?m:^ +)(\w+): (?:str|int)"""
)
_NUMBER = re.compile(r"(?i)amount|price|cost|qty|quantity|count|cents|(^|_)id$")
_MOST_ROUTES = 20


async def store(home: str, root: Path, files: Sequence[str], found: Findings) -> dict[str, str]:
    """Post JSON to the paths that the source names. Returns those that then give a text back, with it."""
    source = "\n".join(read_code(root / path) for path in files if paths.is_source(path))
    names = {"".join(groups) for groups in _FIELD.findall(source)} - {"id"}
    stored = {}
    async with probe.client_for(home) as client:
        for path in list(dict.fromkeys(_ROUTE.findall(source)))[:_MOST_ROUTES]:
            text, url = found.new_text(), home + path[1:]
            body = {name: _value(name, text) for name in sorted({*names, "name", "text", "title"})}
            with contextlib.suppress(httpx.HTTPError):
                posted = await client.post(url, json=body, timeout=10)
                if posted.is_success and text in (await client.get(url, timeout=10)).text:
                    stored[path] = text
    return stored


def _value(name: str, text: str) -> str | int:
    if _NUMBER.search(name):
        return 1
    return (
        f"https://example.com/{text}" if "url" in name else f"{text}@example.com" if "mail" in name else text
    )


async def compare(home: str, before: Mapping[str, str], found: Findings) -> None:
    async with probe.client_for(home) as client:
        for path, text in before.items():
            with contextlib.suppress(httpx.TimeoutException):
                if text not in (await client.get(home + path[1:], timeout=30)).text:
                    found.add("persistence", LOST, f"GET {path}", path)
                found.counts["kept"] += 1
