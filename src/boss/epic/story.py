"""One story, from its order to the branch: build it, land it, and stop at its checkpoints."""

import asyncio
import dataclasses
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from boss.builder import landing
from boss.builder.assignment import DEVELOPER, Assignment, BuildResult
from boss.builder.halts import Halt
from boss.documents import specs
from boss.documents.stories import Story
from boss.epic import answers, folders, progress, records, revising, workplace
from boss.epic.dispatch import Dispatcher
from boss.epic.order import Built, Order
from boss.epic.progress import Round
from boss.epic.standing import Standing, read_standing
from boss.errors import Paused
from boss.runs.run import Run
from boss.state import checkpoints
from boss.system import worktrees
from boss.system.files import fingerprint
from boss.system.names import slugify

_MOST_ROUNDS = 3
"""Of one story, apart from those that end in a person's decision."""


class AtCheckpoint(Paused):
    """A pause that holds back only the story's dependents."""


@dataclass(frozen=True)
class Epic:
    run: Run
    folder: str
    assign: Callable[[Story], Assignment]
    dispatch: Dispatcher
    removals: set[str]
    """The tests that any story so far was asked to remove."""
    on_landed: Callable[[Story], Awaitable[None]] | None = None
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    following_up: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Stories that land together would otherwise overwrite each other's edits to a shared file."""


async def build_and_land(epic: Epic, story: Story) -> bool:
    """Take a story to done or blocked, and say whether it is done."""
    journal, unasked = epic.run.journal, 0
    while True:
        current = progress.last_round(journal, story.id)
        if not (current and is_under_way(epic.run, current, story)):
            standing = read_standing(epic.run.root, epic.folder, story.id)
            if standing.is_final:
                return _show(epic, story, standing)
            if unasked >= _MOST_ROUNDS:
                raise _never_finishes(epic.run, story, standing)
            current = _open_round(epic.run, story, current)
        run = dataclasses.replace(epic.run, scope=current.scope, story=story.id)
        progress.show(journal, story.id, "running")
        try:
            ended, blocked = await _round(epic, run, current)
        except workplace.Lost as lost:
            run.log("warning", f"The worktree {lost} is gone, so the story starts again")
            await worktrees.remove_if_merged(run.project, Path(str(lost)))
            ended, blocked = current, None
        progress.save_round(journal, replace(ended, is_open=False))
        if blocked:
            return _show(epic, story, blocked)
        unasked += not any(point.id.startswith(current.scope) for point in checkpoints.every(journal))


def _never_finishes(run: Run, story: Story, standing: Standing) -> Paused:
    record = f"{standing.spec_file} says {standing.status}" if standing.spec_file else "it has no record"
    return Paused(
        f"Story {story.id} was built {_MOST_ROUNDS} times, and {record}.",
        "Something undoes its work, such as a git hook or a job that deletes worktrees. "
        f"Turn that off, then run `{run.record.resume_command}`.",
    )


def count_replies(epic: Epic, story_id: str) -> int:
    """A person's answers to the story, and their decisions in its last round."""
    run, last = epic.run, progress.last_round(epic.run.journal, story_id)
    reached = checkpoints.every(run.journal, last.scope) if last else []
    decisions = sum(checkpoint.decision is not None for checkpoint in reached)
    return decisions + len(answers.given(run.project.root / epic.folder, story_id))


def is_under_way(run: Run, current: Round, story: Story) -> bool:
    return current.is_open and (current.scope.startswith(run.scope + "story-") or current.story == story)


def _open_round(run: Run, story: Story, last: Round | None) -> Round:
    number = last.number + 1 if last else 1
    scope = f"{run.scope}story-{story.id}/" + (f"round-{number}/" if last else "")
    opened = Round(story, number, scope)
    progress.save_round(run.journal, opened)
    return opened


def _show(epic: Epic, story: Story, standing: Standing) -> bool:
    journal = epic.run.journal
    last = progress.last_round(journal, story.id)
    kept = (
        f"\nIts unfinished work is in {last.kept}" if last and last.kept and Path(last.kept).exists() else ""
    )
    needs = standing.needs + kept if standing.status == "blocked" else ""
    progress.show(
        journal, story.id, standing.status, needs, spec_file=standing.spec_file, commits=standing.commits
    )
    return standing.status == "done"


