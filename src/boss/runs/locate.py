"""From what the user typed to the run that they mean."""

import contextlib
import os
from pathlib import Path

from boss.documents import trackers
from boss.errors import SetupError
from boss.runs.lifecycle import read_record
from boss.state import execution
from boss.state.adoption import adopt
from boss.state.places import RESERVED_NAMES, Place, all_places
from boss.state.records import RunRecord
from boss.system.names import SAFE_NAME


def latest_first(root: Path) -> dict[Place, RunRecord | None]:
    """Every run, and after them the features whose stages were only moved by hand."""
    records = {place: read_record(place) for place in all_places(root)}
    started = {place: record.started_at for place, record in records.items() if record}
    by_hand = [place for place in records if place.kind == "feature" and place not in started]
    order = sorted(started, key=lambda place: -started[place]) + sorted(by_hand, key=_moved_at, reverse=True)
    return {place: records[place] for place in order}


def find(root: Path, target: str | None) -> Place:
    """The run of a feature, folder or spec; without a target, the latest."""
    records = latest_first(root)
    if target is None:
        if not records:
            raise SetupError(f"There is no run in {root}.", 'Start one with `boss run "REQUIREMENT"`.')
        return next(iter(records))
    spellings = {target, os.path.relpath(Path(target).resolve(), root)}
    spellings.add(Place(root, "feature", target).current().name if SAFE_NAME.fullmatch(target) else target)
    for path in (Path(target), root / target):
        if trackers.is_tracker(path):
            spellings.add(os.path.relpath(trackers.spec_folder(path.resolve()), root))
    for place, record in records.items():
        if record and spellings & _names(place, record):
            return place
    name = target.removeprefix(".boss/").rstrip("/")
    if SAFE_NAME.fullmatch(name) and name not in RESERVED_NAMES and (root / ".boss" / name).is_dir():
        place = Place(root, "feature", name)
        adopt(place, is_query=True)
        return place
    known = ", ".join([record.target if record else place.name for place, record in records.items()][:10])
    raise SetupError(f"There is no run called {target!r} in {root}.", f"There are: {known}." if known else "")


def _names(place: Place, record: RunRecord) -> set[str | None]:
    names = {place.name, record.target, record.outcome.details.get("spec_file")}
    return names | {f".boss/{place.name}"} if place.kind == "feature" else names


def _moved_at(place: Place) -> str:
    with contextlib.closing(place.journal()) as journal:
        return execution.read(journal).updated_at
