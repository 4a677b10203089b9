"""Having the change made, and repaired until Boss's own checks pass."""

import asyncio
import dataclasses
import itertools
import re
from collections.abc import Mapping

from msgspec.structs import replace

from boss.builder import amending, resolutions, verifying
from boss.builder.answers import (
    Correction,
    Finding,
    Mend,
    Proofs,
    Resolution,
    RevisingMend,
    RevisingWork,
    UnplannedWork,
    Work,
)
from boss.builder.assignment import RoleBrief
from boss.builder.drafting import bullets
from boss.builder.halts import Condition, Halt
from boss.builder.job import Job
from boss.builder.triage import Row
from boss.documents import spec_edits
from boss.documents.spec_edits import code_span, one_line

_CANNOT_FAIL = re.compile(r"^(true|:|exit( 0)?|echo\b[^|&;]*)?$|(\|\||;)\s*(true|:|exit 0|echo\b[^|&;]*)$")
_HOOK_FILES = ("*.husky/*", "*.githooks/*", "*.pre-commit-config.yaml", "*lefthook*.y*ml", "*lintstagedrc*")
_OCCASIONS = {
    "implement": "implementing",
    "fix": "fixing a check",
    "patch": "patching after review",
    "mend": "mending",
}


async def implement(job: Job, *, earlier_attempt: str = "") -> None:
    is_oneshot = job.record.spec.value("route") == "oneshot" and not job.assignment.is_planned
    handoff = "" if is_oneshot else job.workflow.implementation_handoff
    job.progress.work.clear()
    job.progress.authors.clear()
    job.progress.implemented, job.progress.found_proofs = True, None
    for team in _teams(job):
        calls = []
        for name, role in team.items():
            prompt = job.prompt(
                "implement-planned" if job.assignment.is_planned else "implement",
                role=role,
                beside=[other for other in team.values() if other is not role],
                later=job.implementers[job.implementers.index(role) + 1 :],
                is_first=role is job.implementers[0],
                handoff=handoff.replace("{spec_file}", job.target.spec_file),
                earlier_attempt=earlier_attempt,
            )
            calls.append(
                _ask(job, name, "implement", role, prompt, Condition.VERIFICATION, job.assignment.findings)
            )
        # One developer's stop must not cut short the other's paid call.
        answers = await asyncio.gather(*calls, return_exceptions=True)
        for (name, role), work in zip(team.items(), answers, strict=True):
            if isinstance(work, BaseException):
                raise work
            await _take_in(job, name, "implement", role, work)
    if isinstance(work, Mend):
        await job.record.edit(
            job.run, "resolutions", lambda text: resolutions.written(text, work.resolutions)
        )
        if not await _has_mended(job, work):
            return
    await verify(job, Condition.VERIFICATION)


def _teams(job: Job) -> list[dict[str, RoleBrief]]:
    """Who works at the same time, by task. A recording needs turns, since it keeps each task's own patch."""
    tasks = {"implement" if n == 1 else f"implement-{n}": role for n, role in enumerate(job.implementers, 1)}
    record = job.run.record
    takes_turns = record.record_to or record.agent.startswith("replay")
    return [{name: role} for name, role in tasks.items()] if takes_turns else [tasks]


async def find_proofs(job: Job) -> None:
    """Whoever implemented a spec that is found in review is not there to name its matrix's tests."""
    rows, waivers = job.record.spec.matrix, job.run.config.gates.waive
    if not rows:
        return
    job.progress.found_proofs = {}
    if not (waivers.get("matrix") or waivers.get("tests")):
        answer = await job.ask(
            "name-tests",
            Proofs,
            kind="name-tests",
            role=job.implementers[-1].name,
            prompt=job.prompt("name-tests"),
            failure=Condition.MATRIX_AUDIT,
        )
        job.progress.found_proofs = {proof.id: proof.tests for proof in answer.proofs if proof.id in rows}


async def mend(job: Job, findings: Mapping[str, Finding]) -> list[Resolution]:
    """The implementer judges each finding itself, and fixes those that it accepts."""
    role, failure = job.implementers[-1], Condition.PATCH_VERIFICATION
    prompt = job.prompt("mend", role=role, findings=findings)
    work = await _work(job, "mend", "mend", role, prompt, failure, dict.fromkeys(findings, False))
    assert isinstance(work, Mend)
    if await job.run.step("mend/changed", bool, lambda: verifying.is_stale(job)):
        await verify(job.within("mended"), failure)
    elif claimed := [findings[each.id].summary for each in work.resolutions if each.outcome == "fixed"]:
        raise Halt(failure, f"No file changed, so these stand:\n{bullets(claimed)}")
    return work.resolutions


async def _has_mended(job: Job, work: Mend) -> bool:
    """Refuting every finding is honest work that leaves nothing to check."""
    is_claimed = any(each.outcome == "fixed" for each in work.resolutions)
    return is_claimed or await job.run.step("mend/changed", bool, lambda: verifying.is_stale(job))


