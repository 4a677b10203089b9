"""Having a role write an artifact."""

import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from boss.agents.guards import EVERYTHING
from boss.agents.tasks import Declined, NoValidAnswer
from boss.errors import Blocked
from boss.pipeline import templates
from boss.pipeline.answers import Document, Prd
from boss.pipeline.feature import FeatureRun

D = TypeVar("D", bound=Document | Prd)
A = TypeVar("A")
_PLAIN_TEMPLATE = "# {{TITLE}}\n\n## Summary\n\n{{SUMMARY}}\n\n{{FURTHER_SECTIONS}}"


@dataclass(frozen=True)
class DocumentRequest:
    """What a role is asked to write, and what it is told."""

    role: str
    artifact: str
    reading_list: Sequence[str] = ()
    instructions: str = ""
    feedback: Sequence[str] = ()
    role_prompt: str = ""
    """Instead of the built-in role's."""
    may_run_commands: bool = False
    """It may run commands. What it changes is set aside afterwards."""


async def ask_for_document(
    feature: FeatureRun,
    request: DocumentRequest,
    shape: type[D],
    validate: Callable[[D], Sequence[str]] = lambda _: (),
) -> D:
    """The role's document, which follows its template."""

    async def ask(task: str, user_replies: Sequence[str]) -> D:
        return await _ask(feature, task, request, [*request.feedback, *user_replies], shape, validate)

    name = request.artifact.removesuffix(".md")
    return await ask_or_halt(
        feature,
        name,
        shape,
        ask,
        f"The {request.role} role could not write {request.artifact}",
    )


async def ask_or_halt(
    feature: FeatureRun,
    name: str,
    shape: type[A],
    ask: Callable[[str, Sequence[str]], Awaitable[A]],
    failure: str,
) -> A:
    """If the agent declines, the run halts. On resume `ask` gets a new task name and the user's answers."""

    async def attempts() -> A:
        user_replies: list[str] = []
        for attempt in itertools.count(1):
            task = name if attempt == 1 else f"{name}-again-{attempt}"
            try:
                return await ask(task, user_replies)
            except (Declined, NoValidAnswer) as error:
                blocked = Blocked(
                    f"{failure}: {error.message}",
                    f'Answer with `{feature.resume_command} --send-back "TEXT"`, or resume to ask again.',
                )
                if comment := feature.run.raise_until_resumed(task, blocked):
                    user_replies.append(f"You stopped because: {error.message}\nThe user answers: {comment}")
        raise AssertionError("unreachable")

    return await feature.run.step(f"{name}/answer", shape, attempts)


async def _ask(
    feature: FeatureRun,
    task: str,
    request: DocumentRequest,
    feedback: Sequence[str],
    shape: type[D],
    validate: Callable[[D], Sequence[str]],
) -> D:
    template = _PLAIN_TEMPLATE
    if request.artifact in templates.ARTIFACTS:
        template = templates.load(request.artifact, feature.run.pinned_policy_dir, feature.request.language)
    prompt = feature.prompt(
        "author",
        request.reading_list,
        role_prompt=request.role_prompt or feature.role_prompt(request.role),
        job=request.instructions,
        feedback=feedback,
        earlier=feature.relative_path(request.artifact) if feature.has(request.artifact) else "",
        artifact=request.artifact,
        template=template,
    )

    def tidied(answer: D) -> D:
        return replace(answer, document=templates.tidy(answer.document, template))

    answer = await feature.run.ask(
        task,
        shape,
        kind=request.artifact.removesuffix(".md"),
        role=request.role,
        prompt=prompt,
        access="write" if request.may_run_commands else "read",
        protected=EVERYTHING,
        validate=lambda raw: [
            *templates.validation_errors(tidied(raw).document, template),
            *validate(tidied(raw)),
        ],
    )
    return tidied(answer)
