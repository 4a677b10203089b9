"""`[gates]`: thresholds, commands and waivers."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

import msgspec

from boss.config.table import Seconds, Table
from boss.system.environment import Isolation

Reason = Annotated[str, msgspec.Meta(pattern=r"\S")]


class ToolchainConfig(Table, frozen=True):
    """One `[[gates.toolchains]]` entry. A command that is given replaces the one that `kind` would run."""

    folder: str = "."
    kind: Literal["python", "node", "go", "rust"] | None = None
    python: str = ""
    install: str = ""
    build: str = ""
    lint: str = ""
    types: str = ""
    test: str = ""
    junit: str = ""
    coverage_report: str = ""

    def __post_init__(self) -> None:
        if bool(self.test) != bool(self.junit):
            raise ValueError("`test` and `junit` go together, since an exit code does not show what ran")
        if self.coverage_report and not self.test:
            raise ValueError("`coverage_report` needs the `test` command that writes it")
        for path in map(PurePosixPath, (self.folder, self.junit, self.coverage_report)):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"`{path}` must be a relative path inside the project")


class GatesConfig(Table, frozen=True):
    coverage: Annotated[float, msgspec.Meta(ge=0, le=100)] = 70
    timeout_s: Seconds = 1800
    sandbox: bool | None = None
    pass_env: list[str] = []
    readable: list[str] = []
    writable: list[str] = []
    not_source: list[str] = []
    toolchains: list[ToolchainConfig] = []
    waive: dict[str, Reason] = {}

    @property
    def isolation(self) -> Isolation:
        return Isolation(self.sandbox, self.pass_env, self.readable, self.writable)
