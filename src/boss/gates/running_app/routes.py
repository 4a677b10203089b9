"""The paths that the source names, asked without a browser. They are guesses, so no refusal of one counts."""

import asyncio
import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import httpx

from boss.deploy import probe
from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.running_app.findings import HARMFUL, LOST, Findings

_ROUTE = re.compile(r"""["'`](/[a-zA-Z][\w/-]*(?:\.html|\.csv)?)["'`]""")
_FIELD = re.compile(
    r"""(?:\[|get\()["'](\w+)["']|\b(?:body|data|payload|input)\.(\w+)|(?m:^ +)(\w+): (?:str|int)"""
)
_NUMBER = re.compile(r"(?i)amount|price|cost|qty|quantity|count|cents|_id$")
_WHOLE_PAGE = re.compile(r"(?is)^200 .*?<(!doctype html|html|title)\b")
_OF_FRAMEWORKS = ("/docs", "/redoc")
_MOST_ROUTES = 20
_PRIVATE = re.compile(r"(?i)^/(admin|staff)/|/(export|backup)(\.csv)?$")
_FOR_ANYONE = re.compile(
    r"(?i)log.?[io]n|sign|auth|session|\bme$|regist|set.?up|health|ping|status|version|help|public|static|assets|csrf|config|templ|sample|forgot|reset|denied"
)


class Routes:
    def __init__(self, root: Path, files: Sequence[str]) -> None:
        source = "\n".join(read_code(root / path) for path in files if paths.is_source(path))
        named = dict.fromkeys(_ROUTE.findall(source))
        self._paths = [path for path in named if not HARMFUL.search(path) and path not in _OF_FRAMEWORKS][
            :_MOST_ROUTES
        ]
        self._fields = {"name", "text", "title", *map("".join, _FIELD.findall(source))} - {"id"}

    async def pages(self, home: str) -> list[str]:
        """Those that give a visitor a whole page, to which no link may lead."""
        async with probe.client_for(home) as client:
            return [path for path in self._paths if _WHOLE_PAGE.search(await read(client, home, path))]

    async def find_unguarded(self, home: str, found: Findings) -> None:
        """Data that a visitor gets from under a path which turns visitors away."""
        async with probe.client_for(home) as client:
            for path in (p for p in self._paths if _PRIVATE.search(p) and not _FOR_ANYONE.search(p)):
                above, reply = path.rstrip("/").rpartition("/")[0], await read(client, home, path)
                # A page may be a form to sign in with, or a shell that a script fills.
                is_data = re.match(r"200 \s*[^<\s]", reply) or (
                    reply.startswith("200 ") and "<td" in reply and not re.search("<script|password", reply)
                )
                if above in self._paths and is_data and await _turns_away(client, home + above[1:]):
                    fault = f"GET {path} answers a visitor who is not signed in, though {above} does not."
                    found.add("exposure", fault, key=path)

    async def store(self, home: str, found: Findings) -> dict[str, str]:
        """Post JSON to each. Returns those that give a text back afterwards, with it."""
        sent = {}
        async with probe.client_for(home) as client:
            for path in self._paths:
                text = found.new_text()
                body = {name: _value(name, text) for name in sorted(self._fields)}
                with contextlib.suppress(httpx.HTTPError):
                    if (await client.post(home + path[1:], json=body, timeout=10)).is_success:
                        sent[path] = text
            return {path: text for path, text in sent.items() if text in (await read(client, home, path))}


async def compare(home: str, stored: Mapping[str, str], found: Findings) -> None:
    async with probe.client_for(home) as client:
        for path, text in stored.items():
            found.counts["kept"] += 1
            if text not in await read(client, home, path, timeout_s=30):
                found.add("persistence", LOST, f"GET {path}", path)


async def read(client: httpx.AsyncClient, home: str, path: str, timeout_s: float = 5) -> str:
    """A reply's status and its first MiB, a byte to a character. Empty if there is none."""
    target = {"target": quote(path, safe="/?=&@").encode()}  # or httpx would take the dots out
    with contextlib.suppress(httpx.HTTPError, TimeoutError):
        async with asyncio.timeout(timeout_s), client.stream("GET", home, extensions=target) as reply:
            if "event-stream" not in reply.headers.get("content-type", ""):
                return f"{reply.status_code} {(await anext(reply.aiter_bytes(2**20), b'')).decode('latin-1')}"
    return ""


async def _turns_away(client: httpx.AsyncClient, url: str) -> bool:
    with contextlib.suppress(httpx.HTTPError):
        async with client.stream("GET", url, timeout=5, follow_redirects=False) as reply:
            leads_to = reply.headers.get("location", "")
            return reply.status_code == 401 or bool(re.search("(?i)(log|sign).?in", leads_to))
    return False


def _value(name: str, text: str) -> str | int:
    if _NUMBER.search(name):
        return 1
    if "url" in name:
        return f"https://example.com/{text}"
    return f"{text}@example.com" if "mail" in name else text
