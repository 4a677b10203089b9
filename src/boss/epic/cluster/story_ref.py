"""A story's ref on the remote, which carries its work. Each hand-out and each saved step adds a commit.

A commit is added only on top of the one that its writer saw last. So whoever writes shuts out everyone who
wrote before, however sure they are that the story is still theirs.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import TypeVar

import msgspec

from boss.epic.cluster.remote import SharedRemote
from boss.epic.dispatch import BuiltStory, StoryRequest
from boss.runs.policy import Policy
from boss.state.budget import Amounts, Budget
from boss.state.checkpoints import Checkpoint
from boss.state.records import CallRecord

T = TypeVar("T")
INPUT, PROGRESS, FILES = "brief.json", "progress.json", "files"
FETCHED = "refs/boss/fetched/"


class Superseded(Exception):
    """Someone else has written to the story's ref."""


class WorkerInput(msgspec.Struct, frozen=True):
    """What the coordinator writes for the worker."""

    turn: int
    request: StoryRequest = msgspec.field(name="order")
    scope: str
    project: str
    """The project's folder within its repository."""
    policy: Policy
    calls: list[CallRecord]
    """This story's so far."""
    others: list[CallRecord]
    """Sums of what else draws on the story's budget and the run's."""
    budget: Budget | None = None
    elsewhere: Amounts = Amounts()
    """What `others` take from the run's allowance."""
    approvals: list[Checkpoint] = []
    """Those with a comment for the agents."""
    subject_ticket: str = ""
    """What `{ticket}` stands for in commit subjects."""


class WorkerError(msgspec.Struct, frozen=True):
    exit_code: int
    message: str
    fix: str


class WorkerProgress(msgspec.Struct, frozen=True):
    """What the workers write. The working tree that goes with it is the ref's `FILES` entry."""

    claim: tuple[int, int] = (0, 0)
    """The turn and the attempt of the worker that has the story."""
    worker: str = ""
    fruitless: int = 0
    """How many workers have claimed the story since anything was last saved."""
    head: str = ""
    records: dict[str, msgspec.Raw] = {}
    calls: list[CallRecord] = []
    events: list[tuple[str, str, str]] = []
    refs: dict[str, str] = {}
    """Work that the build set aside."""
    built: BuiltStory | None = None
    stop: WorkerError | None = None


class StoryRef:
    def __init__(self, remote: SharedRemote, name: str, reader: str) -> None:
        """`reader` names the local ref that holds what was fetched."""
        self.remote, self.tip = remote, ""
        self.entries: dict[str, str] = {}
        """The object of each name at the tip."""
        self._name, self._local, self._git = name, FETCHED + reader, remote.git
        self._trees: set[str] = set()

    async def fetch(self) -> None:
        tip = await self.remote.fetch(self._name, self._local)
        listed = await self._git.nul_separated("ls-tree", "-z", "--full-tree", tip) if tip else []
        rows = [entry.split(maxsplit=3) for entry in listed]
        self.tip, self.entries = tip, {name: oid for _, _, oid, name in rows}
        self._trees = {name for _, kind, _, name in rows if kind == "tree"}

    async def read(self, name: str, shape: type[T]) -> T | None:
        return msgspec.json.decode(await self.content(name), type=shape) if name in self.entries else None

    async def content(self, name: str) -> bytes:
        return await self._git.raw("cat-file", "blob", self.entries[name])

    async def add(
        self,
        message: str,
        files: Mapping[str, bytes],
        trees: Mapping[str, str] | None = None,
        commits: Iterable[str] = (),
    ) -> None:
        """Push a commit with these entries changed, which takes `commits` along as further parents."""
        git, entries, folders = self._git, {**self.entries, **(trees or {})}, self._trees | set(trees or ())
        for name, content in files.items():
            entries[name] = await git.text("hash-object", "-w", "--stdin", stdin=content)
        listing = "".join(
            f"{'040000 tree' if name in folders else '100644 blob'} {oid}\t{name}\0"
            for name, oid in entries.items()
        )
        tree = await git.text("mktree", "-z", stdin=listing.encode())
        parents = [word for oid in dict.fromkeys([self.tip, *commits]) if oid for word in ("-p", oid)]
        commit = await git.text("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree)
        if not await self.remote.move(self._name, self.tip, commit):
            raise Superseded
        self.tip, self.entries, self._trees = commit, entries, folders

    async def drop_copy(self) -> None:
        await self._git.run_unchecked("update-ref", "-d", self._local)

    async def close(self) -> None:
        """Remove it from the remote, once this repository has all that it needs."""
        if tip := await self.remote.tip(self._name):
            await self.remote.move(self._name, tip, "")
        await self.drop_copy()

    async def restore_refs(self, progress: WorkerProgress) -> None:
        for ref, commit in progress.refs.items():
            if ref.startswith("refs/boss/saved/"):
                await self._git.raw("update-ref", ref, commit)


def policy_digest(policy: Policy) -> str:
    return hashlib.sha256(msgspec.json.encode(policy, order="sorted")).hexdigest()


def transcript_entry(call: CallRecord) -> str:
    return call.transcript.replace("/", "-")
