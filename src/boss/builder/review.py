"""Reviewing a change and acting on what is found, until it stands or the build halts."""

import datetime
import itertools
from pathlib import Path

import msgspec

from boss.builder import implementation, reviewers, spec_writer, triage
from boss.builder.answers import Amendment, ReviewFinding, Triage
from boss.builder.conditions import BuildBlocked, Condition
from boss.builder.interface import ReviewLens
from boss.builder.job import BuildJob
from boss.builder.triage import Review
from boss.documents import frontmatter, spec_edits
from boss.system.files import write_atomic

MAX_REBUILDS = 5
_LOG = "Review Triage Log"


class _Pass(msgspec.Struct, frozen=True):
    findings: list[ReviewFinding]
    triage: Triage


async def review_and_fix(job: BuildJob) -> Review:
    """Returns the last pass, whose patches are in and verified."""
    chosen, current = reviewers.choose_or_halt(job), job
    if chosen and job.workflow.review == "auto":
        return await _review_and_mend(job, chosen)
    for number in itertools.count(2):
        result = await _one_pass(current, chosen)
        if result.action != "bad_spec":
            break
        current = job.within(f"round-{number}")
        await _rebuild(current, result)
    if result.action == "intent_gap":
        raise await _intent_gap(current, result)
    if result.action == "patch":
        await implementation.fix_triaged_findings(current, result.routed("patch"))
    return result


async def _review_and_mend(job: BuildJob, chosen: list[ReviewLens]) -> Review:
    """With no triage: whoever would fix a finding judges it."""

    async def find() -> list[ReviewFinding]:
        async with reviewers.review_files(job) as files:
            return [finding for found in await reviewers.run_all(job, chosen, files) for finding in found]

    await _begin(job, chosen)
    findings = {
        str(n): each for n, each in enumerate(await job.run.step("findings", list[ReviewFinding], find), 1)
    }
    result = triage.resolved(
        findings, await implementation.judge_and_fix_findings(job, findings) if findings else []
    )
    await _log(job, result)
    return result


async def _one_pass(job: BuildJob, chosen: list[ReviewLens]) -> Review:
    await _begin(job, chosen)
    if not chosen:
        return Review()
    found = await job.run.step("reviewed", _Pass, lambda: _find_and_triage(job, chosen))
    result = triage.decide(found.findings, found.triage, has_earlier_pass=bool(job.record.spec.section(_LOG)))
    await _log(job, result)
    return result


async def _begin(job: BuildJob, chosen: list[ReviewLens]) -> None:
    await job.record.edit(
        job.run,
        "in-review",
        status="in-review",
        review=reviewers.depth(job),
        review_source="auto" if job.workflow.review == "auto" else "pinned",
        lenses_ran=[lens.id for lens in chosen],
    )


async def _log(job: BuildJob, result: Review) -> None:
    def log(text: str) -> str:
        text = spec_edits.extend_section(text, _LOG, result.log(_today()))
        return frontmatter.append(
            text, "deferred", msgspec.to_builtins(result.deferred), job.target.spec_file
        )

    await job.record.edit(job.run, "log-review", log)


async def _find_and_triage(job: BuildJob, chosen: list[ReviewLens]) -> _Pass:
    async with reviewers.review_files(job) as files:
        reports = list(zip(chosen, await reviewers.run_all(job, chosen, files), strict=True))
        reported = [(lens, finding) for lens, findings in reports for finding in findings]
        verdicts = Triage([])
        if reported:
            verdicts = await job.ask(
                "triage",
                Triage,
                kind="triage",
                role="reviewer",
                prompt=job.prompt("triage", reported=reported, files=files),
                failure=Condition.REVIEW_INCOMPLETE,
                validate=lambda answer: triage.verdict_errors(answer, len(reported)),
            )
    return _Pass([finding for _, finding in reported], verdicts)


async def _intent_gap(job: BuildJob, result: Review) -> BuildBlocked:
    """Save the attempt as a patch. The halt itself takes it out of the tree."""

    async def free_name() -> str:
        is_feature = job.target.folder.startswith(".boss/")
        folder = f"{job.target.folder}/stories" if is_feature else job.folders.implementation
        stem = Path(job.target.spec_file).stem
        names = (Path(folder, f"{stem}.intent-gap-{number}.patch") for number in itertools.count(1))
        return next(name for name in names if not (job.root / name).exists()).as_posix()

    async def save() -> None:
        write_atomic(job.root / name, await reviewers.diff(job, binary=True))

    name = await job.run.step("patch-name", str, free_name)
    await job.run.once("save-patch", save)
    note = f"The attempted change is saved as `{name}`."
    await job.record.edit(job.run, "log-patch", lambda text: spec_edits.extend_section(text, _LOG, note))
    questions = spec_writer.bullets([str(row) for row in result.routed("intent_gap")])
    advice = "If its reading of the intent is right, `git apply` it and set the status to in-review."
    if not job.progress.implemented:
        advice = (
            "This build did not make that change, so it is still in the project. If its reading of the "
            "intent is right, set the status to in-review; `git apply --reverse` takes it out."
        )
    return BuildBlocked(Condition.INTENT_GAP, f"{questions}\n\n{note} {advice}")


async def _rebuild(job: BuildJob, result: Review) -> None:
    spec, causes = job.record.spec, [str(row) for row in result.routed("bad_spec")]
    written = spec.value("review_loop_iteration")
    iteration = (int(written) if written.isdecimal() else 0) + 1
    await job.record.edit(job.run, "count", review_loop_iteration=iteration)
    if iteration > MAX_REBUILDS:
        raise BuildBlocked(Condition.NO_CONVERGENCE, spec_writer.bullets(causes))
    saved = await job.set_aside("rejected", job.progress.start_snapshot)
    planner = job.implementers[0]
    amendment = await job.ask(
        "amend",
        Amendment,
        kind="amend",
        role=planner.name,
        prompt=job.prompt("amend", role=planner, causes=causes, keep=result.keep, is_reverted=bool(saved)),
        failure=Condition.NOT_READY,
        validate=lambda answer: spec_writer.design_errors(answer.design, "full", job.intent),
    )
    entries = [
        *(f"Finding: {cause}" for cause in causes),
        f"Amended: {amendment.changes}",
        *(f"KEEP: {note}" for note in result.keep),
        *(f"Also avoid: {row}" for row in result.routed("patch")),
        *([f"The rejected attempt is saved as `{saved}`."] if saved else []),
    ]

    def amend(text: str) -> str:
        text = spec_writer.with_design(text, amendment.design, "full", job.target.spec_file)
        entry = f"### {_today()} — Rebuild {iteration}\n{spec_writer.bullets(entries)}"
        return spec_edits.extend_section(text, "Spec Change Log", entry)

    await job.record.edit(job.run, "write-amendment", amend, status="in-progress")
    job.progress.planned_in_this_run = True
    await implementation.implement(job, earlier_attempt=saved)
    if not await implementation.refuted_all_findings(job):
        await implementation.verify_and_fix(job)


def _today() -> str:
    return datetime.date.today().isoformat()
