"""The bound on judging code again because it changed after the gates had seen it."""

from boss.errors import Paused
from boss.runs.run import Run
from boss.system.git import Git
from boss.system.lists import listed

_MOST_ROUNDS = 2


async def count(run: Run, judged: str, current: str) -> None:
    """Record that the code is no longer the tree `judged`. Past the bound, each round needs a resume."""

    async def note() -> tuple[int, list[str]]:
        top = Git(run.root / await run.git.text("rev-parse", "--show-cdup"))  # or git cuts the list short
        changed = await top.names("diff-tree", "-r", "-z", "--name-only", judged, current)
        key = f"rejudged/{run.record.started_at}/"
        run.journal.mark(key + run.scope)
        return len(run.journal.keys(key)), changed

    times, changed = await run.step("changed", tuple[int, list[str]], note)
    if times > _MOST_ROUNDS:
        run.halt(
            "keeps-changing",
            Paused(
                f"The code changed {times} times after it was judged, last in: {listed(changed, 10)}.",
                "The likely cause is a git hook, such as post-commit, or a watcher that commits. "
                f"Turn it off for this run, then run `{run.record.resume_command}` to judge once more.",
            ),
        )
