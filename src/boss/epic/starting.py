"""Beginning the run of an epic or a retrospective, or carrying on one that has not ended."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.agents import choice
from boss.config.load import load_config
from boss.epic import folders, tracked
from boss.epic.requests import EpicRequest, RetroRequest
from boss.errors import SetupError
from boss.runs import lifecycle
from boss.state.places import Place, all_places, place_for
from boss.state.records import RUN, RunRecord
from boss.system.git import Git


async def start_epic(root: Path, request: EpicRequest, agent: str | None, record_to: Path | None) -> Place:
    """Refuse what cannot work, then record the request for `drive`."""
    folder, git = request.folder, Git(root)
    if request.tracker:
        tracked.require_stories(root, request.tracker, request.only)
    else:
        folders.require_buildable(root, folder, request.only)
    await folders.require_repository(git)
    _refuse_unfinished_feature(root, folder)
    if not _unfinished(place_for(root, "epic", folder)):
        await folders.require_clean(git, folder)
    if request.tracker:
        if await git.ignored([request.tracker, f"{folder}/{folders.SPEC_NAME}"]):
            raise SetupError(
                f"Git ignores {request.tracker} or its folder, and each story starts from the last commit.",
                "Take that rule out of .gitignore, and commit the planning documents.",
            )
        if place_for(root, "epic", folder).running_process() is None:
            tracked.write_folder(root, request.tracker, folder, request.only)
    return _record(root, folder, request, agent, record_to)


async def start_retro(root: Path, request: RetroRequest, agent: str | None, record_to: Path | None) -> Place:
    folders.load_stories(root / request.folder)
    await folders.require_repository(Git(root))
    return _record(root, Path(request.folder, folders.RETRO_NAME).as_posix(), request, agent, record_to)


def _record(
    root: Path, target: str, request: msgspec.Struct, agent: str | None, record_to: Path | None
) -> Place:
    place = place_for(root, "epic", target)
    last = _unfinished(place)
    chosen = last.agent if last and not agent else choice.choose(agent, load_config(root).agent)
    if last:
        recording = str(record_to.resolve()) if record_to else last.record_to
        with lifecycle.locked(place) as journal:
            journal.put(
                RUN, replace(last, request=msgspec.to_builtins(request), agent=chosen, record_to=recording)
            )
    else:
        lifecycle.begin(place, request, title=target, target=target, agent=chosen, record_to=record_to)
    return place


def _unfinished(place: Place) -> RunRecord | None:
    record = lifecycle.read_record(place)
    return record if record and record.outcome.status in lifecycle.UNFINISHED else None


def _refuse_unfinished_feature(root: Path, folder: str) -> None:
    """Or two runs would each build the same stories."""
    for place in all_places(root):
        if place.kind == "feature" and place.folder == root / folder and (record := _unfinished(place)):
            raise SetupError(
                f"{folder} belongs to the feature {place.name}, whose run is {record.outcome.status}.",
                f"Use `boss resume {place.name}`.",
            )
