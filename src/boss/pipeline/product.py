"""A delivered product, and what a run that changes it inherits: documents, criteria and open bugs."""

import itertools
import shutil
from pathlib import Path

import msgspec

from boss.config.load import load_config
from boss.documents import specs, stories
from boss.epic import deferred
from boss.epic.standing import read_standing
from boss.errors import SetupError
from boss.gates import receipt
from boss.pipeline import development, launching, quality, scope, splitting
from boss.pipeline.answers import Bug, Severity
from boss.pipeline.feature import BUGS, PLAN_DOCUMENTS, STANDING, Feature
from boss.state import handover
from boss.state.places import Place, feature_names, feature_place

_EARLIER = "earlier"
_RECORDS = (specs.STORIES_FOLDER, stories.FILE_NAME, "SPEC.md", deferred.FILE_NAME)


def is_delivered(place: Place) -> bool:
    return (place.folder / receipt.FILE_NAME).exists()


def of_app(root: Path, app: str) -> Place | None:
    """The feature that describes the whole app: it was built from nothing, or has been changed since."""
    app = app or load_config(root).deploy.app
    products = [
        place
        for place in (feature_place(root, name) for name in feature_names(root))
        if (delivered := receipt.read(place))
        and delivered.policy.deploy.app == app
        and (not delivered.base or (place.folder / _EARLIER).exists())
    ]
    if len(products) > 1:
        names = ", ".join(place.name for place in products)
        raise SetupError(f"This project has several products: {names}.", "Name one with --feature.")
    return products[0] if products else None


async def take_over(feature: Feature) -> None:
    """Carry what still holds into this run, and move the last run's stories out of its way."""
    run, delivered = feature.run, receipt.read(feature.run.place)
    assert delivered is not None

    async def inherit() -> str:
        await _drop_unbuilt_plan(feature)
        with run.journal.transaction():
            run.journal.put(STANDING, [row for row in delivered.criteria if row.passed])
            run.journal.put(BUGS, _open_bugs(feature))
            for key in ("gates", "criteria", scope.KEY):
                run.journal.delete(key)
        if delivered.launch and not launching.proposed(feature):
            launching.propose(feature, delivered.launch)
        folders = (f"{_EARLIER}/{number}" for number in itertools.count(1))
        return next(name for name in folders if not feature.path(name).exists())

    async def move() -> None:
        for name in _RECORDS:
            if feature.path(name).exists():
                folder.mkdir(parents=True, exist_ok=True)
                shutil.move(feature.path(name), folder / name)
        if (screenshots := handover.screenshots_folder(run.journal)).exists():
            screenshots.rename(screenshots.with_name(f"screenshots-{run.record.attempt - 1}"))
        await feature.commit("begin a change")

    folder = feature.path(await run.step("inherit", str, inherit))
    await run.once("move-records", move)


async def _drop_unbuilt_plan(feature: Feature) -> None:
    """A change that was planned and then given up must not leave the documents describing it."""
    git, listed = feature.run.git, splitting.listed(feature)
    is_built = any(read_standing(git.root, feature.folder, story.id).status == "done" for story in listed)
    if is_built or [story.id for story in listed] in ([], [splitting.CHANGE_ID]):
        return
    if began := await git.text("log", "-1", "--format=%H", "--", feature.relative(_EARLIER)):
        kept = await git.names("ls-tree", "-z", "--name-only", began, "--", *feature.written(PLAN_DOCUMENTS))
        if kept:
            await git.raw("restore", f"--source={began}", "--", *kept)
            feature.run.log("warning", "The last change was planned and never built, so its plan is dropped.")


def _open_bugs(feature: Feature) -> list[Bug]:
    """Those of the QA report, and what the stories' reviews left."""
    listed = feature.read("qa-report.md")[0].get("bugs") if feature.has("qa-report.md") else None
    try:
        bugs = [bug for bug in msgspec.convert(listed or [], list[Bug]) if bug.status == "open"]
    except msgspec.ValidationError:  # a person has edited the report
        bugs = [bug for bug in feature.known_bugs() if bug.status == "open"]
    for each in development.deferred(feature):
        severity: Severity = "low" if each.severity == "low" else "medium"
        bugs.append(Bug(quality.next_review_id(bugs), each.summary, severity, "open", each.evidence))
    return bugs
