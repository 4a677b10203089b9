"""The three ends of a build: done, ready for development, and blocked."""

import re

import msgspec

from boss.builder import implementation, spec_writer, verification
from boss.builder.answers import MendReport
from boss.builder.conditions import NOT_STARTED, BuildBlocked, Condition
from boss.builder.interface import BuildResult
from boss.builder.job import BuildJob, SpecRecord
from boss.builder.triage import Review
from boss.documents import frontmatter, spec_edits, specs
from boss.documents.spec_edits import code_span, contained, one_line, shortened
from boss.system import snapshots
from boss.system.files import read_exact
from boss.system.git import GitError
from boss.system.lists import capped
from boss.system.secrets import mask
from boss.system.terminal import printable

_MAX_FILES = 40
_COMMIT_TYPES = {"feature": "feat", "bugfix": "fix", "refactor": "refactor"}


class _HookRefused(BuildBlocked):
    """A hook's complaint about the change, which its implementer may be able to mend."""


async def commit(job: BuildJob, review: Review) -> BuildResult:
    """Mark the spec done and commit. If a git hook refuses that, the implementer may fix the cause."""
    # Someone may have edited the worktree while the build was stopped.
    if await verification.has_unverified_changes(job, "edited-since"):
        await implementation.verify_and_fix(job.within("final"))
    attempt = job
    for number in range(1, job.run.config.build.fix_attempts + 1):
        try:
            return await _try_commit(attempt, review)
        except _HookRefused as refusal:
            attempt = job.within(f"hook-{number}")
            await implementation.satisfy_hook(attempt, refusal)
    return await _try_commit(attempt, review)


async def _try_commit(job: BuildJob, review: Review) -> BuildResult:
    risk = review.followup_risk(is_followup=job.progress.is_followup)
    progress = job.progress
    files = await job.run.step(
        "files", list[str], lambda: verification.changed_files(job, progress.base, progress.verified_tree)
    )
    text_before_done = job.record.text

    def with_result(text: str) -> str:
        tasks = job.record.spec.section("Tasks & Acceptance")
        if "- [ ]" in tasks:
            text = spec_edits.put_section(text, "Tasks & Acceptance", re.sub(r"(?m)^- \[ \]", "- [x]", tasks))
        if proofs := [
            f"{name}: {', '.join(map(code_span, tests))}" for name, tests in job.progress.proofs.items()
        ]:
            text = spec_edits.extend_section(text, "Implementation Notes", spec_writer.bullets(proofs))
        return spec_edits.add_result(text, _result_section(job, review, files, risk))

    await job.record.edit(
        job.run, "conclude", with_result, status="done", followup_review_recommended=bool(risk)
    )
    parent = await job.run.step("parent", str, job.run.git.head)
    commit, refusal = await job.run.step("commit", tuple[str, str], lambda: _commit_all(job))
    error_type = BuildBlocked if commit else _HookRefused
    error = error_type(Condition.CANNOT_COMMIT, refusal) if refusal else await _broken_by_hook(job)
    if error:
        await job.run.once("uncommit", lambda: job.run.git.raw("reset", "--quiet", parent))
        await job.run.once("drop-receipt", lambda: _drop_receipt(job, parent))
        await job.record.edit(job.run, "reopen", lambda _: text_before_done)
        raise error
    if job.receipt_file and job.run.has_done("verify-commit"):
        commit = await job.run.step("recommit", str, lambda: _renew_receipt(job))
    return _done(job, review, commit, risk)


def _done(job: BuildJob, review: Review, commit: str, risk: str) -> BuildResult:
    progress = job.progress
    return BuildResult(
        "done",
        detail=_summary(job),
        spec_file=job.target.spec_file,
        followup_review_recommended=bool(risk),
        deferred=job.record.spec.deferred,
        tests_by_criterion=verification.criteria(job),
        removable_tests=verification.removable_tests(job),
        commits=[commit],
        note_for_later_stories="\n".join(
            dict.fromkeys(filter(None, (work.discovery.strip() for work in progress.reports)))
        ),
        title=job.record.spec.title,
        evidence=[
            *progress.evidence,
            f"review: {review.tally if job.record.spec.front.get('lenses_ran') else 'none was run'}",
        ],
        risks=[risk for work in progress.reports for risk in work.risks],
        replies={
            each.id: f"{each.outcome}: {each.reason}"
            for work in progress.reports
            for each in (work.resolutions if isinstance(work, MendReport) else [])
            if each.id in job.options.needs_test_by_finding
        },
    )


async def _drop_receipt(job: BuildJob, parent: str) -> None:
    if job.receipt_file:
        await snapshots.put_back(job.run.git, parent, await snapshots.take(job.run.git), {job.receipt_file})


async def _renew_receipt(job: BuildJob) -> str:
    """For the files as a hook has rewritten them."""
    git = job.run.git
    await verification.write_receipt(job)
    if await git.has_changes([job.receipt_file]):
        await git.raw("commit", "--quiet", "--amend", "--no-edit", "--all")
    return await git.head()


async def _broken_by_hook(job: BuildJob) -> BuildBlocked | None:
    """A hook may have rewritten files, and then the commit is not what was checked."""
    if not await verification.has_unverified_changes(job, "rewritten"):
        return None
    outcome = await verification.check(job, "verify-commit")
    job.progress.checks = outcome.checks
    why = f"A git hook changed files, and the commit then fails:\n\n{outcome.report}"
    return BuildBlocked(Condition.VERIFICATION, why) if outcome.faults else None


