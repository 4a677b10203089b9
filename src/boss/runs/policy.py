"""The policy of a run: the config, plugins, packs and templates, as they were when it started."""

import difflib
import shutil
from pathlib import Path

import msgspec

from boss.config import bmad
from boss.state.journal import Journal, Key

POLICY_PATHS = (
    *(".boss/config.toml", ".boss/plugins", ".boss/packs", ".boss/templates"),
    *("harness/plugins", "harness/pipeline-packs"),
    *("_bmad/config.toml", "_bmad/config.user.toml", "_bmad/custom"),
)


class PolicyFile(msgspec.Struct, frozen=True):
    content: bytes
    executable: bool


Policy = dict[str, PolicyFile]


_KEY = Key("policy", Policy)


def current(root: Path) -> Policy:
    paths = [path for name in POLICY_PATHS for path in (root / name, *sorted((root / name).rglob("*")))]
    # Pinned too, but an installer's files: Boss never commits them.
    paths += filter(None, [root / bmad.OLDER_CONFIG, bmad.installed_customization(root)])
    return {
        path.relative_to(root).as_posix(): PolicyFile(path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
    }


def pin(journal: Journal, root: Path) -> None:
    journal.put(_KEY, current(root))


def pinned(journal: Journal) -> Policy:
    return journal.get(_KEY) or {}


def changes(journal: Journal, root: Path) -> str:
    """A diff from the pinned policy to the project's files; empty if they agree."""
    old, new = pinned(journal), current(root)

    def lines(policy: Policy, name: str) -> list[str]:
        return policy[name].content.decode(errors="replace").splitlines() if name in policy else []

    return "\n".join(
        line
        for name in sorted(old.keys() | new.keys())
        for line in difflib.unified_diff(
            lines(old, name), lines(new, name), f"{name} (pinned)", name, lineterm=""
        )
    )


def write_pinned(journal: Journal, folder: Path) -> None:
    """Write the pinned files under `folder`, at the paths that they have in the project."""
    write(pinned(journal), folder)


def write(policy: Policy, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, file in policy.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.executable else 0o644)