async def patch(job: Job, rows: list[Row]) -> None:
    role = job.implementers[-1]
    prompt = job.prompt("patch", role=role, fixes=list(map(str, rows)))
    await _work(job, "patch", "patch", role, prompt, Condition.PATCH_VERIFICATION)
    if await job.run.step("patch/changed", bool, lambda: verifying.is_stale(job)):
        await verify(job.within("patched"), Condition.PATCH_VERIFICATION)
    elif serious := [str(row) for row in rows if row.verdict.verdict == "high"]:
        raise Halt(
            Condition.PATCH_VERIFICATION, f"The patch changed no file, so these stand:\n{bullets(serious)}"
        )
    else:
        job.progress.patch_was_empty = True


async def verify(job: Job, failure: Condition) -> None:
    """Check the change, and hand failures back a bounded number of times."""
    attempts, spare = job.run.config.build.fix_attempts, 1
    for number in itertools.count(1):
        outcome = await verifying.check(job, f"verify-{number}")
        if not outcome.faults:
            job.progress.checks, job.progress.verified_tree = outcome.checks, outcome.tree
            return
        if outcome.could_not_run and spare:  # a fault of the set-up is not charged to the code
            spare -= 1
        elif attempts and not outcome.could_not_run:
            attempts -= 1
        else:
            particular = outcome.condition if failure is Condition.VERIFICATION else None
            raise Halt(particular or failure, outcome.report)
        role = job.implementers[-1]
        await _work(job, f"fix-{number}", "fix", role, job.prompt("fix", role=role, outcome=outcome), failure)


async def satisfy_hook(job: Job, refusal: Halt) -> None:
    role, job = job.implementers[-1], dataclasses.replace(job, off_limits=_HOOK_FILES)
    prompt = job.prompt("hook", role=role, complaint=refusal.detail)
    try:
        await _work(job, "fix-commit", "fix", role, prompt, refusal.condition)
    except Halt as halt:
        raise Halt(halt.condition, f"{refusal.detail}\n\n{halt.detail}") from halt
    if not await job.run.step("changed", bool, lambda: verifying.is_stale(job)):
        raise refusal
    await verify(job, Condition.VERIFICATION)


async def _work(
    job: Job,
    name: str,
    kind: str,
    role: RoleBrief,
    prompt: str,
    failure: Condition,
    findings: Mapping[str, bool] | None = None,
) -> Work:
    work = await _ask(job, name, kind, role, prompt, failure, findings)
    await _take_in(job, name, kind, role, work)
    return work


async def _ask(
    job: Job,
    name: str,
    kind: str,
    role: RoleBrief,
    prompt: str,
    failure: Condition,
    findings: Mapping[str, bool] | None,
) -> Work:
    """`findings` are as in an Assignment."""
    progress = job.progress
    if progress.found_proofs is not None:
        prompt += "\n" + job.prompt("matrix-proofs")
    shape = Mend if findings else UnplannedWork if job.needs_no_planner and not progress.last_task else Work
    if job.assignment.product:
        shape = RevisingMend if findings else RevisingWork

    def faults(answer: Work) -> list[str]:
        revising = amending.faults(answer.revision) if isinstance(answer, RevisingWork | RevisingMend) else []
        return _correction_faults(answer) + resolutions.faults(answer, findings or {}) + revising

    async def perform() -> Work:
        return await job.ask(
            name,
            shape,
            kind=kind,
            role=role.name,
            prompt=prompt,
            failure=failure,
            access="write",
            faults=faults,
            continues=job.assignment.continues if kind == "implement" else progress.last_task,
        )

    work = await job.run.step(f"{name}/work", shape, perform)
    if isinstance(work, Mend):  # an entry for something else, such as a failed check, is not worth a repair
        return replace(work, resolutions=[each for each in work.resolutions if each.id in (findings or {})])
    return work


async def _take_in(job: Job, name: str, kind: str, role: RoleBrief, work: Work) -> None:
    progress = job.progress
    if isinstance(work, RevisingWork | RevisingMend):
        await job.run.once(f"{name}/revise", lambda: amending.apply(job, work.revision))
    if isinstance(work, UnplannedWork) and not progress.last_task:
        await job.record.edit(job.run, "describe", title=work.title or job.target.title, type=work.type)
    owed = job.record.spec.matrix.keys() | job.assignment.criteria.keys()
    proofs = [proof for proof in work.proofs if proof.id in owed or job.assignment.product]
    progress.work.append(replace(work, proofs=proofs))
    progress.authors.append(f"{role.name}, {_OCCASIONS[kind]}")
    progress.last_task = job.run.scope + name
    for number, correction in enumerate(work.corrections if progress.planned else []):
        await _correct(job, f"{name}/correct-{number}", correction)


def _correction_faults(work: Work) -> list[str]:
    return [
        f"the replacement {correction.replacement!r} must be one line that can fail"
        for correction in work.corrections
        if not correction.replacement.isprintable() or _CANNOT_FAIL.search(correction.replacement.strip())
    ]


async def _correct(job: Job, name: str, correction: Correction) -> None:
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
