"""One story of an epic. In each round it is built in a worktree of its own, landed and recorded."""

import asyncio
import dataclasses
import uuid
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from boss.builder import landing
from boss.builder.conditions import BuildBlocked
from boss.builder.interface import DEVELOPER, BuildOptions, BuildResult
from boss.documents import frontmatter, spec_edits, specs
from boss.documents.stories import Story
from boss.epic import answers, folders, progress, revisions, worktree
from boss.epic.dispatch import BuiltStory, Dispatcher, StoryRequest
from boss.epic.progress import StoryRound
from boss.epic.story_state import StoryState, read_state
from boss.errors import Paused
from boss.runs.run import Run
from boss.state import checkpoints
from boss.state.journal import Journal
from boss.system import worktrees
from boss.system.files import fingerprint
from boss.system.names import slugify

_MAX_ROUNDS = 3
"""Of one story, apart from those that end in a person's decision."""


class AtCheckpoint(Paused):
    """A pause that holds back only the story's dependents."""


@dataclass(frozen=True)
class Epic:
    """What the stories of one run share."""

    run: Run
    folder: str
    options_for: Callable[[Story], BuildOptions]
    dispatch: Dispatcher
    removable_tests: set[str]
    """The tests that any story so far was asked to remove."""
    on_landed: Callable[[Story], Awaitable[None]] | None = None
    checkpoint_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A person is asked about one story at a time."""
    after_landing_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Stories that land together would otherwise overwrite each other's edits to a shared file."""


def rounds(epic: Epic, story: Story) -> Iterator["ActiveRound"]:
    """Yields a round for the caller to carry out, until the story is done or blocked. One is usual."""
    journal, rounds_without_checkpoint = epic.run.journal, 0
    while True:
        record = progress.last_round(journal, story.id)
        if not (record and is_under_way(epic.run, record, story)):
            state = read_state(epic.run.work_root, epic.folder, story.id)
            if state.status in ("done", "blocked"):
                return _set_final_status(journal, story, state)
            if rounds_without_checkpoint >= _MAX_ROUNDS:
                raise _never_finishes(epic.run, story, state)
            record = _open_round(epic.run, story, record)
        progress.set_status(journal, story.id, "running")
        current = ActiveRound(epic, record)
        yield current
        progress.save_round(journal, replace(current.record, is_open=False))
        if current.blocked:
            return _set_final_status(journal, story, current.blocked)
        rounds_without_checkpoint += not any(
            each.id.startswith(record.scope) for each in checkpoints.every(journal)
        )


