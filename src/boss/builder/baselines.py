"""The baseline: the commit from which a story's change is measured."""

import re

import msgspec

from boss.builder.job import BuildJob
from boss.system import snapshots
from boss.system.names import digest

NO_VCS = "NO_VCS"


class _Start(msgspec.Struct, frozen=True):
    baseline: str
    head: str
    nested: list[str]


async def set_baseline_and_begin(job: BuildJob, status: str) -> None:
    """Find the baseline, and move the spec on from `status` to in-progress or in-review."""
    progress = job.progress
    progress.is_followup = status == "done"
    start = await job.run.step("baseline", _Start, lambda: _find(job))
    progress.baseline, progress.nested = start.baseline, start.nested
    progress.base = start.head if progress.is_followup else start.baseline
    written = job.record.spec.value("baseline_revision")
    kept = written if len(written) >= 4 and start.baseline.startswith(written) else start.baseline
    values: dict[str, object] = {
        "status": "in-review" if status in ("in-review", "done") else "in-progress",
        "baseline_revision": NO_VCS if job.run.destination_git.private_git_dir else kept,
    }
    if progress.is_followup:
        values["review_loop_iteration"] = 0
        if written:  # it is the story's history, even where this clone no longer has that commit
            del values["baseline_revision"]
    elif written not in ("", values["baseline_revision"]):
        job.run.log("note", f"The baseline was {written}, and is now {values['baseline_revision']}")
    await job.record.edit(job.run, "begin", **values)


async def _find(job: BuildJob) -> _Start:
    git, spec = job.run.git, job.record.spec
    head = await git.head()
    private = f"refs/boss/baselines/{digest(job.target.spec_file)}"
    written = spec.value("baseline_revision") or spec.value("baseline_commit")
    baseline = None
    # Without version control, the spec only says NO_VCS.
    if job.run.destination_git.private_git_dir and written:
        baseline = await git.resolve(private)
    elif re.fullmatch("[0-9a-fA-F]{4,64}", written):
        baseline = await git.resolve(written)
    if baseline and spec.status == "ready-for-dev":
        # Nothing has been built yet, so what was committed since is not this story's work.
        since = await snapshots.changed_paths(git, baseline, head)
        baseline = baseline if all(map(job.is_record, since)) else None
    if not baseline and job.progress.is_followup:
        baseline = await _commit_before_spec(job)
    if job.run.destination_git.private_git_dir:
        await git.raw("update-ref", private, baseline or head)
    has_submodules = (job.root / ".gitmodules").exists() and spec.status in ("ready-for-dev", "done")
    return _Start(baseline or head, head, await git.nested_changes() if has_submodules else [])


async def _commit_before_spec(job: BuildJob) -> str | None:
    path = f":(literal){job.target.spec_file}"
    added = await job.run.git.run_unchecked("log", "-1", "--diff-filter=A", "--format=%H", "--", path)
    return await job.run.git.resolve(f"{added.text.strip()}^") if added.ok and added.text.strip() else None
