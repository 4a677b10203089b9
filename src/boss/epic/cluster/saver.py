"""On a worker: putting a story's journal and files in its ref after each step, and restoring them."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from boss.agents.caller import REPLIES, A
from boss.agents.tasks import Reply
from boss.epic.cluster import call_records
from boss.epic.cluster.story_ref import FILES, PROGRESS, StoryRef, WorkerProgress, transcript_entry
from boss.runs.run import Run
from boss.state.activities import ACTIVITIES
from boss.state.budget import BUDGETS
from boss.state.journal import Key
from boss.state.records import CALLS, CallRecord, agent_label
from boss.system import snapshots

T = TypeVar("T")
_STAYS_HERE = ("guard/", "conversation/", "gate-results/", "step/epic/worktree", ACTIVITIES, BUDGETS, CALLS)
_UNSENT_EVENTS = ("activity", "call")
_OBJECT_ID = re.compile(rb'"([0-9a-f]{40}|[0-9a-f]{64})"')
_TRANSCRIPT_BYTES = 256 * 1024


@dataclass(frozen=True)
class SavingRun(Run):
    save: Callable[[], Awaitable[None]] = field(kw_only=True)

    async def step(self, name: str, shape: type[T], action: Callable[[], Awaitable[T]], doing: str = "") -> T:
        result = await super().step(name, shape, action, doing)
        await self.save()
        return result

    async def once(self, name: str, action: Callable[[], Awaitable[Any]]) -> None:
        await super().once(name, action)
        await self.save()

    async def ask(self, name: str, shape: type[A], **task: Any) -> A:
        answer = await super().ask(name, shape, **task)
        if task.get("access") != "write":  # a writer's files are settled only when its step ends
            await self.save()
        return answer


class Saver:
    def __init__(self, run: Run, story_ref: StoryRef, progress: WorkerProgress) -> None:
        self._run, self._story_ref, self._progress = run, story_ref, progress
        self._turn = asyncio.Lock()
        self._seen_event = 0
        self._seen_ids: set[bytes] = set()
        self._sent_calls = {call.id: call for call in progress.calls}

    async def restore(self) -> None:
        """Make a new journal, and a worktree at the saved commit, what they were at the last save."""
        journal = self._run.journal
        with journal.transaction():
            for key, value in self._progress.records.items():
                journal.put(Key(key, msgspec.Raw), value)
        await self._story_ref.restore_refs(self._progress)
        if FILES in self._story_ref.entries:
            await snapshots.check_out(self._run.git, self._story_ref.entries[FILES])

    async def after_step(self) -> None:
        async with self._turn:
            if self._records() != self._progress.records:
                await self._save("Save a step", self._progress)

    async def finish(self, **ending: Any) -> None:
        """The last save, with `built` or `stop` if the build came to an end."""
        async with self._turn:
            await self._save("Leave the story", replace(self._progress, **ending))

    def calls(self) -> list[CallRecord]:
        run = self._run
        return call_records.public(c for c in run.caller.ledger.calls.values() if c.id.startswith(run.scope))

    async def _save(self, message: str, progress: WorkerProgress) -> None:
        git, records, calls = self._run.git, self._records(), self.calls()
        events, seen_event = self._new_events()
        progress = replace(
            progress, fruitless=0, records=records, calls=calls, events=progress.events + events
        )
        named = set(_OBJECT_ID.findall(b" ".join(records.values())))
        trees = await self._trees_among(named - self._seen_ids)
        # While a reviewer is at work, the tree may hold edits that its guard has yet to undo.
        if not any(call.status == "running" for call in calls):
            trees[FILES] = await snapshots.take(git)
            progress = replace(progress, head=await git.head())
        progress = replace(progress, refs=progress.refs | await self._set_aside(progress))
        ended = [c for c in calls if c.status != "running" and c != self._sent_calls.get(c.id)]
        files = {PROGRESS: msgspec.json.encode(progress), **self._transcripts(ended)}
        commits = [progress.built.commit if progress.built else "", progress.head, *progress.refs.values()]
        await self._story_ref.add(message, files, trees, commits)
        self._progress, self._seen_event, self._seen_ids = progress, seen_event, named
        self._sent_calls |= {call.id: call for call in ended}

    def _records(self) -> dict[str, msgspec.Raw]:
        """An agent's conversations stay on its machine, so the next worker must not try to continue one."""
        records = {k: v for k, v in self._run.journal.encoded().items() if not k.startswith(_STAYS_HERE)}
        for key in (key for key in records if key.startswith(REPLIES)):
            reply = msgspec.json.decode(records[key], type=Reply)
            records[key] = msgspec.json.encode(Reply(reply.answer, agent_label(reply.agent)))
        return {key: msgspec.Raw(value) for key, value in records.items()}

    def _new_events(self) -> tuple[list[tuple[str, str, str]], int]:
        last = self._run.journal.last_seq()
        events = self._run.journal.events(after=self._seen_event, limit=last)
        return [(e.kind, e.subject, e.text) for e in events if e.kind not in _UNSENT_EVENTS], last

    async def _trees_among(self, ids: set[bytes]) -> dict[str, str]:
        """The snapshots that the journal names, which no commit holds."""
        if not ids:
            return {}
        listing = await self._run.git.text("cat-file", "--batch-check", stdin=b"\n".join(ids) + b"\n")
        rows = [line.split() for line in listing.splitlines()]
        return {f"snapshot-{row[0]}": row[0] for row in rows if row[1] == "tree"}

    async def _set_aside(self, progress: WorkerProgress) -> dict[str, str]:
        text = msgspec.json.encode([progress.records, progress.events]).decode()
        named = set(snapshots.SAVED_REF.findall(text)) - set(progress.refs)
        return {ref: commit for ref in sorted(named) if (commit := await self._run.git.resolve(ref))}

    def _transcripts(self, calls: list[CallRecord]) -> dict[str, bytes]:
        paths = {transcript_entry(call): self._run.journal.folder / call.transcript for call in calls}
        return {
            name: path.read_bytes()[-_TRANSCRIPT_BYTES:] for name, path in paths.items() if path.is_file()
        }
