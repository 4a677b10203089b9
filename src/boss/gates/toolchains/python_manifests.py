"""What a Python project's manifests declare."""

import posixpath
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from boss.gates.change import read_code
from boss.gates.toolchains.temp_checkout import NotReady

_FOR_CHECKS = re.compile(r"(?i)dev(elop(ment)?)?|test(s|ing)?|e2e|lint(ing)?|typ(es|ing)")
_REQUIREMENTS = re.compile(
    rf"(({_FOR_CHECKS.pattern[4:]})[_-])?requirements([_/-](base|{_FOR_CHECKS.pattern[4:]}))?\.txt"
)


@dataclass(frozen=True)
class Manifests:
    folder: Path

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self._read("pyproject.toml")

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(read_code(self.folder / name))
        except tomllib.TOMLDecodeError as error:
            raise NotReady(f"{name} is not valid TOML: {error}.", "failed") from error

    @cached_property
    def locked(self) -> list[str]:
        """The versions in Poetry's or PDM's lock file, of the packages that have one, from an index."""
        entries = [*self._read("poetry.lock").get("package", []), *self._read("pdm.lock").get("package", [])]
        versions: dict[str, set[str]] = {}
        for entry in entries:
            if "version" in entry and not entry.keys() & {"source", "git", "path", "url"}:
                versions.setdefault(entry["name"], set()).add(entry["version"])
        return [f"{name}=={min(found)}" for name, found in versions.items() if len(found) == 1]

    def table(self, *keys: str) -> dict[str, Any]:
        table = self.pyproject
        for key in keys:
            table = found if isinstance(found := table.get(key), dict) else {}
        return table

    @cached_property
    def requirement_files(self) -> list[str]:
        found = [*self.folder.glob("*requirements*.txt"), *self.folder.glob("requirements/*.txt")]
        names = sorted(path.relative_to(self.folder).as_posix() for path in found)
        return [name for name in names if _REQUIREMENTS.fullmatch(name)]

    @property
    def groups(self) -> list[str]:
        return [name for name in self.table("dependency-groups") if _FOR_CHECKS.fullmatch(name)]

    @property
    def extras(self) -> list[str]:
        return [
            name for name in self.table("project", "optional-dependencies") if _FOR_CHECKS.fullmatch(name)
        ]

    @property
    def listed(self) -> list[str]:
        """The dependencies under [project], with the extras that checks need."""
        extras = (self.table("project", "optional-dependencies")[name] for name in self.extras)
        return [*self.table("project").get("dependencies", []), *(each for extra in extras for each in extra)]

    @property
    def unlisted(self) -> list[str]:
        """Dependencies in tables that `uv pip` does not read: uv's older one, and Poetry's."""
        groups = [name for name in self.table("tool", "poetry", "group") if _FOR_CHECKS.fullmatch(name)]
        tables = [("dev-dependencies",), *(("group", name, "dependencies") for name in groups)]
        tables += [] if self.is_package else [("dependencies",)]
        poetry = [
            _poetry_requirement(name, wanted)
            for keys in tables
            for name, wanted in self.table("tool", "poetry", *keys).items()
            if name != "python"
        ]
        return [*self.table("tool", "uv").get("dev-dependencies", []), *poetry]

    @property
    def is_package(self) -> bool:
        declared = "build-system" in self.pyproject or (self.folder / "setup.py").is_file()
        declared = declared and self.table("tool", "poetry").get("package-mode", True)
        return bool(self.table("tool", "uv").get("package", declared))

    @cached_property
    def names(self) -> set[str]:
        """The packages that the project and its checks depend on."""
        lists = [
            self.listed,
            self.unlisted,
            *(self.table("dependency-groups")[name] for name in self.groups),
            *(read_code(self.folder / name).splitlines() for name in self.requirement_files),
        ]
        found = (
            re.match(r"\s*([\w.-]+)", entry)
            for entries in lists
            for entry in entries
            if isinstance(entry, str)
        )
        return {match[1].lower() for match in found if match}

    @property
    def builds_nothing(self) -> bool:
        """An editable install only points to its source: it compiles nothing, and writes no version file."""
        backend = self.table("build-system").get("build-backend", "setuptools")
        steps = (
            (self.folder / "setup.py").exists(),
            self.table("project").get("dynamic"),
            self.table("tool", "hatch", "build", "hooks"),
            self.table("tool", "poetry").get("build"),
            self.table("tool", "setuptools").get("ext-modules"),
        )
        is_known = re.match(r"setuptools|hatchling|flit_core|poetry|uv_build", str(backend))
        return bool(is_known) and not any(steps)


def _poetry_requirement(name: str, wanted: object) -> str:
    """In pip's notation. A constraint that has none, such as `^1 || ^2`, is left out."""
    options: dict[str, Any] = wanted if isinstance(wanted, dict) else {"version": wanted}
    name += f"[{','.join(options['extras'])}]" if options.get("extras") else ""
    if "path" in options:
        return f"{name} @ {posixpath.join('.', options['path'])}"
    if "git" in options or "url" in options:
        revision = "".join(f"@{options[key]}" for key in ("rev", "tag", "branch") if key in options)
        return f"{name} @ {options.get('url') or 'git+' + options['git']}{revision}"
    version = str(options.get("version", "")).replace(" ", "")
    if not (short := re.fullmatch(r"([~^]?)(\d+(?:\.\d+)*)", version)):
        return name + version if re.fullmatch(r"(([<>]=?|[=!~]=)[\w.*]+,?)+", version) else name
    sign, numbers = short[1], short[2].split(".")
    fixed = 2 if sign == "~" else next((n for n, part in enumerate(numbers, 1) if int(part)), len(numbers))
    return f"{name}>={short[2]},=={'.'.join(numbers[:fixed])}.*" if sign else f"{name}=={version}"
