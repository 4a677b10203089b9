"""The seam between the scheduler and whatever builds a story: an order goes out, and a commit comes back."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from boss.builder.assignment import BuildResult
from boss.builder.worker import build_story
from boss.epic import workplace
from boss.epic.order import Built, Order
from boss.runs.run import Run
from boss.system import snapshots

Dispatcher = Callable[[Run, Order], Awaitable[Built]]


async def build_here(run: Run, order: Order) -> Built:
    """Build the story on this machine, in a worktree of its own."""
    async with workplace.entered(run, order) as inside:
        return await build_inside(inside, order)


async def build_inside(inside: Run, order: Order) -> Built:
    """Build the story in the worktree that the run has entered."""
    result = await build_reviewed(inside, order)
    commit = await inside.git.head()
    added = await snapshots.changed_paths(inside.git, order.base, commit, only="A")
    names = [result.spec_file, *(path for path in added if ".intent-gap-" in path)]
    return Built(result, commit, {name: (inside.root / name).read_bytes() for name in names})


async def build_reviewed(run: Run, order: Order) -> BuildResult:
    """One build, and as many of the follow-up reviews that it recommends as the config allows."""
    result = await build_story(run, order.folder, order.story.id, order.assignment)
    for number in range(1, run.config.epic.followups + 1):
        if result.status != "done" or not result.followup_review_recommended:
            break
        # Every lens has seen all but the patches, so one is enough.
        followup = replace(order.assignment, proofs=result.criteria, extra_lenses=[], auto_review="quick")
        again = await build_story(run.within(f"followup-{number}"), order.folder, order.story.id, followup)
        result = replace(
            again,
            detail=result.detail if again.status == "done" else again.detail,
            risks=result.risks + again.risks,
            criteria=result.criteria | again.criteria,
            discovery=f"{result.discovery}\n{again.discovery}".strip(),
            removals=list(dict.fromkeys(result.removals + again.removals)),
        )
    return result
