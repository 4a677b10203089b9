"""A package.json: what it declares."""

import json
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from boss.gates.change import read_code
from boss.gates.toolchains.temp_checkout import NotReady

_NO_OP = r"(echo\b[^&|;]*|true|:|exit 0|node -e [\"']*(0|process\.exit\(0?\))?[\"']*)"
_CANNOT_FAIL = re.compile(rf"\s*{_NO_OP}(\s*(&&|;)\s*{_NO_OP})*\s*|.*(\|\||;)\s*{_NO_OP}\s*")


@dataclass(frozen=True)
class Package:
    folder: Path

    @cached_property
    def manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(read_code(self.folder / "package.json") or "{}")
        except json.JSONDecodeError as error:
            raise NotReady(f"package.json is not valid JSON: {error}.", "failed") from error
        return manifest if isinstance(manifest, dict) else {}

    def _table(self, key: str) -> dict[str, str]:
        table = self.manifest.get(key)
        return {name: str(value) for name, value in table.items()} if isinstance(table, dict) else {}

    @property
    def scripts(self) -> dict[str, str]:
        return self._table("scripts")

    @property
    def dependencies(self) -> dict[str, str]:
        return self._table("dependencies") | self._table("devDependencies")

    @property
    def is_workspace(self) -> bool:
        return "workspaces" in self.manifest or self.has_file("pnpm-workspace.yaml")

    def top(self, within: Path) -> "Package":
        """The root of its workspace, or else itself."""
        outer = (Package(path) for path in self.folder.parents if path.is_relative_to(within))
        return next((package for package in outer if package.is_workspace), self)

    def has_file(self, pattern: str) -> bool:
        return any(self.folder.glob(pattern))

    def cannot_fail(self, script: str) -> bool:
        return bool(_CANNOT_FAIL.fullmatch(self.scripts.get(script, "")))

    def invocation(self, word: str) -> list[str]:
        """The words of the first command among the test scripts that has `word` in it."""
        names = sorted((name for name in self.scripts if name.startswith(("test", "unit"))), key=len)
        for command in (part for name in names for part in re.split(r"&&|\|\||;", self.scripts[name])):
            if re.search(rf"(^|[\s/]){word}(\.js)?(\s|$)", command):
                try:
                    return shlex.split(command)
                except ValueError:
                    return command.split()
        return []

    def installed(self, name: str) -> Path | None:
        """Where Node would find a package from here."""
        homes = (folder / "node_modules" / name for folder in (self.folder, *self.folder.parents))
        return next((home for home in homes if (home / "package.json").is_file()), None)
