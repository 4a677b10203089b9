"""Beginning a run, carrying it out, and recording how it ended."""

import asyncio
import contextlib
import dataclasses
import sqlite3
import tempfile
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.agents import health
from boss.agents.caller import Caller
from boss.config.load import load_config
from boss.errors import Blocked, BossError, Paused, SetupError
from boss.gates import waivers
from boss.runs import policy, renaming, upgrade
from boss.runs.destination import Destination
from boss.runs.run import Approver, Run
from boss.runs.workspace import Workspace
from boss.state.journal import Journal
from boss.state.records import RUN, STEPS_VERSION, Outcome, RunRecord, RunStatus
from boss.state.run_dirs import RunDirectory
from boss.system import disk, leftovers, lock, process_marks, worktrees
from boss.system.awake import kept_awake
from boss.system.files import write_atomic
from boss.system.git import Git
from boss.system.lists import listed
from boss.system.names import digest
from boss.system.secrets import mask

Loop = Callable[[Run], Awaitable[Outcome]]
UNFINISHED: tuple[RunStatus, ...] = ("running", "paused", "interrupted")


@contextlib.contextmanager
def locked_journal(run_dir: RunDirectory) -> Iterator[Journal]:
    """The journal of a directory in which no other run is going on."""
    with (
        contextlib.closing(run_dir.journal()) as journal,
        lock.exclusive(run_dir.lock_file, what=run_dir.name),
    ):
        upgrade.refuse_newer(journal)
        yield journal


def record_request(
    run_dir: RunDirectory,
    request: msgspec.Struct,
    *,
    title: str,
    resume_name: str,
    agent: str,
    record_to: Path | None = None,
) -> None:
    """Record a request as a new attempt, and pin the policy."""
    waivers.check_names(load_config(run_dir.project_root), run_dir.project_root)
    with locked_journal(run_dir) as journal, journal.transaction():
        last = journal.get(RUN)
        record = RunRecord(
            title=title,
            resume_name=resume_name,
            request=msgspec.to_builtins(request),
            agent=agent,
            record_to=str(record_to.resolve()) if record_to else None,
            attempt=last.attempt + 1 if last else 1,
            started_at=time.time(),
            outcome=Outcome("running"),
            steps_version=STEPS_VERSION,
        )
        journal.put(RUN, record)
        policy.pin(journal, run_dir.project_root)


def read_record(run_dir: RunDirectory) -> RunRecord | None:
    """The directory's latest run. One whose process was killed reads as interrupted."""
    if not run_dir.exists():
        return None
    alive = run_dir.running_process() is not None
    with contextlib.closing(run_dir.journal()) as journal:
        record = journal.get(RUN)
    if record and record.outcome.status == "running" and not alive and run_dir.running_process() is None:
        return replace(record, outcome=_interrupted(record))
    return record


async def start_or_resume(run_dir: RunDirectory, loop: Loop, approver: Approver | None = None) -> Outcome:
    """Run the recorded request, from where it stopped. Cancelling this interrupts the run."""
    with locked_journal(run_dir) as journal:
        current_loop = _with_agent_check(loop)
        async with kept_awake():
            while True:
                try:
                    return await _run_and_record(run_dir, journal, current_loop, approver)
                except renaming.Rename as request:
                    run_dir, current_loop = renaming.rename(run_dir, journal, request.name), loop


def _with_agent_check(loop: Loop) -> Loop:
    async def checked(run: Run) -> Outcome:
        await health.check_agents(run.record.agent, run.config.agent, run.journal, run.directory.project_root)
        return await loop(run)

    return checked


