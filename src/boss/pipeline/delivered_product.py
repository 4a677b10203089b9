"""A delivered product, and what a run that changes it inherits: documents, criteria and open bugs."""

import itertools
import shutil
from pathlib import Path

import msgspec

from boss.config.load import load_config
from boss.deploy import lookup
from boss.documents import frontmatter, specs, stories
from boss.epic import deferred, progress
from boss.epic.story_state import read_state
from boss.errors import SetupError
from boss.gates import receipt
from boss.gates.results import GATES
from boss.pipeline import development, launching, product_scope, quality_gates, story_list
from boss.pipeline.answers import Bug, Severity
from boss.pipeline.feature import BUGS, PROVED_CRITERIA, REMOVED_TESTS, FeatureRun
from boss.pipeline.repository import ARCHIVE_FOLDER
from boss.state import handover
from boss.state.records import CRITERIA, STORIES
from boss.state.run_dirs import RunDirectory, feature_dir, feature_names
from boss.system.files import write_atomic

_QA_REPORT = "qa-report.md"
_PLAN_FILES = (*story_list.PLAN_AND_REVIEW, "tasks.md")
_STORY_FILES = (specs.STORIES_FOLDER, stories.FILE_NAME, "SPEC.md", deferred.FILE_NAME)


def has_receipt(run_dir: RunDirectory) -> bool:
    return (run_dir.folder / receipt.FILE_NAME).exists()


def feature_of_app(root: Path, app: str) -> RunDirectory | None:
    """The feature that describes the whole app: it was built from nothing, or has been changed since."""
    name = app or load_config(root).deploy.app
    app_by_product = {
        run_dir: last_receipt.policy.deploy.app
        for run_dir in (feature_dir(root, feature) for feature in feature_names(root))
        if (last_receipt := receipt.read(run_dir))
        and (not last_receipt.base or (run_dir.folder / ARCHIVE_FOLDER).exists())
    }
    named_after_feature = [
        run_dir for run_dir in app_by_product if app_by_product[run_dir] == run_dir.name and not app
    ]
    products = [
        run_dir for run_dir in app_by_product if app_by_product[run_dir] == name
    ] or named_after_feature
    if len(products) > 1:
        names = ", ".join(run_dir.name for run_dir in products)
        raise SetupError(f"This project has several products: {names}.", "Name one with --feature.")
    return products[0] if products else None


def app_of(run_dir: RunDirectory) -> str:
    app = lookup.of_feature(run_dir.project_root, run_dir.name)
    return app.name if app else ""


async def prepare_change(feature: FeatureRun) -> None:
    """Carry what still holds into this run, and move the last run's stories out of its way."""
    run, last_receipt = feature.run, receipt.read(feature.run.directory)
    assert last_receipt is not None

    async def inherit() -> tuple[str, str]:
        commit_before_plan = await _commit_before_unbuilt_plan(feature)
        removed = await _undelivered_removals(feature)
        known_plan = launching.known_deploy_plan(feature)
        receipt_launch = (last_receipt.launch, last_receipt.sample_data)
        keeps_known_plan = known_plan and (
            feature.base != await run.git.head()
            or (known_plan.launch, known_plan.sample_data) == receipt_launch
        )
        if last_receipt.launch and not keeps_known_plan:
            launching.save_deploy_plan(feature, last_receipt.launch, last_receipt.sample_data)
        with run.journal.transaction():
            run.journal.put(PROVED_CRITERIA, [row for row in last_receipt.criteria if row.passed])
            run.journal.put(BUGS, _open_bugs(feature))
            run.journal.put(REMOVED_TESTS, removed)
            progress.close_rounds(run.journal)
        folders = (f"{ARCHIVE_FOLDER}/{number}" for number in itertools.count(1))
        return next(name for name in folders if not feature.path(name).exists()), commit_before_plan

    folder, commit_before_plan = await run.step("inherit", tuple[str, str], inherit)
    await run.once("move-records", lambda: _move_records(feature, folder, commit_before_plan))


async def _move_records(feature: FeatureRun, folder: str, commit_before_plan: str) -> None:
    run = feature.run
    for key in [*run.journal.keys(STORIES), GATES, CRITERIA, product_scope.KEY]:
        run.journal.delete(key)
    if feature.has(_QA_REPORT) and development.deferred_findings(feature):  # or only this run would know them
        front, body = feature.read(_QA_REPORT)
        front["bugs"] = msgspec.to_builtins(feature.known_bugs())
        write_atomic(feature.path(_QA_REPORT), frontmatter.join(front, body))
    for name in (*_STORY_FILES, *(_PLAN_FILES if commit_before_plan else ())):
        if feature.path(name).exists() and not (target := feature.path(folder) / name).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(feature.path(name), target)
    if commit_before_plan:
        paths = map(feature.relative_path, _PLAN_FILES)
        if kept := await run.git.nul_separated(
            "ls-tree", "-z", "--name-only", commit_before_plan, "--", *paths
        ):
            await run.git.raw("restore", f"--source={commit_before_plan}", "--", *kept)
        run.log("warning", f"The last change was never built, so its plan moves to {folder}/.")
    if (screenshots := handover.screenshots_folder(run.journal)).exists():
        screenshots.rename(screenshots.with_name(f"screenshots-{run.record.attempt - 1}"))
    await feature.land_documents("begin a change")


async def _commit_before_unbuilt_plan(feature: FeatureRun) -> str:
    """Where the last change began, if it was planned and then given up. The documents go back to that."""
    git, ids = feature.run.git, [story.id for story in story_list.read_stories(feature)]
    is_planned = feature.run.journal.has(product_scope.KEY) or ids not in ([], [story_list.SMALL_CHANGE_ID])
    if not is_planned or any(read_state(git.root, feature.folder, id).status == "done" for id in ids):
        return ""
    change_commit, receipt_commit = [
        await git.text("log", "-1", "--format=%H", "--", feature.relative_path(name))
        for name in (ARCHIVE_FOLDER, receipt.FILE_NAME)
    ]
    return change_commit if change_commit and await git.contains(change_commit, receipt_commit) else ""


async def _undelivered_removals(feature: FeatureRun) -> list[str]:
    """The tests that the plans of changes since the base removed."""
    assert feature.base
    git, records = feature.run.git, f":(glob){feature.folder}/**/{specs.STORIES_FOLDER}/*.md"
    options = ("-z", "--name-only", "--relative", "--no-renames", "--diff-filter=A")
    added = await git.nul_separated("diff", *options, feature.base, "HEAD", "--", records)
    built = [spec for name in added if (spec := specs.read_spec(git.root / name)).status == "done"]
    return [str(test) for spec in built for test in spec.front.get("removed_tests") or []]


def _open_bugs(feature: FeatureRun) -> list[Bug]:
    """Those of the QA report, and what the stories' reviews left."""
    listed = feature.read(_QA_REPORT)[0].get("bugs") if feature.has(_QA_REPORT) else None
    try:
        bugs = [bug for bug in msgspec.convert(listed or [], list[Bug]) if bug.status == "open"]
    except msgspec.ValidationError:  # a person has edited the report
        bugs = [bug for bug in feature.known_bugs() if bug.status == "open"]
    for each in development.deferred_findings(feature):
        severity: Severity = "low" if each.severity == "low" else "medium"
        bugs.append(Bug(quality_gates.next_review_id(bugs), each.summary, severity, "open", each.evidence))
    return bugs