class ActiveRound:
    """A round being carried out: `build`, `land` and `finish`, in that order."""

    _request: StoryRequest
    _fingerprints: dict[str, str]

    def __init__(self, epic: Epic, record: StoryRound) -> None:
        self._epic, self._story, self.record = epic, record.story, record
        self._run = dataclasses.replace(epic.run, scope=record.scope, story=record.story.id)
        self.blocked: StoryState | None = None

    async def build(self) -> BuiltStory:
        run = self._run
        self._request = await run.step("epic/order", StoryRequest, self._new_request)
        self._fingerprints = await run.step("epic/found", dict[str, str], self._fingerprint_records)
        return await run.step("epic/built", BuiltStory, partial(self._epic.dispatch, run, self._request))

    async def land(self, built: BuiltStory) -> BuiltStory:
        """The story comes back blocked if it cannot be merged."""
        self._epic.removable_tests.update(built.result.removable_tests)
        return await self._run.step("epic/landed", BuiltStory, partial(self._merge, built))

    async def finish(self, built: BuiltStory) -> None:
        """Commit the story's record, remove its worktree, and stop at its checkpoint if it has one."""
        run, story, result = self._run, self._story, built.result
        await run.once("epic/recorded", partial(self._commit_record, built))
        if result.status == "done" and (self._epic.on_landed or result.note_for_later_stories):
            await run.once("epic/followed-up", partial(self._after_landing, result))
        remove_worktree = partial(
            worktree.remove_if_landed, run, self._request.name, self._request.base, built.spec_files
        )
        kept_worktree = await run.step("epic/left", str, remove_worktree)
        self.record = replace(
            self.record,
            tests_by_criterion=result.tests_by_criterion,
            removable_tests=result.removable_tests,
            kept_worktree=kept_worktree,
            result=result,
        )
        if result.status == "blocked":
            stop_reason = "\n".join(filter(None, [result.blocking_condition, result.detail.strip()]))
            self.blocked = StoryState("blocked", result.spec_file, stop_reason)
        elif result.status != "done":
            await self._checkpoint("spec", f"The spec of story {story.id}", result.spec_file)
        elif story.done_checkpoint:
            await self._checkpoint("done", f"Finished story {story.id}", result.spec_file)

    async def abandon(self, lost: worktree.WorktreeLost) -> None:
        self._run.log("warning", f"The worktree {lost} is gone, so the story starts again")
        await worktrees.remove_if_merged(self._run.destination_git, Path(str(lost)))

    async def _new_request(self) -> StoryRequest:
        run, folder, story = self._epic.run, self._epic.folder, self._story
        folders.require_buildable(run.destination_git.root, folder, story.id)
        await folders.commit_external_edits(run, folder)
        base_options = self._epic.options_for(story)
        context = [
            base_options.context,
            story.developer_instructions,
            answers.context(run.work_root, folder, story.id),
        ]
        needs_spec = read_state(run.work_root, folder, story.id).status in ("pending", "draft")
        options = replace(
            base_options,
            context="\n\n".join(dict.fromkeys(filter(None, context))),
            halt_after_planning=story.spec_checkpoint and needs_spec,
        )
        name = f"{slugify(story.id)}-{uuid.uuid4().hex[:8]}"
        return StoryRequest(name, folder, story, await run.git.head(), options)

    async def _fingerprint_records(self) -> dict[str, str]:
        """For a record that git ignores, nothing else can tell whether a person edits it during the round."""
        root = self._run.destination_git.root
        paths = specs.story_files(root / self._epic.folder, self._story.id)
        return {path.relative_to(root).as_posix(): fingerprint(path) for path in paths}

    async def _merge(self, built: BuiltStory) -> BuiltStory:
        """Its record gains the commits, or the reason why it could not land."""
        run, request, story, spec_file = self._run, self._request, self._story, built.result.spec_file
        progress.set_status(run.journal, story.id, "landing")
        commits = (await run.git.text("rev-list", "--reverse", f"{request.base}..{built.commit}")).split()
        work = landing.FinishedWork(
            name=request.name,
            title=story.title,
            spec_file=spec_file,
            base=request.base,
            commit=built.commit,
            role=next(iter(request.options.implementers), DEVELOPER),
            story_id=story.id,
            commits=commits,
        )
        text, commit = built.spec_files[spec_file].decode(), built.commit
        try:
            async with worktree.in_story_worktree(run, request.name, request.base) as worktree_run:
                commit = await landing.merge_and_land(worktree_run, work, sorted(self._epic.removable_tests))
            text = frontmatter.update(text, {"commits": commits}, spec_file)
            result = replace(built.result, commits=commits)
        except BuildBlocked as error:
            condition, detail = str(error.condition), error.detail
            section = f"Status: blocked\nBlocking condition: {condition}\n\n{spec_edits.contained(detail)}"
            text = spec_edits.add_result(frontmatter.update(text, {"status": "blocked"}, spec_file), section)
            result = replace(
                built.result, status="blocked", blocking_condition=condition, detail=detail, commits=[]
            )
        return BuiltStory(result, commit, {spec_file: text.encode()})

    async def _commit_record(self, built: BuiltStory) -> None:
        """Put the record in the project, unless it came with the story's commits."""
        result, git, workspace = built.result, self._run.git, self._run.workspace
        landed = result.status == "done" and await git.raw("ls-files", "--", f":(literal){result.spec_file}")
        if not landed:
            message = f"docs: record {Path(result.spec_file).stem} as {result.status}"
            workspace.destination.allow_replacing(self._fingerprints)
            await workspace.commit_and_land(message, list(built.spec_files), built.spec_files)

    async def _after_landing(self, result: BuildResult) -> None:
        async with self._epic.after_landing_lock:
            if self._epic.on_landed:
                await self._epic.on_landed(self._story)
            if result.note_for_later_stories:
                await revisions.revise(self._run, self._request, result)

    async def _checkpoint(self, name: str, title: str, spec_file: str) -> None:
        epic, run = self._epic, self._run
        stop_reason = f"{title} waits for your approval"
        progress.set_status(run.journal, run.story, "paused", stop_reason, spec_file=spec_file)
        try:
            async with epic.checkpoint_lock:
                checkpoint = await run.wait_for_approval(name, title, [spec_file])
        except Paused as pause:
            raise AtCheckpoint(pause.message, pause.fix) from pause
        if checkpoint.decision == "sent-back":
            answers.archive_spec_with_answer(
                run.destination_git.root / epic.folder, run.story, checkpoint.comment
            )
        await folders.commit_external_edits(epic.run, epic.folder)


def _never_finishes(run: Run, story: Story, state: StoryState) -> Paused:
    record = f"{state.spec_file} says {state.status}" if state.spec_file else "it has no record"
    return Paused(
        f"Story {story.id} was built {_MAX_ROUNDS} times, and {record}.",
        "Something undoes its work, such as a git hook or a job that deletes worktrees. "
        f"Turn that off, then run `{run.record.resume_command}`.",
    )


def count_replies(epic: Epic, story_id: str) -> int:
    """A person's answers to the story, and their decisions in its last round."""
    run, last_round = epic.run, progress.last_round(epic.run.journal, story_id)
    round_checkpoints = checkpoints.every(run.journal, last_round.scope) if last_round else []
    decisions = sum(checkpoint.decision is not None for checkpoint in round_checkpoints)
    return decisions + len(answers.given(run.destination_git.root / epic.folder, story_id))


def is_under_way(run: Run, current: StoryRound, story: Story) -> bool:
    """An open round goes on if it is this run's, or an earlier run's for the same, unedited story."""
    return current.is_open and (current.scope.startswith(run.scope + "story-") or current.story == story)


def _open_round(run: Run, story: Story, last: StoryRound | None) -> StoryRound:
    number = last.number + 1 if last else 1
    scope = f"{run.scope}story-{story.id}/" + (f"round-{number}/" if last else "")
    opened = StoryRound(story, number, scope)
    progress.save_round(run.journal, opened)
    return opened


def _set_final_status(journal: Journal, story: Story, state: StoryState) -> None:
    stop_reason, last = state.stop_reason, progress.last_round(journal, story.id)
    if state.status == "blocked" and last and last.kept_worktree and Path(last.kept_worktree).exists():
        stop_reason += f"\nIts unfinished work is in {last.kept_worktree}"
    progress.set_status(
        journal, story.id, state.status, stop_reason, spec_file=state.spec_file, commits=state.commits
    )
