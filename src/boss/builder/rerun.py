"""Asking again for a build that stopped: it is resumed, unless someone has since decided otherwise."""

import contextlib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.agents import choice
from boss.builder.assignment import Assignment, BuildResult
from boss.builder.preflight import worktree_with_work
from boss.builder.request import BuildRequest
from boss.config.load import load_config
from boss.errors import Paused
from boss.runs import lifecycle, resuming
from boss.runs.branching import is_unmerged
from boss.runs.run import Run, step_key
from boss.state import branches
from boss.state.journal import Key
from boss.state.records import RunRecord
from boss.state.run_dirs import RunDirectory, all_run_dirs, run_dir_for
from boss.system.files import fingerprint
from boss.system.git import Git

_STOPPED = (*lifecycle.UNFINISHED, "failed")


def settle(root: Path, request: BuildRequest, agent: str | None) -> RunDirectory | BuildRequest:
    """The place of the stopped build, ready to go on; or the request to begin instead."""
    found = _stopped(root, request)
    if not found:
        return request
    run_dir, record = found
    # A build of course 1 had no worktree.
    has_work = worktree_with_work(run_dir) or (record.course == 1 and (root / record.target).is_file())
    # One that failed before it wrote anything may have failed on what has been corrected since.
    goes_on = has_work or record.outcome.status != "failed"
    if _has_only_to_land(run_dir, record) or (goes_on and _has_same_options(record, request)):
        _prepare(run_dir, record, agent)
        return run_dir
    return replace(request, spec_file=record.target) if has_work and not request.story_id else request


async def awaits_merge(run_dir: RunDirectory, request: BuildRequest) -> bool:
    """Whether this very build is done already, on a branch of its own."""
    record = lifecycle.read_record(run_dir)
    if not record or msgspec.convert(record.request, BuildRequest).subject != request.subject:
        return False
    with contextlib.closing(run_dir.journal()) as journal:
        own, result = branches.load(journal), journal.get(Key(step_key(record.scope, "result"), BuildResult))
    return bool(own and result and result.status == "done" and await is_unmerged(Git(run_dir.root), own))


def folder_with_spec(root: Path, request: BuildRequest) -> Path:
    """A stopped build's spec is in its worktree."""
    return (request.spec_file and worktree_with_work(run_dir_for(root, "build", request.spec_file))) or root


async def go_on_or_begin_again(run: Run) -> Run:
    """Unfinished work is set aside if its worktree is gone, or a person has since changed the spec."""
    workspace, spec_file = run.workspace, run.record.target
    if not run.has_done("target"):
        if not worktree_with_work(run.directory):
            await workspace.close()
        return run
    if run.has_done("built") or not run.has_done("take-records"):
        return run
    if not workspace.worktree:
        run.log("warning", "The build's worktree is gone, so it starts again")
    elif workspace.checkout.lent.get(spec_file, "") != fingerprint(run.project.root / spec_file):
        run.log("warning", f"{spec_file} changed while the build was stopped, so it starts again from that")
    else:
        return run
    await workspace.close()
    return lifecycle.next_attempt(run)


def _stopped(root: Path, request: BuildRequest) -> tuple[RunDirectory, RunRecord] | None:
    for run_dir in all_run_dirs(root):
        record = lifecycle.read_record(run_dir) if run_dir.kind == "build" else None
        if record and record.outcome.status in _STOPPED:
            earlier = msgspec.convert(record.request, BuildRequest)
            if earlier.subject == request.subject or record.target == request.spec_file:
                return run_dir, record
    return None


def _has_same_options(record: RunRecord, request: BuildRequest) -> bool:
    """Options that are left out stand, except for the halt after planning."""
    earlier = msgspec.convert(record.request, BuildRequest).assignment
    return request.assignment in (earlier, Assignment(halt_after_planning=earlier.halt_after_planning))


def _has_only_to_land(run_dir: RunDirectory, record: RunRecord) -> bool:
    with contextlib.closing(run_dir.journal()) as journal:
        return journal.has(step_key(record.scope, "built"))


def _prepare(run_dir: RunDirectory, record: RunRecord, agent: str | None) -> None:
    if changes := resuming.policy_changes(run_dir):
        raise Paused(
            resuming.undecided_policy(changes).message,
            f"Run `{record.resume_command}` with --accept-policy or --keep-policy.",
        )
    chosen = choice.choose(agent, load_config(run_dir.root).agent) if agent else None
    resuming.prepare(run_dir, accept_policy=False, send_back=None, agent=chosen)
