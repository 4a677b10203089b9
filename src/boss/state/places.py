"""Where runs keep their state."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from boss.errors import SetupError
from boss.state.journal import FILE_NAME, Journal
from boss.system import lock
from boss.system.names import SAFE_NAME, digest, slugify

Kind = Literal["feature", "epic", "build"]
RESERVED_NAMES = ("templates", "plugins", "packs")


@dataclass(frozen=True)
class Place:
    """The home of one run: a feature's pipeline, an epic or a single build."""

    root: Path
    kind: Kind
    name: str

    @property
    def folder(self) -> Path:
        """A feature's artifacts."""
        return self.root / ".boss" / self.name

    @property
    def meta(self) -> Path:
        if self.kind == "feature":
            return self.folder / ".meta"
        return self.root / ".boss" / ".meta" / self.kind / self.name

    @property
    def lock_file(self) -> Path:
        return self.meta / "run.lock"

    @property
    def starting_lock_file(self) -> Path:
        """Held by whoever starts the run in the background, until that process holds `lock_file`."""
        return self.meta / "starting.lock"

    def exists(self) -> bool:
        return (self.meta / FILE_NAME).exists()

    def journal(self) -> Journal:
        return Journal(self.meta)

    def running_process(self) -> int | None:
        """0 while the run's process is starting, and None if there is none."""
        is_starting = lock.holder(self.starting_lock_file) is not None
        pid = lock.holder(self.lock_file)
        return 0 if is_starting and pid in (None, lock.holder(self.starting_lock_file)) else pid


def feature_place(root: Path, name: str) -> Place:
    if not SAFE_NAME.fullmatch(name) or name in RESERVED_NAMES:
        raise SetupError(
            f"{name!r} cannot be a feature's name.",
            "Use up to 80 lower-case letters, digits and inner hyphens, "
            f"other than {', '.join(RESERVED_NAMES)}.",
        )
    return Place(root, "feature", name)


def place_for(root: Path, kind: Literal["epic", "build"], target: str) -> Place:
    """The place of an epic or a build. `target` says what it works on, such as a folder's relative path."""
    return Place(root, kind, f"{slugify(target.rsplit('/', 1)[-1], limit=30)}-{digest(target)}")


def all_places(root: Path) -> list[Place]:
    """Every run in the project."""
    boss = root / ".boss"
    places = [Place(root, "feature", path.parts[-3]) for path in sorted(boss.glob(f"*/.meta/{FILE_NAME}"))]
    kind: Kind
    for kind in ("epic", "build"):
        places += [Place(root, kind, p.parent.name) for p in sorted(boss.glob(f".meta/{kind}/*/{FILE_NAME}"))]
    return places


def feature_names(root: Path) -> list[str]:
    """With those that Boss has no journal of: boss-skill's, and a fresh clone's."""
    names = sorted(path.name for path in root.glob(".boss/*/"))
    return [name for name in names if SAFE_NAME.fullmatch(name) and name not in RESERVED_NAMES]
