"""The epic loop: start each story once its dependencies have landed, up to a number of jobs."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from boss.builder.assignment import Assignment
from boss.builder.workflow import warn_of_unused_settings
from boss.documents.stories import Story
from boss.epic import deferred, folders, progress, schedule, summary, tracked
from boss.epic.cluster.extra import dispatcher_for
from boss.epic.dispatch import Dispatcher, build_here
from boss.epic.requests import EpicRequest, RetroRequest
from boss.epic.retro import write_retro
from boss.epic.standing import read_standing, without_dropped
from boss.epic.story import AtCheckpoint, Epic, build_and_land, count_replies, is_under_way
from boss.epic.summary import EpicResult
from boss.errors import Blocked, BossError
from boss.runs import budgets, lifecycle
from boss.runs.run import Run
from boss.state.records import STORIES, Outcome, StoryRecord

_POLL_S = 1


async def execute(run: Run) -> Outcome:
    request = msgspec.convert(run.record.request, EpicRequest | RetroRequest)
    if isinstance(request, RetroRequest):
        budgets.allow(run, 1)
        async with lifecycle.in_workspace(run, keep_if_stopped=True) as inside:  # which holds its evidence
            return await write_retro(inside, request.folder)
    budgets.allow(run, budgets.CALLS_A_STORY * _stories_to_build(run, request))
    dispatch = dispatcher_for(request.cluster)
    async with lifecycle.in_workspace(run) as inside:
        mark = partial(tracked.mark_done, inside, request.tracker) if request.tracker else None
        result = await run_epic(
            inside, request.folder, jobs=request.jobs, only=request.only, dispatch=dispatch, on_landed=mark
        )
    details = {"stories": msgspec.to_builtins(result.stories)}
    reason, fix = summary.explain(result, run.record.target)
    if request.tracker and not request.only:
        reason = f"{reason}\n{tracked.note_of_the_rest(run.project.root, request.tracker)}".strip()
    if result.done:
        return Outcome("completed", 0, reason, fix, details=details)
    return Outcome("blocked", Blocked.exit_code, reason, fix, details=details)


def _stories_to_build(run: Run, request: EpicRequest) -> int:
    """With those that this run has already built, so that resuming leaves its budget as it was."""

    def counts(story: Story) -> bool:
        last = progress.last_round(run.journal, story.id)
        if last and last.scope.startswith(run.scope):
            return True
        return read_standing(run.root, request.folder, story.id).status not in ("done", "dropped")

    return 1 if request.only else sum(map(counts, folders.load_stories(run.root / request.folder)))


async def run_epic(
    run: Run,
    folder: str,
    *,
    jobs: int = 1,
    only: str | None = None,
    assign: Callable[[Story], Assignment] | None = None,
    dispatch: Dispatcher = build_here,
    on_landed: Callable[[Story], Awaitable[None]] | None = None,
) -> EpicResult:
    """Build what is left of the folder's stories. Blocked stories are returned, and a pause is raised."""
    await run.once("unused-settings", lambda: warn_of_unused_settings(run))
    listed = folders.load_stories(run.project.root / folder, only)
    await folders.take_inputs(run, folder)
    listed = without_dropped(run.root, folder, listed, only)
    graph = schedule.dependencies(listed)
    done = _put_on_board(run, folder, listed, graph)
    wanted = graph if only is None else {only: []}
    removals = set(summary.collect(run.journal, list(graph)).removals)
    epic = Epic(run, folder, assign or (lambda _: Assignment()), dispatch, removals, on_landed)
    stops = await _work_through(epic, listed, schedule.remaining(wanted, done), jobs)
    _show_held(run, wanted)
    await deferred.update_ledger(run, folder, listed)
    if stops:
        raise summary.combined(stops)
    return summary.collect(run.journal, list(wanted))


def _put_on_board(run: Run, folder: str, listed: Sequence[Story], graph: schedule.Graph) -> set[str]:
    """Show every story as the project has it now, and return the ids of those that are done."""
    journal, done = run.journal, set()
    with journal.transaction():
        known = {record.id: record for record in journal.under(STORIES)}
        for story_id in known:
            journal.delete(STORIES + story_id)
            if story_id not in graph and (last := progress.last_round(journal, story_id)) and last.is_open:
                where = "`git worktree list` shows its unfinished work"
                run.log("warning", f"Story {story_id} was under way, and is no longer listed. {where}")
        for story in listed:
            standing, last = read_standing(run.root, folder, story.id), progress.last_round(journal, story.id)
            if standing.status == "done" and not (last and is_under_way(run, last, story)):
                done.add(story.id)
            before = known.get(story.id) or StoryRecord(story.id, story.title, "pending")
            still_asks = before.status == standing.status == "blocked"  # and can be answered before its turn
            record = replace(
                before,
                title=story.title,
                status="done" if story.id in done else "blocked" if still_asks else "pending",
                depends_on=graph[story.id],
                spec_file=standing.spec_file,
                needs=before.needs if still_asks else "",
                commits=standing.commits,
            )
            journal.put(STORIES + story.id, record)
    return done


async def _work_through(
    epic: Epic, listed: Sequence[Story], graph: schedule.Graph, jobs: int
) -> list[BossError]:
    """Returns the pauses and errors. After one that is not a checkpoint, only the running stories go on."""
    by_id, queue = {story.id: story for story in listed}, schedule.Queue(graph)
    stops: dict[str, BossError] = {}
    waiting: dict[str, int] = {}  # for a person, with the number of replies that each had when it stopped

    async def work(story_id: str) -> None:
        try:
            if progress.shown(epic.run.journal, story_id).status == "blocked":
                await folders.take_inputs(epic.run, epic.folder)  # which may hold its answer by now
            if await build_and_land(epic, by_id[story_id]):
                queue.landed(story_id)
                return
        except BossError as stop:
            progress.show(epic.run.journal, story_id, "paused", stop.message)
            stops[story_id] = stop
        waiting[story_id] = count_replies(epic, story_id)

    running: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            may_start = all(isinstance(stop, AtCheckpoint) for stop in stops.values())
            for settled in [i for i in waiting if may_start and count_replies(epic, i) > waiting[i]]:
                del waiting[settled]
                stops.pop(settled, None)
                queue.put_back(settled)
            landing = {i for i in running if progress.shown(epic.run.journal, i).status == "landing"}
            while may_start and (free := jobs - len(running)):
                if (story_id := queue.take(free, landing)) is None:
                    break
                running[story_id] = group.create_task(work(story_id))
            if not running:
                return list(stops.values())
            poll_s = _POLL_S if waiting else None
            await asyncio.wait(running.values(), timeout=poll_s, return_when=asyncio.FIRST_COMPLETED)
            running = {story_id: task for story_id, task in running.items() if not task.done()}


def _show_held(run: Run, graph: schedule.Graph) -> None:
    stuck = set()
    for story_id in (story_id for wave in schedule.waves(graph) for story_id in wave):
        status = progress.shown(run.journal, story_id).status
        behind = [other for other in graph[story_id] if other in stuck]
        if status == "pending" and behind:
            progress.show(run.journal, story_id, "held", f"waits for story {', '.join(behind)}")
        if status == "blocked" or (status == "pending" and behind):
            stuck.add(story_id)
