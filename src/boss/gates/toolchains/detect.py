"""Finding a project's toolchains."""

from dataclasses import replace
from pathlib import PurePosixPath

from boss.config.gates import GatesConfig
from boss.gates import paths
from boss.gates.toolchains.base import Toolchain
from boss.gates.toolchains.go import Go
from boss.gates.toolchains.node import Node
from boss.gates.toolchains.python import Python
from boss.gates.toolchains.rust import Rust
from boss.gates.toolchains.temp_checkout import TempCheckout

_MANIFESTS: dict[type[Toolchain], tuple[str, ...]] = {
    Python: ("pyproject.toml", "setup.py", "requirements.txt", "pytest.ini"),
    Node: ("package.json",),
    Go: ("go.mod",),
    Rust: ("Cargo.toml",),
}


def detect(checkout: TempCheckout, config: GatesConfig) -> list[Toolchain]:
    """The configured toolchains, or else those that the project's manifests and tests show."""
    kinds = {kind.kind: kind for kind in _MANIFESTS}
    found = [
        kinds.get(entry.kind or "", Toolchain)("/".join(PurePosixPath(entry.folder).parts), entry)
        for entry in config.toolchains
    ] or [kind(folder) for kind in _MANIFESTS for folder in _folders(kind, checkout)]
    return [
        replace(
            one,
            nested=[o.folder for o in found if o.kind == one.kind and _is_inside(o.folder, one.folder)],
            runs_e2e="e2e" not in config.waive,
        )
        for one in found
    ]


def _is_inside(folder: str, outer: str) -> bool:
    return folder != outer and paths.is_under(folder, outer)


def _folders(kind: type[Toolchain], checkout: TempCheckout) -> list[str]:
    files = [path for path in checkout.files if not paths.is_sample(path) and not path.startswith(".")]
    code = [path for path in files if path.endswith(kind.suffixes)]
    folders = {
        paths.parent(path)
        for path in files
        if PurePosixPath(path).name in _MANIFESTS[kind] and kind.is_project(checkout, path)
    }
    if any(
        kind.needs_no_manifest(checkout, path)
        for path in code
        if not any(paths.is_under(path, f) for f in folders)
    ):
        folders.add("")
    return sorted(folder for folder in folders if any(paths.is_under(path, folder) for path in code))
