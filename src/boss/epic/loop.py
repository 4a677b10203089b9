"""The epic loop: schedule -> build each story -> land."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from boss.builder.interface import BuildOptions
from boss.builder.workflow import load_workflow, warn_of_unused_settings
from boss.documents.stories import Story
from boss.epic import deferred, folders, progress, schedule, summary, tracked
from boss.epic.cluster.extra import dispatcher_for
from boss.epic.dispatch import Dispatcher, build_locally
from boss.epic.requests import EpicRequest, RetroRequest
from boss.epic.retro import write_retro
from boss.epic.schedule import Graph
from boss.epic.story import AtCheckpoint, Epic, count_replies, is_under_way, rounds
from boss.epic.story_state import read_state, without_dropped
from boss.epic.summary import EpicResult
from boss.epic.worktree import WorktreeLost
from boss.errors import Blocked, BossError
from boss.runs import budgets, lifecycle
from boss.runs.run import Run
from boss.state.records import STORIES, Outcome, StoryRecord

_POLL_S = 1


async def execute(run: Run) -> Outcome:
    request = msgspec.convert(run.record.request, EpicRequest | RetroRequest)
    if isinstance(request, RetroRequest):
        budgets.set_expected_calls(run, 1)
        # The worktree holds the retrospective's evidence.
        async with lifecycle.in_workspace(run, keep_if_stopped=True) as workspace_run:
            return await write_retro(workspace_run, request.folder)
    workflow = load_workflow(run.pinned_policy_dir, run.config.build, BuildOptions())
    budgets.set_expected_calls(run, workflow.expected_calls * _stories_to_build(run, request))
    dispatch = dispatcher_for(request.cluster)
    async with lifecycle.in_workspace(run) as workspace_run:
        mark_done_in_tracker = (
            partial(tracked.mark_done, workspace_run, request.tracker) if request.tracker else None
        )
        result = await run_epic(
            workspace_run,
            request.folder,
            jobs=request.jobs,
            only=request.only,
            dispatch=dispatch,
            on_landed=mark_done_in_tracker,
        )
    details = {"stories": msgspec.to_builtins(result.stories)}
    reason, fix = summary.explain(result, run.record.resume_name)
    if request.tracker and not request.only:
        note = tracked.note_on_unbuilt_stories(run.destination_git.root, request.tracker)
        reason = f"{reason}\n{note}".strip()
    if result.done:
        return Outcome("completed", 0, reason, fix, details=details)
    return Outcome("blocked", Blocked.exit_code, reason, fix, details=details)


def _stories_to_build(run: Run, request: EpicRequest) -> int:
    """With those that this run has already built, so that resuming leaves its budget as it was."""

    def is_in_budget(story: Story) -> bool:
        last_round = progress.last_round(run.journal, story.id)
        if last_round and last_round.scope.startswith(run.scope):
            return True
        return read_state(run.work_root, request.folder, story.id).status not in ("done", "dropped")

    return 1 if request.only else sum(map(is_in_budget, folders.load_stories(run.work_root / request.folder)))


async def run_epic(
    run: Run,
    folder: str,
    *,
    jobs: int = 1,
    only: str | None = None,
    options_for: Callable[[Story], BuildOptions] = lambda _: BuildOptions(),
    dispatch: Dispatcher = build_locally,
    on_landed: Callable[[Story], Awaitable[None]] | None = None,
) -> EpicResult:
    """schedule -> build each story -> land. Blocked stories are returned, and a pause is raised."""
    stories, requested, remaining = await _load_and_schedule(run, folder, only)
    removable_tests = set(summary.collect(run.journal, [story.id for story in stories]).removable_tests)
    epic = Epic(run, folder, options_for, dispatch, removable_tests, on_landed)

    async def build_and_land(story: Story) -> None:
        for story_round in rounds(epic, story):
            try:
                built = await story_round.build()
                if built.result.status == "done":
                    built = await story_round.land(built)
                await story_round.finish(built)
            except WorktreeLost as lost:
                await story_round.abandon(lost)

    errors = await _for_each_story(epic, stories, remaining, jobs, build_and_land)
    _hold_dependents_of_blocked(run, requested)
    await deferred.update_ledger(run, folder, stories)
    if errors:
        raise summary.combine_errors(errors)
    return summary.collect(run.journal, list(requested))


async def _load_and_schedule(run: Run, folder: str, only: str | None) -> tuple[list[Story], Graph, Graph]:
    """The folder's stories, the dependencies of those that are asked for, and of those not yet done."""
    await run.once("unused-settings", lambda: warn_of_unused_settings(run))
    stories = folders.load_stories(run.destination_git.root / folder, only)
    await folders.commit_external_edits(run, folder)
    stories = without_dropped(run.work_root, folder, stories, only)
    graph = schedule.dependencies(stories)
    done = _refresh_statuses(run, folder, stories, graph)
    requested = graph if only is None else {only: []}
    return stories, requested, schedule.remaining(requested, done)


