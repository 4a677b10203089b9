"""Having the change made, and repaired until Boss's own checks pass."""

import asyncio
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from boss.builder import product_documents, resolutions, verification
from boss.builder.answers import (
    Correction,
    MendReport,
    Proofs,
    Resolution,
    ReviewFinding,
    RevisingMendReport,
    RevisingReport,
    UnplannedReport,
    WorkReport,
)
from boss.builder.conditions import BuildBlocked, Condition
from boss.builder.interface import RolePrompt
from boss.builder.job import BuildJob
from boss.builder.spec_writer import bullets
from boss.builder.triage import JudgedFinding
from boss.documents import spec_edits
from boss.documents.spec_edits import code_span, one_line

_CANNOT_FAIL = re.compile(r"^(true|:|exit( 0)?|echo\b[^|&;]*)?$|(\|\||;)\s*(true|:|exit 0|echo\b[^|&;]*)$")
_HOOK_FILES = ("*.husky/*", "*.githooks/*", "*.pre-commit-config.yaml", "*lefthook*.y*ml", "*lintstagedrc*")
_ACTIVITIES = {
    "implement": "implementing",
    "fix": "fixing a check",
    "patch": "patching after review",
    "mend": "mending",
}


async def implement(job: BuildJob, *, earlier_attempt: str = "") -> None:
    is_oneshot = job.record.spec.value("route") == "oneshot" and not job.options.skip_planner
    handoff = "" if is_oneshot else job.workflow.implementation_handoff
    job.progress.reports.clear()
    job.progress.authors.clear()
    job.progress.implemented, job.progress.existing_proofs = True, None
    for group in _parallel_groups(job):
        calls = []
        for name, role in group.items():
            prompt = job.prompt(
                "implement-planned" if job.options.skip_planner else "implement",
                role=role,
                beside=[other for other in group.values() if other is not role],
                later=job.implementers[job.implementers.index(role) + 1 :],
                is_first=role is job.implementers[0],
                handoff=handoff.replace("{spec_file}", job.target.spec_file),
                earlier_attempt=earlier_attempt,
            )
            calls.append(
                _ask(
                    job,
                    name,
                    "implement",
                    role,
                    prompt,
                    Condition.VERIFICATION,
                    job.options.needs_test_by_finding,
                )
            )
        # One developer's stop must not cut short the other's paid call.
        answers = await asyncio.gather(*calls, return_exceptions=True)
        for (name, role), work in zip(group.items(), answers, strict=True):
            if isinstance(work, BaseException):
                raise work
            await _record_report(job, name, "implement", role, work)
    if isinstance(work, MendReport):
        await job.record.edit(job.run, "resolutions", lambda text: resolutions.append(text, work.resolutions))


def _parallel_groups(job: BuildJob) -> list[dict[str, RolePrompt]]:
    """The roles that work at once, by task name. When recording they take turns, each with its patch."""
    tasks = {"implement" if n == 1 else f"implement-{n}": role for n, role in enumerate(job.implementers, 1)}
    record = job.run.record
    takes_turns = record.record_to or record.agent.startswith("replay")
    return [{name: role} for name, role in tasks.items()] if takes_turns else [tasks]


async def map_criteria_to_existing_tests(job: BuildJob) -> None:
    """Ask which tests cover the matrix of a spec that someone else has already implemented."""
    rows, waivers = job.record.spec.matrix, job.run.config.gates.waive
    if not rows:
        return
    job.progress.existing_proofs = {}
    if not (waivers.get("matrix") or waivers.get("tests")):
        answer = await job.ask(
            "name-tests",
            Proofs,
            kind="name-tests",
            role=job.fixer.name,
            prompt=job.prompt("name-tests"),
            failure=Condition.MATRIX_AUDIT,
        )
        job.progress.existing_proofs = {proof.id: proof.tests for proof in answer.proofs if proof.id in rows}


async def judge_and_fix_findings(job: BuildJob, findings: Mapping[str, ReviewFinding]) -> list[Resolution]:
    """The implementer judges each finding itself, and fixes those that it accepts."""
    prompt, failure = job.prompt("mend", role=job.fixer, findings=findings), Condition.PATCH_VERIFICATION
    work = await _ask_for_fix(job, "mend", "mend", prompt, failure, findings)
    assert isinstance(work, MendReport)
    if await verification.has_unverified_changes(job, "mend/changed"):
        await verify_and_fix(job.within("mended"), failure)
    elif claimed := [findings[each.id].summary for each in work.resolutions if each.outcome == "fixed"]:
        raise BuildBlocked(failure, f"No file changed, so these stand:\n{bullets(claimed)}")
    return work.resolutions


async def refuted_all_findings(job: BuildJob) -> bool:
    """Whether the implementer was given findings, fixed none and changed no file. That needs no check."""
    last = job.progress.reports[-1] if job.progress.reports else None
    if not isinstance(last, MendReport) or any(each.outcome == "fixed" for each in last.resolutions):
        return False
    return not await verification.has_unverified_changes(job, "mend/changed")


async def fix_triaged_findings(job: BuildJob, rows: list[JudgedFinding]) -> None:
    failure = Condition.PATCH_VERIFICATION
    prompt = job.prompt("patch", role=job.fixer, fixes=list(map(str, rows)))
    await _ask_for_fix(job, "patch", "patch", prompt, failure)
    if await verification.has_unverified_changes(job, "patch/changed"):
        await verify_and_fix(job.within("patched"), failure)
    elif serious := [str(row) for row in rows if row.verdict.verdict == "high"]:
        raise BuildBlocked(failure, f"The patch changed no file, so these stand:\n{bullets(serious)}")
    else:
        job.progress.patch_was_empty = True


