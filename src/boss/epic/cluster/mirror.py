"""Copying what a remote story does into the run's journal, where the budgets and the views find it."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from boss.agents import transcript
from boss.epic.cluster import call_records
from boss.epic.cluster.story_ref import PROGRESS, StoryRef, WorkerProgress, transcript_entry
from boss.epic.progress import set_status, story_record
from boss.runs.run import Run
from boss.state.journal import Key
from boss.state.records import CALLS, CallRecord
from boss.system.files import write_atomic


class Mirror:
    """Steps and test results are never copied: what decides a landing is measured here."""

    def __init__(self, run: Run, story_ref: StoryRef) -> None:
        self._run, self._story_ref = run, story_ref
        self._key = Key(f"cluster-events/{run.scope}", int)
        self._copied: dict[str, str] = {}

    def calls(self) -> list[CallRecord]:
        return self._run.journal.under(CALLS + self._run.scope)

    def note_calls(self, calls: Iterable[CallRecord], *, live: bool) -> None:
        """Unless `live`, nobody is working on the story, so no call is running."""
        run, known = self._run, {call.id: call for call in self.calls()}
        with run.journal.transaction():
            for call in call_records.latest(known.values(), (c for c in calls if c.id.startswith(run.scope))):
                before = known.get(call.id)
                call = _by_this_clock(call if live else call_records.cut_short(call), before, run)
                if call == before:
                    continue
                run.journal.put(CALLS + call.id, call)
                if call.started_at >= run.record.started_at:
                    run.caller.ledger.update(call)
                if not before or before.status != call.status == "running":
                    run.journal.log("call", call.id, f"{call.role} started {call.kind}")

    async def catch_up(self) -> WorkerProgress:
        """Fetch the story's ref, and copy the events and transcripts that are new."""
        run, story_ref = self._run, self._story_ref
        await story_ref.fetch()
        progress = await story_ref.read(PROGRESS, WorkerProgress) or WorkerProgress()
        with run.journal.transaction():
            if progress.worker and progress.worker != story_record(run.journal, run.story).worker:
                set_status(run.journal, run.story, "running", worker=progress.worker)
                run.log("story", f"on worker {progress.worker}")
            for event in progress.events[run.journal.get(self._key) or 0 :]:
                run.journal.log(*event)
            run.journal.put(self._key, len(progress.events))
        for call in progress.calls:
            name = transcript_entry(call)
            if story_ref.entries.get(name) != self._copied.get(name):
                write_atomic(run.journal.folder / transcript.name(call.id), await story_ref.content(name))
                self._copied[name] = story_ref.entries[name]
        return progress


def _by_this_clock(call: CallRecord, before: CallRecord | None, run: Run) -> CallRecord:
    """A worker's clock may be off, and a call that seems older than the run would escape its budget."""
    start = before.started_at if before else min(max(call.started_at, run.record.started_at), time.time())
    end = call.ended_at and start + max(call.ended_at - call.started_at, 0)
    counting_from = call.counting_from and start + call.counting_from - call.started_at
    return replace(call, started_at=start, ended_at=end, counting_from=counting_from)