async def _run_and_record(
    run_dir: RunDirectory, journal: Journal, loop: Loop, approver: Approver | None
) -> Outcome:
    process_mark = digest(str(run_dir.meta))
    with process_marks.marking(process_mark), tempfile.TemporaryDirectory(prefix="boss-") as policy_dir:
        record = journal.get(RUN)
        if record is None:
            raise SetupError(f"{run_dir.name} has no run to resume.", "Start one with `boss run`.")
        record = replace(record, outcome=Outcome("running"), ended_at=None)
        journal.put(RUN, record)
        if survivors := process_marks.kill_marked(process_mark):
            journal.log("note", "", f"Ended {survivors} processes that an interrupted run had left")
        try:
            is_new_build = run_dir.kind == "build" and not journal.last_seq()  # it halts at another's lock
            for path in [] if is_new_build else await leftovers.clear(Git(run_dir.project_root)):
                journal.log("note", "", f"Removed {path}, which a killed process had left")
            run = _open_run(run_dir, record, journal, Path(policy_dir), approver)
            outcome = await loop(await upgrade.convert_older_run(run))
        except (asyncio.CancelledError, Exception) as error:
            outcome = _stopped_by(error, record)
            if outcome.reason.startswith(_UNEXPECTED):
                write_atomic(run_dir.meta / "crash.log", mask(traceback.format_exc()), private=True)
        with contextlib.suppress(sqlite3.OperationalError), journal.transaction():  # the disk may be full
            record = journal.get(RUN) or record
            journal.put(RUN, replace(record, outcome=outcome, ended_at=time.time()))
            journal.log("run", run_dir.name, f"{outcome.status}. {outcome.reason}".strip())
        return outcome


def _open_run(
    run_dir: RunDirectory, record: RunRecord, journal: Journal, policy_dir: Path, approver: Approver | None
) -> Run:
    policy.write_pinned(journal, policy_dir)
    config = load_config(policy_dir)
    caller = Caller(record.agent, config, journal, Path(record.record_to) if record.record_to else None)
    git = Git(run_dir.project_root)
    workspace = Workspace(
        Destination(git, journal), worktrees.folder_for(run_dir.project_root, record.agent), config
    )
    return Run(run_dir, record, journal, config, policy_dir, caller, git, workspace, approver, record.scope)


def next_attempt(run: Run) -> Run:
    """The same request from its beginning, because what the run had done no longer holds."""
    record = replace(run.record, attempt=run.record.attempt + 1)
    run.journal.put(RUN, record)
    return dataclasses.replace(run, record=record, scope=record.scope)


@contextlib.asynccontextmanager
async def in_workspace(run: Run, *, keep_if_stopped: bool = False) -> AsyncIterator[Run]:
    """The run, working in its own worktree. That is kept only while a resumed run would need it.

    `keep_if_stopped` is for work that is uncommitted between steps.
    """
    workspace, destination = run.workspace, run.workspace.destination
    await workspace.open(run.directory.name)
    await run.caller.guards.discard_forbidden_changes(workspace.git, destination.user_repo)
    edits = await destination.edits()
    try:
        yield dataclasses.replace(run, git=workspace.git)
    except BossError:
        if not keep_if_stopped and workspace.worktree and await workspace.has_landed_all():
            await workspace.close()
        raise
    else:
        await workspace.close()
    finally:
        with contextlib.suppress(BossError, OSError, sqlite3.OperationalError):
            if changed := sorted(path for path, _ in (await destination.edits()).items() - edits.items()):
                run.log(
                    "warning",
                    f"{listed(changed, 8)} changed in the project's folder during the run. Boss neither used "
                    "nor touched that. If it was not you, an agent wrote outside its worktree.",
                )


_UNEXPECTED = "Boss met an error that it did not expect"


def _stopped_by(error: BaseException, record: RunRecord) -> Outcome:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, asyncio.CancelledError):
        return _interrupted(record)
    resume = f"`{record.resume_command}`"
    error = disk.explain(error, f"run {resume}") or error
    if isinstance(error, BossError):
        status: RunStatus = "paused" if isinstance(error, Paused) else "failed"
        return Outcome(
            "blocked" if isinstance(error, Blocked) else status, error.exit_code, error.message, error.fix
        )
    return Outcome(
        "failed", 1, f"{_UNEXPECTED}: {error!r}", f"crash.log in its .meta folder has more. Try {resume}."
    )


def _interrupted(record: RunRecord) -> Outcome:
    return Outcome("interrupted", 130, "The run was interrupted.", f"Run `{record.resume_command}`.")
