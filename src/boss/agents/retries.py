"""Retrying a task until an agent answers: waiting out limits and outages, falling back, or stopping."""

import asyncio
import time
from collections import Counter
from dataclasses import replace
from datetime import datetime

import click

from boss.agents import choice
from boss.agents.answers import without_secrets
from boss.agents.backend import AgentSettings, Call
from boss.agents.faults import Fault, Recovery, recovery_for
from boss.agents.monitor import CallMonitor
from boss.agents.tasks import Reply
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


async def until_answered(first: Call, monitor: CallMonitor, replaced_agents: set[str]) -> Reply:
    """`replaced_agents` are those that gave way to the fallback, so that later tasks do not wait again."""
    config, task = first.config, first.task
    failures = Counter[tuple[str, str]]()
    while True:
        replaced = first.settings.agent in replaced_agents
        settings = AgentSettings(config.fallback) if replaced else first.settings
        call = _next_try(first, settings, afresh=bool(replaced or failures[settings.agent, "crash"]))
        monitor.save(agent=settings.agent)
        try:
            answer = await monitor.run(choice.create(settings.agent), call)
            return Reply(without_secrets(answer), settings.agent, call.conversation, call.task.cwd)
        except Fault as fault:
            failures[settings.agent, fault.kind] += 1
            recovery = recovery_for(
                fault,
                failures=failures[settings.agent, fault.kind],
                now=time.time(),
                can_fall_back=config.fallback not in ("", settings.agent),
                config=config,
            )
            _keep_conversation(call, fault, recovery)
            monitor.check_budgets()
            said = click.unstyle(fault.message).strip().rstrip(".")
            message = mask(f"{settings.agent} {_WHAT_HAPPENED[fault.kind]}: {said}.")
            call.transcript.write(message)
            if recovery.action in ("stop", "pause"):
                raise _stop(fault, settings.agent, message) from None
        if recovery.action == "fall back":
            replaced_agents.add(settings.agent)
            call.journal.log("warning", task.id, f"{message} {config.fallback} takes over.")
        else:
            call.journal.log("note", task.id, f"{message} Trying again in {recovery.wait_s:.0f} s.")
            await asyncio.sleep(recovery.wait_s)


def _next_try(first: Call, settings: AgentSettings, *, afresh: bool) -> Call:
    """`afresh` drops the earlier task's conversation, which is another agent's, or may be gone."""
    unfinished = first.journal.get(_unfinished_key(first, settings))
    conversation = unfinished or ("" if afresh else first.conversation)
    return replace(first, settings=settings, conversation=conversation, cut_short=bool(unfinished))


def _keep_conversation(call: Call, fault: Fault, recovery: Recovery) -> None:
    """Work that a limit cut short goes on, also after a pause. A lasting error may be the conversation's."""
    is_temporary = fault.kind in ("rate-limit", "credit") or (fault.kind, recovery.action) == (
        "outage",
        "retry",
    )
    goes_on = is_temporary and (call.used_a_tool or call.cut_short)
    call.journal.put(_unfinished_key(call, call.settings), call.conversation if goes_on else "")


def _unfinished_key(call: Call, settings: AgentSettings) -> Key[str]:
    return Key(f"unfinished/{call.task.id}/{digest(settings.agent + call.task.cwd + call.task.prompt)}", str)


def _stop(fault: Fault, agent: str, message: str) -> BossError:
    then = "then run `boss resume`."
    match fault.kind:
        case "credentials":
            return SetupError(message, f"{choice.how_to_log_in(agent)}, {then}")
        case "refused":
            return SetupError(message, f"Check the model's name, the effort and any base URL, {then}")
        case "tools":
            return SetupError(message, f"{choice.CLIS[agent].allow_tools}, {then}")
        case "crash":
            return SetupError(message, f"Check the agent with `boss doctor`, {then}")
        case "credit":
            return Paused(message, f"Add credit with the provider, {then}")
    if fault.resets_at:
        moment = datetime.fromtimestamp(fault.resets_at).astimezone()
        return Paused(message, f"Wait until {moment:%Y-%m-%d %H:%M %Z}, {then}")
    return Paused(message, f"Wait until the provider is back, or set `fallback` under [agent], {then}")
