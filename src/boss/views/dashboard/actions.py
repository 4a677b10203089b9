"""What the dashboard can do to a run, through the functions behind the commands. Each says what it did."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

import msgspec

from boss.build import retry
from boss.config.load import load_config
from boss.deploy import lookup, releases
from boss.epic import answers
from boss.errors import SetupError
from boss.forge import requests
from boss.pipeline import start
from boss.runs import background, lifecycle, policy, resuming
from boss.state import checkpoints
from boss.state.checkpoints import Decision
from boss.state.places import Place
from boss.system.names import digest
from boss.views import glance, overview

_POLL_S = 0.5
_carrying_on: dict[Place, asyncio.Task[None]] = {}


class Form(msgspec.Struct, frozen=True):
    decision: Decision | None = None
    text: str = ""
    answers: dict[int, str] = {}


async def decide(place: Place, checkpoint_id: str, form: Form) -> str:
    comment = form.text.strip()
    if form.decision is None or (form.decision == "sent-back" and not comment):
        raise SetupError("To send it back, say what should change.")
    with contextlib.closing(place.journal()) as journal:
        checkpoints.decide(journal, checkpoint_id, form.decision, comment, form.answers)
    await _carry_on(place)
    return "Approved." if form.decision == "approved" else "Sent back."


async def answer(place: Place, story_id: str, form: Form) -> str:
    await answers.answer(place.checkout, overview.read(place).folder, story_id, form.text)
    await _carry_on(place)
    return f"Story {story_id} has your answer."


async def change(place: Place, _: str, form: Form) -> str:
    wish, _issue = await requests.read(place.root, "", None)
    await asyncio.to_thread(start.begin_change, place, form.text, wish)
    await _carry_on(place)
    return "The change has started."


async def stop(place: Place, _: str, __: Form) -> str:
    was_running = await asyncio.to_thread(background.stop, place)
    return "Stopping. Finished work is kept." if was_running else "It is not running."


async def reply(place: Place, _: str, form: Form) -> str:
    """To a role's question, a loop at its limit, or a blocked build."""
    run = overview.read(place)
    if not (text := form.text.strip()):
        raise SetupError("The answer is empty.")
    if not run.takes_reply:
        raise SetupError("Nothing in this run waits for an answer.")
    if run.kind == "build":
        retry.begin_with_answer(place, text)
    else:
        resuming.prepare(place, accept_policy=False, send_back=text, agent=None, decides_checkpoints=False)
    await _carry_on(place)
    return "It goes on with your answer."


async def resume(place: Place, _: str, __: Form) -> str:
    run = overview.read(place)
    if glance.waits_only_for_approval(run):
        raise SetupError(f"{run.checkpoints[0].title} waits for your approval first.")
    if not run.can_resume:
        raise SetupError(f"The run is {run.status}.")
    unaccepted = resuming.policy_changes(place)
    resuming.prepare(place, accept_policy=False, send_back=None, agent=None, decides_checkpoints=False)
    await _carry_on(place)
    return "Resumed, without the change of policy." if unaccepted else "Resumed."


async def accept(place: Place, seen: str, form: Form) -> str:
    """`seen` is the digest of the change of policy that the person was shown."""
    with lifecycle.locked(place) as journal:
        if digest(policy.changes(journal, place.root)) != seen:
            raise SetupError("The policy has changed again.", "Read the change, then accept it.")
        resuming.pin_changed_policy(journal, place)
    if not glance.waits_to_be_resumed(overview.read(place)):
        return "The run will go on with the change."
    await resume(place, "", form)
    return "Resumed, with the change of policy."


async def rollback(place: Place, seen: str, _: Form) -> str:
    """`seen` is the release that the person was shown, so that a second click does not go back further."""
    app = lookup.of_feature(place.root, place.name)
    if not app or str(lookup.can_roll_back(place)) != seen:
        raise SetupError("That release is no longer the one that serves.")
    warnings = await releases.roll_back(app, load_config(place.root).gates.isolation, with_data=False)
    return " ".join(["The release before serves again, with today's data.", *warnings])


BY_NAME: dict[str, Callable[[Place, str, Form], Awaitable[str]]] = {
    action.__name__: action for action in (decide, answer, change, reply, stop, resume, accept, rollback)
}


async def _carry_on(place: Place) -> None:
    """Has the run act on a person's word. It passes no other checkpoint, and no limit."""
    if place.running_process() is None:
        await asyncio.to_thread(background.resume_in_background, place)
    elif place not in _carrying_on or _carrying_on[place].done():
        _carrying_on[place] = asyncio.create_task(_resume_once_idle(place))


async def _resume_once_idle(place: Place) -> None:
    """A run that is busy may halt without having seen the person's word."""
    while place.running_process() is not None:
        await asyncio.sleep(_POLL_S)
    if overview.read(place).has_missed_a_reply:
        await asyncio.to_thread(background.resume_in_background, place)
