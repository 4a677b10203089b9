"""Asking again for a build that stopped: it is resumed, unless someone has since decided otherwise."""

import contextlib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.agents import choice
from boss.build.assignment import Assignment, BuildResult
from boss.build.preflight import worktree_with_work
from boss.build.request import BuildRequest
from boss.config.load import load_config
from boss.errors import Paused
from boss.runs import lifecycle, resuming
from boss.runs.branching import is_unmerged
from boss.runs.run import Run, step_key
from boss.state import branches
from boss.state.places import Place, all_places, place_for
from boss.state.records import RunRecord
from boss.system.files import fingerprint
from boss.system.git import Git

_STOPPED = (*lifecycle.UNFINISHED, "failed")


def settle(root: Path, request: BuildRequest, agent: str | None) -> Place | BuildRequest:
    """The place of the stopped build, ready to go on; or the request to begin instead."""
    found = _stopped(root, request)
    if not found:
        return request
    place, record = found
    # A build of course 1 had no worktree.
    has_work = worktree_with_work(place) or (record.course == 1 and (root / record.target).is_file())
    # One that failed before it wrote anything may have failed on what has been corrected since.
    goes_on = has_work or record.outcome.status != "failed"
    if _has_only_to_land(place, record) or (goes_on and _has_same_options(record, request)):
        _prepare(place, record, agent)
        return place
    return replace(request, spec_file=record.target) if has_work and not request.story_id else request


async def awaits_merge(place: Place, request: BuildRequest) -> bool:
    """Whether this very build is done already, on a branch of its own."""
    record = lifecycle.read_record(place)
    if not record or msgspec.convert(record.request, BuildRequest).subject != request.subject:
        return False
    with contextlib.closing(place.journal()) as journal:
        own, result = branches.load(journal), journal.get(step_key(record.scope, "result"), BuildResult)
    return bool(own and result and result.status == "done" and await is_unmerged(Git(place.root), own))


def folder_with_spec(root: Path, request: BuildRequest) -> Path:
    """A stopped build's spec is in its worktree."""
    return (request.spec_file and worktree_with_work(place_for(root, "build", request.spec_file))) or root


async def go_on_or_begin_again(run: Run) -> Run:
    """Unfinished work is set aside if its worktree is gone, or a person has since changed the spec."""
    workspace, spec_file = run.workspace, run.record.target
    if not run.has_done("target"):
        if not worktree_with_work(run.place):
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


def _stopped(root: Path, request: BuildRequest) -> tuple[Place, RunRecord] | None:
    for place in all_places(root):
        record = lifecycle.read_record(place) if place.kind == "build" else None
        if record and record.outcome.status in _STOPPED:
            earlier = msgspec.convert(record.request, BuildRequest)
            if earlier.subject == request.subject or record.target == request.spec_file:
                return place, record
    return None


def _has_same_options(record: RunRecord, request: BuildRequest) -> bool:
    """Options that are left out stand, except for the halt after planning."""
    earlier = msgspec.convert(record.request, BuildRequest).assignment
    return request.assignment in (earlier, Assignment(halt_after_planning=earlier.halt_after_planning))


def _has_only_to_land(place: Place, record: RunRecord) -> bool:
    with contextlib.closing(place.journal()) as journal:
        return journal.has(step_key(record.scope, "built"))


def _prepare(place: Place, record: RunRecord, agent: str | None) -> None:
    if changes := resuming.policy_changes(place):
        raise Paused(
            resuming.undecided_policy(changes).message,
            f"Run `{record.resume_command}` with --accept-policy or --keep-policy.",
        )
    chosen = choice.choose(agent, load_config(place.root).agent) if agent else None
    resuming.prepare(place, accept_policy=False, send_back=None, agent=chosen)
