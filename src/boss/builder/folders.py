"""Where planning documents and specs are kept, as a project's `_bmad` config says."""

import re
from pathlib import Path

import msgspec

from boss.config import bmad
from boss.errors import SetupError

BUILDS = ".boss/_builds"
"""For the specs of a project that never used BMAD. No feature can have this name."""
_FOLDERS = {
    "output_folder": "_bmad-output",
    "planning_artifacts": "{output_folder}/planning-artifacts",
    "implementation_artifacts": "{output_folder}/implementation-artifacts",
}


class Folders(msgspec.Struct, frozen=True):
    """Relative to the project root, unless they are outside it."""

    planning: str
    implementation: str


def load_folders(policy_root: Path, root: Path) -> Folders:
    values = {key: bmad.setting(policy_root, key) or default for key, default in _FOLDERS.items()}

    def folder(key: str) -> str:
        value = values[key].replace("{output_folder}", values["output_folder"]).replace("\\", "/")
        if unknown := re.search(r"\{(?!project-root\})[\w-]+\}", value):
            raise SetupError(
                f"The _bmad config has {unknown[0]} in {key}, and Boss has no value for that.",
                "Write the folder out. Only {project-root} and {output_folder} are filled in.",
            )
        return project_path(root, value.replace("{project-root}/{project-root}", "{project-root}"))

    uses_bmad = any((root / name).exists() for name in ("_bmad", "_bmad-output"))
    uses_bmad = (
        uses_bmad or (policy_root / "_bmad").exists() or bool(bmad.installed_customization(policy_root))
    )
    return Folders(folder("planning_artifacts"), folder("implementation_artifacts") if uses_bmad else BUILDS)


def project_path(root: Path, written: str | Path) -> str:
    """A path that may start with `{project-root}`, relative to the root if it is inside."""
    path = (root / str(written).replace("{project-root}", str(root))).resolve()
    return (path.relative_to(root.resolve()) if path.is_relative_to(root.resolve()) else path).as_posix()
