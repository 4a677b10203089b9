"""Trying a task until an agent answers: waiting out limits and outages, falling back, or stopping."""

import asyncio
import time
from collections import Counter
from dataclasses import replace
from datetime import datetime

import click

from boss.agents import choice
from boss.agents.answers import without_secrets
from boss.agents.backend import AgentSettings, Call
from boss.agents.faults import Fault, Remedy, remedy
from boss.agents.interface import Reply
from boss.agents.meter import Meter
from boss.errors import BossError, Paused, SetupError
from boss.state.journal import Key
from boss.system.names import digest
from boss.system.secrets import mask

_WHAT_HAPPENED = {
    "credentials": "was not let in by its provider",
    "credit": "has no credit left",
    "rate-limit": "hit a rate limit",
    "outage": "got no service from its provider",
    "refused": "had its request refused",
    "tools": "had no working tools, so its answer does not count",
    "crash": "ended without an answer",
}


async def until_answered(first: Call, meter: Meter, given_up: set[str]) -> Reply:
    """`given_up` holds the agents that the fallback has replaced, so that later tasks do not wait again."""
    config, task = first.config, first.task
    failures = Counter[tuple[str, str]]()
    while True:
        replaced = first.settings.agent in given_up
        settings = AgentSettings(config.fallback) if replaced else first.settings
        call = _next_try(first, settings, afresh=bool(replaced or failures[settings.agent, "crash"]))
        meter.save(agent=settings.agent)
        try:
            answer = await meter.run(choice.create(settings.agent), call)
            return Reply(without_secrets(answer), settings.agent, call.conversation, call.task.cwd)
        except Fault as fault:
            failures[settings.agent, fault.kind] += 1
            step = remedy(
                fault,
                failures=failures[settings.agent, fault.kind],
                now=time.time(),
                can_fall_back=config.fallback not in ("", settings.agent),
                config=config,
            )
            _keep_conversation(call, fault, step)
            meter.check_budgets()
            said = click.unstyle(fault.message).strip().rstrip(".")
            news = mask(f"{settings.agent} {_WHAT_HAPPENED[fault.kind]}: {said}.")
            call.transcript.write(news)
            if step.action in ("stop", "pause"):
                raise _stop(fault, settings.agent, news) from None
        if step.action == "fall back":
            given_up.add(settings.agent)
            call.journal.log("warning", task.id, f"{news} {config.fallback} takes over.")
        else:
            call.journal.log("note", task.id, f"{news} Trying again in {step.wait_s:.0f} s.")
            await asyncio.sleep(step.wait_s)


def _next_try(first: Call, settings: AgentSettings, *, afresh: bool) -> Call:
    """`afresh` drops the earlier task's conversation, which is another agent's, or may be gone."""
    unfinished = first.journal.get(_unfinished_key(first, settings))
    conversation = unfinished or ("" if afresh else first.conversation)
    return replace(first, settings=settings, conversation=conversation, cut_short=bool(unfinished))


def _keep_conversation(call: Call, fault: Fault, step: Remedy) -> None:
    """Work that a limit cut short goes on, also after a pause. A lasting error may be the conversation's."""
    is_passing = fault.kind in ("rate-limit", "credit") or (fault.kind, step.action) == ("outage", "retry")
    goes_on = is_passing and (call.used_a_tool or call.cut_short)
    call.journal.put(_unfinished_key(call, call.settings), call.conversation if goes_on else "")


def _unfinished_key(call: Call, settings: AgentSettings) -> Key[str]:
    return Key(f"unfinished/{call.task.id}/{digest(settings.agent + call.task.cwd + call.task.prompt)}", str)


def _stop(fault: Fault, agent: str, news: str) -> BossError:
    then = "then run `boss resume`."
    match fault.kind:
        case "credentials":
            return SetupError(news, f"{choice.how_to_log_in(agent)}, {then}")
        case "refused":
            return SetupError(news, f"Check the model's name, the effort and any base URL, {then}")
        case "tools":
            return SetupError(news, f"{choice.CLIS[agent].allow_tools}, {then}")
        case "crash":
            return SetupError(news, f"Check the agent with `boss doctor`, {then}")
        case "credit":
            return Paused(news, f"Add credit with the provider, {then}")
    if fault.resets_at:
        moment = datetime.fromtimestamp(fault.resets_at).astimezone()
        return Paused(news, f"Wait until {moment:%Y-%m-%d %H:%M %Z}, {then}")
    return Paused(news, f"Wait until the provider is back, or set `fallback` under [agent], {then}")