def _refresh_statuses(run: Run, folder: str, stories: Sequence[Story], graph: Graph) -> set[str]:
    """Set each story's status in the journal from its record, and return the ids of those that are done."""
    journal, done = run.journal, set()
    with journal.transaction():
        old_records = {record.id: record for record in journal.under(STORIES)}
        for story_id in old_records:
            journal.delete(STORIES + story_id)
            if (
                story_id not in graph
                and (last_round := progress.last_round(journal, story_id))
                and last_round.is_open
            ):
                where = "`git worktree list` shows its unfinished work"
                run.log("warning", f"Story {story_id} was under way, and is no longer listed. {where}")
        for story in stories:
            state = read_state(run.work_root, folder, story.id)
            last_round = progress.last_round(journal, story.id)
            if state.status == "done" and not (last_round and is_under_way(run, last_round, story)):
                done.add(story.id)
            old_record = old_records.get(story.id) or StoryRecord(story.id, story.title, "pending")
            # It stays blocked, so that it can be answered before its turn.
            is_still_blocked = old_record.status == state.status == "blocked"
            record = replace(
                old_record,
                title=story.title,
                status="done" if story.id in done else "blocked" if is_still_blocked else "pending",
                depends_on=graph[story.id],
                spec_file=state.spec_file,
                stop_reason=old_record.stop_reason if is_still_blocked else "",
                commits=state.commits,
            )
            journal.put(STORIES + story.id, record)
    return done


async def _for_each_story(
    epic: Epic, stories: Sequence[Story], graph: Graph, jobs: int, action: Callable[[Story], Awaitable[None]]
) -> list[BossError]:
    """Start each story once its dependencies have landed, `jobs` at a time. Returns the pauses and errors.

    After one that is not a checkpoint, no more stories start.
    """
    journal, by_id, queue = epic.run.journal, {story.id: story for story in stories}, schedule.Queue(graph)
    errors: dict[str, BossError] = {}
    # The stories that wait for a person, with the number of replies that each had when it stopped.
    replies_at_stop: dict[str, int] = {}

    async def run_story(story_id: str) -> None:
        try:
            if progress.status(journal, story_id) == "blocked":
                await folders.commit_external_edits(epic.run, epic.folder)  # which may hold its answer by now
            await action(by_id[story_id])
            if progress.status(journal, story_id) == "done":
                queue.landed(story_id)
                return
        except BossError as error:
            progress.set_status(journal, story_id, "paused", error.message)
            errors[story_id] = error
        replies_at_stop[story_id] = count_replies(epic, story_id)

    running: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            may_start = all(isinstance(error, AtCheckpoint) for error in errors.values())
            for answered_id in [
                i for i in replies_at_stop if may_start and count_replies(epic, i) > replies_at_stop[i]
            ]:
                del replies_at_stop[answered_id]
                errors.pop(answered_id, None)
                queue.put_back(answered_id)
            landing = {i for i in running if progress.status(journal, i) == "landing"}
            while may_start and (free_jobs := jobs - len(running)):
                if (story_id := queue.take(free_jobs, landing)) is None:
                    break
                running[story_id] = group.create_task(run_story(story_id))
            if not running:
                return list(errors.values())
            poll_s = _POLL_S if replies_at_stop else None
            await asyncio.wait(running.values(), timeout=poll_s, return_when=asyncio.FIRST_COMPLETED)
            running = {story_id: task for story_id, task in running.items() if not task.done()}


def _hold_dependents_of_blocked(run: Run, graph: Graph) -> None:
    """A story is held if one that it depends on is blocked or held."""
    stuck = set()
    for story_id in (story_id for wave in schedule.waves(graph) for story_id in wave):
        status = progress.status(run.journal, story_id)
        blockers = [other for other in graph[story_id] if other in stuck]
        if status == "pending" and blockers:
            progress.set_status(run.journal, story_id, "held", f"waits for story {', '.join(blockers)}")
        if status == "blocked" or (status == "pending" and blockers):
            stuck.add(story_id)