async def _round(epic: Epic, run: Run, current: Round) -> tuple[Round, Standing | None]:
    """The round as it ended, and the story's standing if it is blocked."""
    story = current.story
    order = await run.step("epic/order", Order, partial(_order, epic, story))
    found = await run.step("epic/found", dict[str, str], partial(_records_found, epic, story))
    built = await run.step("epic/built", Built, partial(epic.dispatch, run, order))
    if built.result.status == "done":
        epic.removals.update(built.result.removals)
        built = await run.step("epic/landed", Built, partial(_land, epic, run, order, built))
    result = built.result
    await run.once("epic/recorded", partial(_publish, epic, built, found))
    if result.status == "done" and (epic.on_landed or result.discovery):
        await run.once("epic/followed-up", partial(_follow_up, epic, run, order, result))
    kept = await run.step("epic/left", str, partial(_leave, run, order, built))
    ended = replace(current, criteria=result.criteria, removals=result.removals, kept=kept, result=result)
    if result.status == "blocked":
        needs = "\n".join(filter(None, [result.blocking_condition, result.detail.strip()]))
        return ended, Standing("blocked", result.spec_file, needs)
    if result.status != "done":
        await _checkpoint(epic, run, "spec", f"The spec of story {story.id}", result.spec_file)
    elif story.done_checkpoint:
        await _checkpoint(epic, run, "done", f"Finished story {story.id}", result.spec_file)
    return ended, None


async def _order(epic: Epic, story: Story) -> Order:
    folders.require_buildable(epic.run.project.root, epic.folder, story.id)
    await folders.take_inputs(epic.run, epic.folder)
    given = epic.assign(story)
    context = [given.context, story.invoke_dev_with, answers.context(epic.run.root, epic.folder, story.id)]
    unplanned = read_standing(epic.run.root, epic.folder, story.id).status in ("pending", "draft")
    assignment = replace(
        given,
        context="\n\n".join(dict.fromkeys(filter(None, context))),
        halt_after_planning=story.spec_checkpoint and unplanned,
    )
    name = f"{slugify(story.id)}-{uuid.uuid4().hex[:8]}"
    return Order(name, epic.folder, story, await epic.run.git.head(), assignment)


async def _land(epic: Epic, run: Run, order: Order, built: Built) -> Built:
    progress.show(run.journal, order.story.id, "landing")
    commits = (await run.git.text("rev-list", "--reverse", f"{order.base}..{built.commit}")).split()
    built = replace(built, result=replace(built.result, commits=commits))
    work = landing.Work(
        name=order.name,
        title=order.story.title,
        spec_file=built.result.spec_file,
        base=order.base,
        commit=built.commit,
        role=next(iter(order.assignment.implementers), DEVELOPER),
        story_id=order.story.id,
        commits=commits,
    )
    try:
        async with workplace.entered(run, order) as inside:
            return records.landed(built, await landing.land(inside, work, sorted(epic.removals)))
    except Halt as halt:
        return records.blocked(built, str(halt.condition), halt.detail)


async def _records_found(epic: Epic, story: Story) -> dict[str, str]:
    """For a record that git ignores, nothing else can tell whether a person edits it during the round."""
    root = epic.run.project.root
    paths = specs.story_files(root / epic.folder, story.id)
    return {path.relative_to(root).as_posix(): fingerprint(path) for path in paths}


async def _publish(epic: Epic, built: Built, found: dict[str, str]) -> None:
    """Put the record in the project, unless it came with the story's commits."""
    result, git = built.result, epic.run.git
    landed = result.status == "done" and await git.raw("ls-files", "--", f":(literal){result.spec_file}")
    if not landed:
        message = f"docs: record {Path(result.spec_file).stem} as {result.status}"
        epic.run.workspace.checkout.allow_replacing(found)
        await epic.run.workspace.commit(message, list(built.spec_files), built.spec_files)


async def _follow_up(epic: Epic, run: Run, order: Order, result: BuildResult) -> None:
    async with epic.following_up:
        if epic.on_landed:
            await epic.on_landed(order.story)
        if result.discovery:
            await revising.revise(run, order, result)


async def _leave(run: Run, order: Order, built: Built) -> str:
    if kept := await workplace.leave(run, order, built.spec_files):
        run.log("note", f"Kept the worktree {kept}, which holds work that has not landed")
    return kept


async def _checkpoint(epic: Epic, run: Run, name: str, title: str, record: str) -> None:
    progress.show(run.journal, run.story, "paused", f"{title} waits for your approval", spec_file=record)
    try:
        async with epic.asking:
            word = await run.checkpoint(name, title, [record])
    except Paused as pause:
        raise AtCheckpoint(pause.message, pause.fix) from pause
    if word.decision == "sent-back":
        answers.set_aside(run.project.root / epic.folder, run.story, word.comment)
    await folders.take_inputs(epic.run, epic.folder)
