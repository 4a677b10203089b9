"""All that passes through Temporal: ids and figures. The work itself is in the story's ref, in git."""

import functools
import hashlib
import importlib.metadata
from pathlib import Path

import msgspec

from boss.errors import SetupError
from boss.state.records import CallRecord

WORKFLOW, ACTIVITY = "BossStory", "build_story"
REFUSED = "Refused"
"""The type of failure with which a worker leaves a story to others, as not its kind."""
UNABLE = "Unable"
"""The type of failure with which a worker gives back a story that it should have been able to build."""
_BEATS_PER_TAKEOVER, _SLOWEST_BEAT_S = 15, 2


class Unreachable(SetupError):
    """The server, the remote or a worker is not there. That may pass."""


class Ticket(msgspec.Struct, frozen=True):
    """A story's workflow, and its activity, are given this."""

    version: str
    remote: str
    """The remote's id. Its address may differ between machines, and may hold a password."""
    name: str
    turn: int
    """Goes up each time that the coordinator hands the story out."""
    policy: str
    """The digest of the pinned policy, whose files may be source code and so stay in the story's ref."""
    takeover_s: float

    @property
    def workflow_id(self) -> str:
        return f"boss-{self.name}-{self.turn}"

    @property
    def beat_s(self) -> float:
        return min(self.takeover_s / _BEATS_PER_TAKEOVER, _SLOWEST_BEAT_S)


class Heartbeat(msgspec.Struct, frozen=True):
    """A heartbeat's details."""

    attempt: int
    saved: str
    """The latest commit of the story's ref. Empty until this attempt has claimed the story."""
    calls: list[CallRecord]


class WorkerIdentity(msgspec.Struct, frozen=True):
    """A worker's identity in Temporal, from which a coordinator learns who is there."""

    name: str
    version: str
    remotes: list[str]

    def __str__(self) -> str:
        return f"{self.name} boss/{self.version} {','.join(self.remotes)}"

    @classmethod
    def parse(cls, identity: str) -> "WorkerIdentity | None":
        name, _, rest = identity.rpartition(" boss/")
        version, _, remotes = rest.partition(" ")
        return cls(name, version, remotes.split(",")) if name else None


@functools.cache
def version() -> str:
    """With a digest of the code, since two checkouts of one release may record steps differently."""
    package, code = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        code.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{importlib.metadata.version('boss-pipeline')}+{code.hexdigest()[:8]}"