async def stop_after_planning(job: BuildJob) -> BuildResult:
    result = "Status: ready-for-dev\n\nHalted after planning. Build this spec again to implement it."
    if job.progress.planned_in_this_run:
        await job.record.edit(job.run, "halt", lambda text: spec_edits.add_result(text, result))
    commits = await _commit_records(job, f"docs: plan {_title(job.record)}")
    return BuildResult("ready-for-dev", spec_file=job.target.spec_file, commits=commits)


class Blocker(msgspec.Struct, frozen=True):
    """A halt, and where the build stood at it."""

    condition: Condition
    detail: str
    spec_text: str
    revert_to: str = msgspec.field(default="", name="found")
    """The tree to go back to. Empty leaves the work where it is."""


async def record_blocker(job: BuildJob, blocker: Blocker) -> BuildResult:
    condition, detail = blocker.condition, blocker.detail
    if condition is Condition.DROPPED:  # the team's decision stays as they wrote it
        return BuildResult("blocked", str(condition), detail, job.target.spec_file)
    has_begun = condition not in NOT_STARTED
    if condition in (*NOT_STARTED, Condition.NO_AGENT) and job.target.text is not None:
        detail += f"\n\nNothing was attempted. Afterwards, set the status back to {job.record.spec.status}."
    if blocker.revert_to and (saved := await job.set_aside("blocked", blocker.revert_to)):
        restore = snapshots.restore_command(job.run.destination_git, saved)
        detail += f"\n\nThe unfinished work is saved as `{saved}`. To bring it back: `{restore}`"

    async def record_file_and_text() -> tuple[str, str]:
        if job.target.story_id or blocker.spec_text:
            return job.target.spec_file, blocker.spec_text
        earlier = job.root / job.target.result_file
        return job.target.result_file, read_exact(earlier) if earlier.exists() else ""

    name, text = await job.run.step("halt-record", tuple[str, str], record_file_and_text)
    record = SpecRecord(job.root / name, text)
    await record.edit(
        job.run, "halt", lambda text: _with_halt(job, text, condition, detail), status="blocked"
    )
    commits = (
        await _commit_records(job, f"docs: record that {_title(record)} is blocked") if has_begun else []
    )
    return BuildResult(
        "blocked", str(condition), detail, name, deferred=record.spec.deferred, commits=commits
    )


def _with_halt(job: BuildJob, text: str, condition: Condition, detail: str) -> str:
    spec = specs.parse_spec(job.record.path, text)
    lines = ["Status: blocked", f"Blocking condition: {condition}"]
    if not text:
        text = frontmatter.update(f"# {one_line(job.target.title)}\n", {"status": "blocked"}, str(spec.path))
    elif spec.status != "blocked":
        lines.append(f"Replaced: {code_span('status: ' + (one_line(spec.status) or '(blank)'))}")
    result = "\n".join([*lines, "", contained(detail)]).strip()
    return text if spec.result == result else spec_edits.add_result(text, result)


def _summary(job: BuildJob) -> str:
    summaries = [one_line(work.summary) for work in job.progress.reports]
    return "\n".join(summaries) or "Reviewed; no code was changed."


def _result_section(job: BuildJob, review: Review, files: list[str], risk: str) -> str:
    listed = capped([code_span(one_line(path)) for path in files], _MAX_FILES)
    authors = {risk: author for author, work in job.progress.reports_by_author for risk in work.risks}
    risks = [f"From {author}: {risk}" for risk, author in authors.items()]
    risks += ["The patch changed no file, so its findings stand."] if job.progress.patch_was_empty else []
    return job.render(
        "result", summary=_summary(job), files=listed, review=review, followup=risk, risks=risks
    )


def _title(record: SpecRecord) -> str:
    return shortened(record.spec.title, 60)


async def _commit_all(job: BuildJob) -> tuple[str, str]:
    """The commit, and what is wrong if the tree is not clean after it."""
    git, work = job.run.git, job.progress.reports
    subject = next((one_line(item.commit_subject) for item in work if item.commit_subject.strip()), "")
    kind = _COMMIT_TYPES.get(job.record.spec.value("type").lower(), "chore")
    if job.progress.is_followup:
        kind = "fix" if work else "docs"
    fallback = f"{kind}: {'review ' if job.progress.is_followup else ''}{_title(job.record)}"
    await verification.write_receipt(job)
    message = f"{fallback}\n\nSpec: {job.target.spec_file}\n"
    try:
        await job.run.workspace.conventions.commit(git, message, ["."], whole_index=True, proposed=subject)
        commit = await git.head()
    except GitError as error:
        return "", f"The commit was refused:\n\n{printable(mask(error.result.tail()))}"
    dirty = await git.uncommitted()
    return (
        commit,
        f"These are still uncommitted:\n{spec_writer.bullets(dirty[:_MAX_FILES])}" if dirty else "",
    )


async def _commit_records(job: BuildJob, subject: str) -> list[str]:
    async def commit() -> list[str]:
        git = job.run.git
        paths = [path for path in await git.uncommitted() if job.is_record(path)]
        try:
            if paths:
                await job.run.workspace.conventions.commit(git, subject, paths)
            return [await git.head()] if paths else []
        except GitError as error:
            job.run.log("warning", f"The record could not be committed: {mask(error.result.tail(500))}")
            return []

    return await job.run.step("commit-records", list[str], commit)
