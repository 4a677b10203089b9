"""The project's apps: where each lives, and the record of its releases."""

import contextlib
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from boss.config.deploy import DeployConfig
from boss.deploy.launch import Launch
from boss.deploy.process_tree import ProcessTree
from boss.errors import SetupError
from boss.system import scratch_home
from boss.system.files import write_atomic
from boss.system.git import Git, GitError
from boss.system.names import digest, slugify
from boss.system.project import repository_top

T = TypeVar("T")
SWITCH_VARIABLE = "BOSS_SWITCH"
_OWNER_FILE = ".project"


class Release(msgspec.Struct, frozen=True):
    number: int
    commit: str
    feature: str
    time: str
    root: str
    launch: Launch
    config: DeployConfig
    variables: dict[str, str]
    url_path: str = msgspec.field(default="/", name="path")
    """What follows the port in the app's URL: the front page, or the health path of an app that has none."""

    @property
    def is_legacy_placeholder(self) -> bool:
        """It stands for an app that ran there, until the first real release takes over."""
        return self.number == 0


class Backup(msgspec.Struct, frozen=True):
    name: str
    release: int
    """The one that left the data like this."""
    failed: bool = False
    """It is what a release left when it failed to start, and no rollback restores it."""


class Switch(msgspec.Struct, frozen=True):
    """A change of release. Boss asks for it, and the app runner carries it out or undoes it."""

    to: Release
    requester_pid: int = msgspec.field(name="asked_by")
    port: int
    was_running: bool
    backup: Backup | None
    """For today's data. It is complete from the phase `starting` on."""
    backup_to_restore: Backup | None = msgspec.field(default=None, name="restore")
    phase: Literal["asked", "copying", "starting"] = "asked"
    id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    """The supervisor that is started for this switch has it as SWITCH_VARIABLE."""


class AppState(msgspec.Struct, frozen=True):
    port: int = 0
    releases: list[Release] = []
    """The last one serves."""
    backups: list[Backup] = []
    last_number: int = 0
    last_feature: str = ""
    boss_sets_data_dir: bool = msgspec.field(default=True, name="has_data_dir")
    """False for an adopted app that already reads DATA_DIR, and whose data is where it goes without it."""
    switch: Switch | None = None
    failure: str = ""
    """Why the last switch was undone."""
    undone_at: float = 0
    warnings: list[str] = []

    @property
    def current(self) -> Release | None:
        return self.releases[-1] if self.releases else None

    def backup_of(self, release: Release) -> Backup | None:
        backups = [each for each in self.backups if each.release == release.number and not each.failed]
        return backups[-1] if backups else None


class StartRecord(msgspec.Struct, frozen=True):
    """The latest start."""

    processes: ProcessTree = msgspec.field(name="family")
    port: int
    url: str | None = None
    """None until the app has answered."""
    started_at: float = 0
    restarts: list[float] = []
    """When the supervisor last had to start it again."""
    status_code: int | None = None
    failure: str = ""
    """Why it did not come up; while it is starting again, why it did not last time."""


@dataclass(frozen=True)
class App:
    project: Path
    name: str
    folder: Path

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.folder / "app.log"

    def lock_file(self, holder: Literal["release", "supervisor", "runner"]) -> Path:
        return self.folder / f"{holder}.lock"

    def release_folder(self, number: int) -> Path:
        return self.folder / "releases" / str(number)

    def backup_folder(self, backup: Backup) -> Path:
        return self.folder / "backups" / backup.name

    def state(self) -> AppState:
        return read(self.folder / "releases.json", AppState) or AppState()

    def save(self, state: AppState) -> None:
        write_atomic(self.folder / "releases.json", msgspec.json.encode(state))

    def last_start(self) -> StartRecord | None:
        return read(self.folder / "app.json", StartRecord)

    def save_start(self, record: StartRecord) -> None:
        write_atomic(self.folder / "app.json", msgspec.json.encode(record))


def read(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise SetupError(f"{path} is damaged: {error}.", "Restore it, or move it aside.") from error


def named(project: Path, name: str) -> App:
    """Its folder does not exist before its first release."""
    home = (
        _apps_folder_of(project)
        or scratch_home.apps_folder() / f"{slugify(project.name)}-{uuid.uuid4().hex[:6]}"
    )
    return App(project, name, home / name)


def from_folder(folder: Path) -> App:
    return App(_path_in(folder.parent / _OWNER_FILE), folder.name, folder)


def create(app: App) -> None:
    if not (record := app.folder / "releases.json").exists() and any(app.folder.glob("releases/[1-9]*")):
        raise SetupError(
            f"{record} is missing, so the app's releases and backups would be taken for leftovers.",
            f"Restore it. Or stop the app, move {app.folder} aside, release again, and copy your data back.",
        )
    try:
        app.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        app.folder.mkdir(exist_ok=True)
    except (PermissionError, NotADirectoryError) as error:
        raise SetupError(
            f"Cannot make {app.folder} for the app: {error.strerror}.",
            "Set BOSS_APPS_HOME to a folder that you can write to.",
        ) from error
    write_atomic(app.folder.parent / _OWNER_FILE, os.fsencode(app.project))
    write_atomic(_pointer_file(app.project), os.fsencode(app.folder.parent))


def released(project: Path) -> list[App]:
    home = _apps_folder_of(project)
    found = [App(project, path.name, path) for path in sorted(home.glob("*/"))] if home else []
    return [app for app in found if app.state().releases]


def _apps_folder_of(project: Path) -> Path | None:
    """It follows a project that was moved. A copy, or a new project at the same path, does not share it."""
    if (
        not _pointer_file(project).is_file()
        or not ((home := _path_in(_pointer_file(project))) / _OWNER_FILE).is_file()
    ):
        return None
    owner = _path_in(home / _OWNER_FILE)
    is_copy = owner != project and _pointer_file(owner).is_file() and _path_in(_pointer_file(owner)) == home
    return None if is_copy else home


def _pointer_file(project: Path) -> Path:
    """In git's folder, where `git clean` leaves it."""
    if top := repository_top(project):
        with contextlib.suppress(GitError):
            git_folder = top / ".git" if (top / ".git").is_dir() else Git(top).layout.own
            return git_folder / f"boss-apps-{digest(str(project.relative_to(top)))}"
    return project / ".boss" / ".meta" / "apps"


def _path_in(file: Path) -> Path:
    return Path(os.fsdecode(file.read_bytes()))
