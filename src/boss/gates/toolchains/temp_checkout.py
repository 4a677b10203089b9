"""Where a toolchain's commands run."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from boss.gates import paths
from boss.system.environment import Command, Completed, Environment, Isolation, NoSandbox

REPORTS_VARIABLE = "BOSS_REPORTS"
_SANDBOX_HINT = "The sandbox lets it write outside the project only to folders that gates.writable names."
_NO_NETWORK = re.compile(
    r"(?i)dns error|failed to (fetch|download)|connection (refused|reset)|timed out|ENOTFOUND|EAI_AGAIN"
    r"|ECONN|ENETUNREACH|ENOTCACHED|network (is unreachable|was disabled|connectivity)|no such host"
)


class NotReady(Exception):
    """A toolchain cannot do its job: `unavailable` if the machine is at fault, `failed` if the project is."""

    def __init__(self, detail: str, status: Literal["unavailable", "failed"] = "unavailable") -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status


@dataclass(frozen=True)
class TempCheckout:
    root: Path
    """The project's folder in a throwaway checkout."""
    origin: Path
    """The same folder in the person's own checkout."""
    store: Path
    """Boss's installs and build caches, in the git folder that the project's worktrees share."""
    files: Sequence[str]
    env: Mapping[str, str]
    timeout_s: float
    isolation: Isolation = field(default_factory=Isolation)
    depth: int = 0
    """How far below the top of its repository the project is."""
    slot: int = 0
    writable: Sequence[Path] = ()

    @property
    def environment(self) -> Environment:
        return Environment(self.root, self.origin, self.isolation, self.writable)

    def top_of(self, root: Path) -> Path:
        return (root, *root.parents)[self.depth]

    @property
    def top(self) -> Path:
        return self.top_of(self.root)

    @property
    def origin_top(self) -> Path:
        return self.top_of(self.origin)

    @property
    def build_cache(self) -> Path:
        """This checkout's alone while it lasts, and only used by checkouts that ended before it was made."""
        return self.store / "slots" / str(self.slot)

    async def run(
        self,
        command: Command,
        folder: str,
        env: Mapping[str, str] | None = None,
        *,
        stdin: str = "",
        reports: Path | None = None,
    ) -> Completed:
        """`reports` is where the command may write outside the tree. Raises NotReady if it cannot start."""
        if not (self.root / folder).is_dir():
            raise NotReady(f"The folder {folder} does not exist.", "failed")
        variables = {"CI": "1", "NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1", **self.env, **(env or {})}
        if "playwright" in str(command):  # it sets FORCE_COLOR, and Node warns on stderr if both are set
            del variables["NO_COLOR"]
        environment = self.environment
        if reports:
            variables[REPORTS_VARIABLE] = str(reports)
            environment = replace(environment, writable=[*environment.writable, reports])
        try:
            result = await environment.run(
                command, folder=folder, timeout_s=self.timeout_s, env=variables, stdin=os.fsencode(stdin)
            )
        except NoSandbox as lack:
            raise NotReady(lack.message) from lack
        if result.could_not_start:
            raise NotReady(f"`{result.command}` could not start (exit {result.code}): {result.tail(500)}")
        return result

    async def install(self, command: Command, folder: str, env: Mapping[str, str] | None = None) -> None:
        """Only these commands may write to the store, so no test changes what others run with."""
        result = await replace(self, writable=[*self.writable, self.store]).run(command, folder, env)
        if not result.ok:
            outside = result.timed_out or _NO_NETWORK.search(result.tail())
            detail = f"Dependencies could not be installed. {self.failure(result)}"
            raise NotReady(detail, "unavailable" if outside else "failed")

    def failure(self, result: Completed, name: str = "") -> str:
        ending = f"ended with exit {result.code}"
        if result.timed_out:
            ending = f"was stopped after {self.timeout_s:g} s (gates.timeout_s)"
        hint = f"\n{_SANDBOX_HINT}" if "read-only file system" in result.tail(2000).lower() else ""
        return f"`{name or result.command}` {ending}:\n{result.tail(2000)}{hint}".rstrip(":\n")

    def locate(self, name: str, folder: str) -> str | None:
        """The project file that a report means by a path or by a dotted class name."""
        path = os.path.relpath(
            self.root / folder / name.removeprefix("file://").replace("\\", "/"), self.root
        )
        if path in self._known:
            return path
        words = name.replace("\\", "/").split("/") if name.endswith(paths.CODE) else name.split(".")
        for end in range(len(words), 0, -1):
            tail = "/" + "/".join(words[:end])
            found = [
                file
                for file in self._by_name.get(words[end - 1], [])
                if f"/{file}".endswith((tail, tail + Path(file).suffix)) and paths.is_under(file, folder)
            ]
            if len(found) == 1:
                return found[0]
        return None

    def locate_source(self, name: str, folder: str) -> str | None:
        """Also a file that git ignores, so that source which is hidden that way comes to light."""
        path = self.root / folder / name
        inside = os.path.relpath(path, self.root)
        return inside if not inside.startswith("..") and os.path.isfile(path) else self.locate(name, folder)  # noqa: PTH113

    @cached_property
    def _known(self) -> set[str]:
        return set(self.files)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for file in self.files:
            if file.endswith(paths.CODE):
                for key in (Path(file).name, Path(file).stem):
                    index.setdefault(key, []).append(file)
        return index


@contextlib.contextmanager
def report_folder() -> Iterator[Path]:
    """New for each command and outside the tree, so that no report in it is stale."""
    with tempfile.TemporaryDirectory(prefix="boss-reports-", ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()


def search_path(*first: Path) -> str:
    return os.pathsep.join([*map(str, first), os.environ.get("PATH", os.defpath)])
