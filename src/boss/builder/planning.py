"""From an intent to a spec that is ready for development."""

import functools

import msgspec

from boss.builder import context, spec_writer
from boss.builder.answers import Design, Plan
from boss.builder.conditions import BuildBlocked, Condition
from boss.builder.context import Source
from boss.builder.job import BuildJob
from boss.documents import frontmatter


async def plan(job: BuildJob) -> None:
    answer = await job.run.step("planned", Plan, lambda: _ask_planner(job))
    route, is_pinned = _route(job, answer), job.workflow.route != "auto"
    faults = [] if job.options.skip_planner else spec_writer.plan_faults(answer, route, job.intent)
    keep = _keeps_contract(job)

    def write(text: str) -> str:
        source = job.target.spec_file
        if job.target.story_id and not text:
            text = frontmatter.update(text, spec_writer.first_keys(job.target.title), source)
        return spec_writer.with_plan(text, answer, route, keep_contract=keep, source=source)

    await job.record.edit(
        job.run,
        "write-plan",
        write,
        route_source="pinned" if is_pinned else "auto",
        status="draft" if faults or answer.open_questions else "ready-for-dev",
    )
    if answer.open_questions:
        raise BuildBlocked(Condition.INTENT_GAP, spec_writer.bullets(answer.open_questions))
    if faults:
        raise BuildBlocked(Condition.NOT_READY, spec_writer.bullets(faults))
    job.progress.planned_in_this_run = True


def _route(job: BuildJob, answer: Plan) -> str:
    return answer.route if job.workflow.route == "auto" else job.workflow.route


def _keeps_contract(job: BuildJob) -> bool:
    """A draft's contract stands, unless it halted before and now comes with more to go on."""
    spec = job.record.spec
    return bool(spec.contract) and not (spec.result and job.options.context)


async def _ask_planner(job: BuildJob) -> Plan:
    sources = await job.run.step("sources", list[Source], lambda: context.for_planner(job))
    if job.needs_no_planner:
        return _plan_of_intent(job)
    planner = job.implementers[0]
    ask = functools.partial(job.ask, shape=Plan, kind="plan", role=planner.name)
    prompt = job.prompt("plan", role=planner, sources=sources, keeps_contract=_keeps_contract(job))
    answer = await ask("plan", prompt=prompt, failure=Condition.UNCLEAR_INTENT)
    faults = spec_writer.plan_faults(answer, _route(job, answer), job.intent)
    if not faults or answer.open_questions:
        return answer
    prompt = job.prompt(
        "plan-repair", task=prompt, answer=msgspec.json.encode(answer).decode(), faults=faults
    )
    return await ask(
        "plan-repair", prompt=prompt, failure=Condition.NOT_READY, continue_task=job.run.scope + "plan"
    )


def _plan_of_intent(job: BuildJob) -> Plan:
    return Plan(
        job.target.title,
        route="oneshot",
        route_reason="pinned, so the intent was not planned further.",
        problem=job.target.intent,
        approach="As planned."
        if job.options.skip_planner
        else "Make the smallest complete change that does this.",
        design=Design(removed_tests=job.options.obsolete_tests),
    )
