"""QA uses the running product, while a reviewer reads its code."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from boss.agents.guards import EVERYTHING
from boss.builder import reviewers
from boss.pipeline import browser, plugin_steps, product_scope, qa_apps, quality_gates, story_list
from boss.pipeline.answers import Bug, CodeReview, DeployPlan, QaReport, Retest
from boss.pipeline.authoring import DocumentRequest, ask_for_document, ask_or_halt
from boss.pipeline.feature import FeatureRun
from boss.pipeline.quality_gates import ProductFindings
from boss.state import handover
from boss.state.stages import DEVELOPMENT


async def run_qa_and_code_review(
    feature: FeatureRun, findings: ProductFindings, deploy_plan: DeployPlan | None, *, start_failed: bool
) -> ProductFindings:
    """If the app's start failed, QA waits for the next round."""
    qa_findings, review_bugs = await asyncio.gather(
        _run_qa_if_due(feature, findings, None if start_failed else deploy_plan, start_failed),
        _review(feature, findings),
        return_exceptions=True,  # one role's failure must not cut short the other's paid call
    )
    if isinstance(qa_findings, BaseException):
        raise qa_findings
    if isinstance(review_bugs, BaseException):
        raise review_bugs
    return replace(qa_findings, bugs=_merge_bugs(qa_findings.bugs, review_bugs), is_reviewed=True)


async def _run_qa_if_due(
    feature: FeatureRun, findings: ProductFindings, deploy_plan: DeployPlan | None, start_failed: bool
) -> ProductFindings:
    frequency = feature.profile.qa if "qa" in feature.pack.roles else "never"
    if frequency == "each round" or (frequency == "once" and not start_failed and not findings.qa_has_run):
        return await feature.run.step(
            "tested", ProductFindings, lambda: _test(feature, findings, deploy_plan)
        )
    if frequency == "once" and not start_failed and any(bug.blocks for bug in findings.to_retest):
        return await feature.run.step(
            "retested", ProductFindings, lambda: _retest(feature, findings, deploy_plan)
        )
    return findings


async def _test(
    feature: FeatureRun, findings: ProductFindings, deploy_plan: DeployPlan | None
) -> ProductFindings:
    def validate(answer: QaReport) -> list[str]:
        unknown = [
            f"{proof.id} is not a criterion."
            for proof in answer.criteria
            if proof.id not in findings.tests_by_criterion
        ]
        return _bug_list_errors(answer.bugs, findings.to_retest) + unknown

    async with qa_apps.running_apps(feature, deploy_plan) as running_apps:
        instructions = feature.prompt(
            "test-whole",
            apps=running_apps,
            browser=browser.command(),
            failed=[
                c for gate in findings.gate_report.gates for c in gate.checks if c.blocks and c.name != "bugs"
            ],
            unproved=[row for row in quality_gates.criteria_table(feature, findings) if not row.passed],
            bugs=findings.to_retest,
        )
        reading_list = ["prd.md", *plugin_steps.artifacts(feature, DEVELOPMENT)]
        request = DocumentRequest("qa", "qa-report.md", reading_list, instructions, may_run_commands=True)
        answer = await ask_for_document(feature, request, QaReport, validate)
    product_scope.update_from_qa(feature, answer.first_steps, answer.left_out)
    tests_by_criterion = findings.tests_by_criterion | {proof.id: proof.tests for proof in answer.criteria}
    bugs = _merge_bugs(findings.bugs, answer.bugs)
    return replace(
        findings, document=answer.document, bugs=bugs, tests_by_criterion=tests_by_criterion, qa_has_run=True
    )


async def _retest(
    feature: FeatureRun, findings: ProductFindings, deploy_plan: DeployPlan | None
) -> ProductFindings:
    run = feature.run
    async with qa_apps.running_apps(feature, deploy_plan) as running_apps:

        async def ask(task: str, user_replies: Sequence[str]) -> Retest:
            screenshots = sorted(path.name for path in handover.screenshots_folder(run.journal).glob("*"))
            prompt = feature.prompt(
                "retest",
                apps=running_apps,
                browser=browser.command(),
                findings=findings,
                shown=screenshots,
                feedback=user_replies,
            )
            return await run.ask(
                task,
                Retest,
                kind="retest",
                role="qa",
                prompt=prompt,
                access="write",
                protected=EVERYTHING,
                validate=lambda answer: _bug_list_errors(answer.bugs, findings.to_retest),
            )

        answer = await ask_or_halt(feature, "retest", Retest, ask, "The qa role could not test again")
    document = f"{findings.document}\n\n## {feature.translations['retested']}\n\n{answer.summary}"
    return replace(findings, document=document, bugs=_merge_bugs(findings.bugs, answer.bugs))


async def _review(feature: FeatureRun, findings: ProductFindings) -> list[Bug]:
    if feature.profile.code_review != "beside QA" or findings.is_reviewed:
        return []

    async def ask(task: str, user_replies: Sequence[str]) -> CodeReview:
        files = await reviewers.written_files(feature.run.git, feature.base)
        documents = feature.existing_paths(story_list.PLAN_AND_REVIEW[:2])
        surviving_mutants = [
            p for c in findings.gate_report.with_status("passed") if c.name == "mutation" for p in c.problems
        ]
        prompt = feature.prompt(
            "code-review",
            survivors=surviving_mutants,
            files=files,
            base=feature.base,
            documents=documents,
            feedback=user_replies,
        )
        return await feature.run.ask(task, CodeReview, kind="code-review", role="reviewer", prompt=prompt)

    review = await ask_or_halt(
        feature, "code-review", CodeReview, ask, "The reviewer could not read the code"
    )
    bugs = list(findings.bugs)
    for each in review.findings:
        bugs.append(Bug(quality_gates.next_review_id(bugs), each.title, each.severity, "open", each.evidence))
    return bugs[len(findings.bugs) :]


def _merge_bugs(earlier: Sequence[Bug], later: Sequence[Bug]) -> list[Bug]:
    return list({bug.id: bug for bug in [*earlier, *later]}.values())


def _bug_list_errors(bugs: Sequence[Bug], to_retest: Sequence[Bug]) -> list[str]:
    ids = [bug.id for bug in bugs]
    return [
        *(f"Say whether {bug.id} is fixed or open." for bug in to_retest if bug.id not in ids),
        *(f"Two bugs have the id {each}." for each in sorted({i for i in ids if ids.count(i) > 1})),
    ]
