"""Beginning the run of an epic or a retrospective, or carrying on one that has not ended."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from boss.agents import choice
from boss.config.load import load_config
from boss.epic import folders, tracked
from boss.epic.requests import EpicRequest, RetroRequest
from boss.errors import SetupError
from boss.gates import readiness
from boss.gates.subject import Subject
from boss.runs import branching, lifecycle
from boss.state.places import Place, all_places, place_for
from boss.state.records import RUN, RunRecord
from boss.system.git import Git


async def start_epic(
    root: Path, request: EpicRequest, agent: str | None, record_to: Path | None, wish: branching.Wish
) -> Place:
    """Refuse what cannot work, then record the request for `drive`."""
    folder, git = request.folder, Git(root)
    if request.tracker:
        tracked.require_stories(root, request.tracker, request.only)
    else:
        folders.require_buildable(root, folder, request.only)
    await folders.require_repository(git)
    _refuse_unfinished_feature(root, folder)
    place, config = place_for(root, "epic", folder), load_config(root)
    if not (last := _unfinished(place)):
        await folders.require_clean(git, folder)
    if request.tracker and await git.ignored([request.tracker, f"{folder}/{folders.SPEC_NAME}"]):
        raise SetupError(
            f"Git ignores {request.tracker} or its folder, and each story starts from the last commit.",
            "Take that rule out of .gitignore, and commit the planning documents.",
        )
    agent = _agent(place, agent)
    if not request.cluster:  # whose workers have their own tools
        await readiness.require_tools(("gate0", "gate1"), Subject(git, config, root))
    await branching.choose(
        place,
        config,
        wish,
        title=Path(folder).name,
        agent=agent,
        inputs=folders.inputs(folder),
        is_continued=bool(last),
    )
    if request.tracker and place.running_process() is None:
        tracked.write_folder(place, request.tracker, folder, request.only)
    return _record(place, folder, request, agent, record_to)


async def start_retro(root: Path, request: RetroRequest, agent: str | None, record_to: Path | None) -> Place:
    folders.load_stories(root / request.folder)
    await folders.require_repository(Git(root))
    target = Path(request.folder, folders.RETRO_NAME).as_posix()
    place = place_for(root, "epic", target)
    return _record(place, target, request, _agent(place, agent), record_to)


def _agent(place: Place, named: str | None) -> str:
    last = _unfinished(place)
    return last.agent if last and not named else choice.choose(named, load_config(place.root).agent)


def _record(place: Place, target: str, request: msgspec.Struct, chosen: str, record_to: Path | None) -> Place:
    if last := _unfinished(place):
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
