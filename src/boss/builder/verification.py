"""Boss's own checks of a change. Nothing that an agent says about its work counts here."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from boss.builder import product_documents
from boss.builder.conditions import Condition
from boss.builder.job import BuildJob
from boss.documents.spec_edits import one_line
from boss.gates import receipt
from boss.gates.checks.outcomes import why_unproved
from boss.gates.results import Check, Gate, GateReport, Problem, TestCase
from boss.gates.runner import check_story
from boss.gates.subject import GateSubject
from boss.state.records import CriterionRecord, tests_of_replaced_criteria
from boss.system import snapshots

_CONDITIONS = {"matrix": Condition.MATRIX_AUDIT, "nested-repositories": Condition.CANNOT_COMMIT}


class Verification(msgspec.Struct, frozen=True):
    checks: list[Check]
    tree: str = ""

    @property
    def faults(self) -> list[Check]:
        return [check for check in self.checks if check.blocks]

    @property
    def could_not_run(self) -> bool:
        return all(check.status == "unavailable" for check in self.faults)

    @property
    def condition(self) -> Condition | None:
        """The blocking condition, when all that fails has one of its own."""
        found = {_CONDITIONS.get(check.name) for check in self.faults}
        return found.pop() if len(found) == 1 else None

    @property
    def report(self) -> str:
        return GateReport([Gate("story", self.checks)]).evidence()


async def check(job: BuildJob, name: str) -> Verification:
    async def perform() -> Verification:
        tree = await snapshots.take(job.run.git)
        if fault := await _nested_repositories(job) or await _no_change(job, tree):
            return Verification([fault])
        checks = await _checks(job)
        for own in checks:
            if own.name in ("command", "matrix") and own.blocks:
                job.run.log("note", one_line(f"{own.name} {own.status}: {own.detail}"))
        return Verification(checks, tree)

    return await job.run.step(name, Verification, perform)


async def changed_files(job: BuildJob, before: str, after: str) -> list[str]:
    return [
        path for path in await snapshots.changed_paths(job.run.git, before, after) if not job.is_record(path)
    ]


async def has_unverified_changes(job: BuildJob, step: str) -> bool:
    """Whether files have changed since they last passed. The answer is recorded as `step`."""

    async def compare() -> bool:
        return bool(await changed_files(job, job.progress.verified_tree, await snapshots.take(job.run.git)))

    return await job.run.step(step, bool, compare)


def removable_tests(job: BuildJob) -> list[str]:
    listed = job.record.spec.front.get("removed_tests")
    product = job.options.to_amend
    lapsed = (
        tests_of_replaced_criteria(product.criteria, product_documents.current_criteria(job))
        if product
        else []
    )
    return [*map(str, listed if isinstance(listed, list) else []), *lapsed]


def criteria(job: BuildJob) -> dict[str, list[str]]:
    proofs = job.options.tests_by_criterion | job.progress.proofs
    owed = list(job.options.criteria)
    if product := job.options.to_amend:
        proofs = {row.id: row.tests for row in product.criteria} | proofs
        owed = [*product_documents.current_criteria(job), *(bug for bug in product.bugs if bug in proofs)]
    return {name: proofs.get(name, []) for name in owed}


def audit_matrix(rows: Mapping[str, str], proofs: Mapping[str, list[str]], ran: Sequence[TestCase]) -> Check:
    """Every row needs tests that ran and passed."""
    reasons = [
        f"{name} ({row}): {gap}"
        for name, row in rows.items()
        for gap in why_unproved(proofs.get(name, []), ran)
    ]
    if reasons:
        return Check("matrix", "failed", "a row has no passing test", [Problem(why) for why in reasons])
    return Check("matrix", "passed", f"each of the {len(rows)} rows has a test that ran and passed")


async def write_receipt(job: BuildJob) -> None:
    """The receipt lists matrix rows as criteria. A review that changes nothing keeps the old receipt."""
    progress = job.progress
    if job.receipt_file and progress.checks:
        rows = [
            CriterionRecord(id, text, [], progress.proofs.get(id, []), True)
            for id, text in job.record.spec.matrix.items()
        ]
        checks = [
            replace(check, name="criteria") if (check.name, check.status) == ("matrix", "passed") else check
            for check in progress.checks
        ]
        tree = await snapshots.take(job.run.git)
        paths = await changed_files(job, progress.base, tree)
        path = job.root / job.receipt_file
        earlier = None if job.receipt_file == receipt.beside(job.target.spec_file) else receipt.read(path)
        if paths or not path.exists():
            await receipt.write_for_build(path, earlier, _subject(job), checks, rows, tree, paths)


def _subject(job: BuildJob) -> GateSubject:
    run, spec, progress = job.run, job.record.spec, job.progress
    return GateSubject(
        run.git,
        run.config,
        run.pinned_policy_dir,
        base=progress.base,
        journal=run.journal,
        env=run.env,
        removable_tests=removable_tests(job),
        tests_by_criterion=criteria(job),
        story=run.story,
        project=run.directory.project_root,
        commands=spec.commands,
        landed_commands=job.earlier_commands,
        spec_file=job.target.spec_file,
        passed_test_runs=run.passed_test_runs,
    )


async def _checks(job: BuildJob) -> list[Check]:
    run, spec, progress, subject = job.run, job.record.spec, job.progress, _subject(job)
    adds_behaviour = spec.value("type").lower() not in ("refactor", "chore") and not progress.is_followup
    require_failing_first = job.options.require_failing_first and adds_behaviour
    report = await check_story(
        subject,
        require_failing_first=require_failing_first,
        require_tests=job.options.require_tests,
        with_gates=not job.options.leaves_gates_for_later,
    )
    checks = [check for gate in report.gates for check in gate.checks]
    if spec.matrix and (progress.implemented or progress.existing_proofs is not None):
        waivers = run.config.gates.waive
        if reason := waivers.get("matrix") or waivers.get("tests"):
            checks.append(Check("matrix", "skipped", f"waived: {reason}", waived=True))
        elif not any(check.status == "unavailable" for check in checks):
            checks.append(audit_matrix(spec.matrix, progress.proofs, report.tests))
    return checks


async def _no_change(job: BuildJob, tree: str) -> Check | None:
    progress = job.progress
    if progress.is_followup:
        return None
    changed = set(await changed_files(job, progress.base, tree))
    if progress.implemented and not changed & {path for work in progress.reports for path in work.files}:
        # Neither what the build found nor a rule that Boss added is the implementer's work.
        changed &= set(await changed_files(job, progress.start_snapshot, tree)) - {".gitignore"}
    return None if changed else Check("change", "failed", "no file has changed since the baseline")


async def _nested_repositories(job: BuildJob) -> Check | None:
    paths = [path for path in await job.run.git.nested_changes() if path not in job.progress.nested]
    detail = "changes inside a submodule or nested repository would not reach the commit"
    problems = [Problem("has its own .git", path) for path in paths]
    return Check("nested-repositories", "failed", detail, problems) if paths else None
