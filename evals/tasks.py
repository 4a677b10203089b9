"""One task for an agent, with no review and no gate: the single prompt, or a part of the blind comparison."""

import asyncio
import contextlib
import os
import signal
import sys
import time
from pathlib import Path
from typing import Literal

import msgspec

from boss.agents import choice
from boss.agents.caller import A
from boss.config.load import load_config
from boss.documents.templates import render
from boss.errors import Failed, SetupError
from boss.runs import lifecycle
from boss.runs.run import Run
from boss.state.journal import Key
from boss.state.records import Outcome
from boss.state.run_dirs import RunDirectory
from boss.system import process
from evals.answers import Checks, Claim, Scores

Name = Literal["single", "checks", "score"]
_ANSWER = Key("eval/answer", object)


class Request(msgspec.Struct):
    prompt: str


def begin(root: Path, name: Name, agent: str, **values: object) -> None:
    """`values` fill the task's prompt."""
    request = Request(render("evals", f"prompts/{name}.md", **values))
    chosen = choice.choose(agent, load_config(root).agent)
    lifecycle.record_request(_place(root, name), request, title=name, resume_name=name, agent=chosen)


def carry_out(root: Path, name: Name) -> Outcome:
    async def until_signalled() -> Outcome:
        work = asyncio.create_task(lifecycle.start_or_resume(_place(root, name), _ask))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, work.cancel)
        return await work

    return asyncio.run(until_signalled())


def carry_out_in_background(root: Path, name: Name) -> None:
    """Returns once the new process holds the run, so that `boss next` finds it."""
    run_dir, command = _place(root, name), [sys.executable, "-m", "evals.tasks", str(root), name]
    log = run_dir.meta / "background.log"
    child = process.start_detached(command, cwd=Path(__file__).parents[1], log=log, env=os.environ)
    while run_dir.running_process() != child.pid:
        if child.poll() is not None:
            raise Failed(f"The task {name} did not start in the background.", f"See {log}.")
        time.sleep(0.05)


def answer(root: Path, name: Name, shape: type[A]) -> A:
    if (run_dir := _place(root, name)).exists():
        with contextlib.closing(run_dir.journal()) as journal:
            if found := journal.get(Key(_ANSWER, shape)):
                return found
    raise SetupError(f"{root} holds no answer to `{name}`.", f"Name a folder in which `{name}` has ended.")


def _place(root: Path, name: Name) -> RunDirectory:
    return RunDirectory(root, "build", name)


async def _ask(run: Run) -> Outcome:
    name, prompt = run.directory.name, run.request(Request).prompt
    if name == "checks":
        checks = await run.ask(name, Checks, kind="plan", role="qa", prompt=prompt)
        run.journal.put(_ANSWER, checks)
        return Outcome("completed", reason="The checks are written.")
    if name == "score":
        scores = await run.ask(
            name,
            Scores,
            kind="review",
            role="qa",
            prompt=prompt,
            access="write",
            validate=Scores.validation_errors,
        )
        run.journal.put(_ANSWER, scores)
        return Outcome("completed", reason="Both products are scored.")
    claim = await run.ask(name, Claim, kind="implement", role="developer", prompt=prompt, access="write")
    run.journal.put(_ANSWER, claim)
    if not claim.done:
        raise Failed(claim.summary)
    return Outcome("completed", reason=claim.summary)


if __name__ == "__main__":
    sys.exit(carry_out(Path(sys.argv[1]), sys.argv[2]).exit_code)