async def verify_and_fix(job: BuildJob, failure: Condition = Condition.VERIFICATION) -> None:
    """Check the change, and hand failures back a bounded number of times."""
    attempts, setup_attempts = job.run.config.build.fix_attempts, 1
    for number in itertools.count(1):
        outcome = await verification.check(job, f"verify-{number}")
        if not outcome.faults:
            job.progress.checks, job.progress.verified_tree = outcome.checks, outcome.tree
            return
        if outcome.could_not_run and setup_attempts:  # a broken set-up is not the code's fault
            setup_attempts -= 1
        elif attempts and not outcome.could_not_run:
            attempts -= 1
        else:
            specific = outcome.condition if failure is Condition.VERIFICATION else None
            raise BuildBlocked(specific or failure, outcome.report)
        prompt = job.prompt("fix", role=job.fixer, outcome=outcome)
        await _ask_for_fix(job, f"fix-{number}", "fix", prompt, failure)


async def satisfy_hook(job: BuildJob, refusal: BuildBlocked) -> None:
    job = dataclasses.replace(job, also_protected=_HOOK_FILES)
    prompt = job.prompt("hook", role=job.fixer, complaint=refusal.detail)
    try:
        await _ask_for_fix(job, "fix-commit", "fix", prompt, refusal.condition)
    except BuildBlocked as error:
        raise BuildBlocked(error.condition, f"{refusal.detail}\n\n{error.detail}") from error
    if not await verification.has_unverified_changes(job, "changed"):
        raise refusal
    await verify_and_fix(job)


async def _ask_for_fix(
    job: BuildJob, name: str, kind: str, prompt: str, failure: Condition, findings: Iterable[str] = ()
) -> WorkReport:
    role = job.fixer
    work = await _ask(job, name, kind, role, prompt, failure, dict.fromkeys(findings, False))
    await _record_report(job, name, kind, role, work)
    return work


async def _ask(
    job: BuildJob,
    name: str,
    kind: str,
    role: RolePrompt,
    prompt: str,
    failure: Condition,
    findings: Mapping[str, bool],
) -> WorkReport:
    """`findings` are the ids that need a resolution, each with whether its fix needs a test."""
    progress = job.progress
    if progress.existing_proofs is not None:
        prompt += "\n" + job.prompt("matrix-proofs")
    shape: type[WorkReport] = MendReport if findings else WorkReport
    if job.options.to_amend:
        shape = RevisingMendReport if findings else RevisingReport
    elif not findings and job.needs_no_planner and not progress.last_task:
        shape = UnplannedReport

    def validate(answer: WorkReport) -> list[str]:
        errors = _correction_errors(answer) + resolutions.validation_errors(answer, findings)
        if isinstance(answer, RevisingReport | RevisingMendReport):
            errors += product_documents.validation_errors(answer.revision)
        return errors

    ask = functools.partial(
        job.ask,
        name,
        shape,
        kind=kind,
        role=role.name,
        prompt=prompt,
        failure=failure,
        access="write",
        validate=validate,
        continue_task=job.options.continue_task if kind == "implement" else progress.last_task,
    )
    work = await job.run.step(f"{name}/work", shape, ask)
    # A resolution of something else, such as a failed check, is dropped: it is not worth a repair.
    if isinstance(work, MendReport):
        return replace(work, resolutions=[each for each in work.resolutions if each.id in findings])
    return work


async def _record_report(job: BuildJob, name: str, kind: str, role: RolePrompt, work: WorkReport) -> None:
    progress = job.progress
    if isinstance(work, RevisingReport | RevisingMendReport):
        await job.run.once(f"{name}/revise", lambda: product_documents.apply(job, work.revision))
    if isinstance(work, UnplannedReport) and not progress.last_task:
        await job.record.edit(job.run, "describe", title=work.title or job.target.title, type=work.type)
    required_ids = job.record.spec.matrix.keys() | job.options.criteria.keys()
    proofs = [proof for proof in work.proofs if proof.id in required_ids or job.options.to_amend]
    progress.reports.append(replace(work, proofs=proofs))
    progress.authors.append(f"{role.name}, {_ACTIVITIES[kind]}")
    progress.last_task = job.run.scope + name
    for number, correction in enumerate(work.corrections if progress.planned_in_this_run else []):
        await _correct_command(job, f"{name}/correct-{number}", correction)


def _correction_errors(work: WorkReport) -> list[str]:
    return [
        f"the replacement {correction.replacement!r} must be one line that can fail"
        for correction in work.corrections
        if not correction.replacement.isprintable() or _CANNOT_FAIL.search(correction.replacement.strip())
    ]


async def _correct_command(job: BuildJob, name: str, correction: Correction) -> None:
    """Replace a command that the planner guessed wrongly, in the open: it is logged, and reviewers see it."""
    if correction.command.strip() not in job.record.spec.commands:
        return
    old, new = code_span(correction.command.strip()), code_span(correction.replacement.strip())
    entry = f"Verification command {old} became {new}: {one_line(correction.reason)}"
    section = job.record.spec.section("Verification").replace(old, new)

    def change(text: str) -> str:
        text = spec_edits.put_section(text, "Verification", section)
        return spec_edits.extend_section(text, "Spec Change Log", f"- {entry}")

    await job.record.edit(job.run, name, change)
    job.progress.corrections.append(entry)
