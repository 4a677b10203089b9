"""What `run`, `epic`, `build` and `resume` share: carry a run out, show its progress, report its end."""

import asyncio
import functools
import signal
from pathlib import Path
from typing import NoReturn

import click
import msgspec

from boss.cli.output import print_json, say
from boss.deploy import lookup
from boss.errors import Paused
from boss.runs import background, lifecycle
from boss.runs.run import Run
from boss.state.places import Kind, Place
from boss.state.records import Outcome
from boss.views import notify, overview, progress, summary
from boss.views.report import for_the_owner

agent_option = click.option(
    "--agent",
    metavar="NAME",
    help="The agent: claude, codex, opencode, gemini, host, acp:COMMAND, api:PROVIDER:MODEL, "
    "command:COMMAND or replay:DIR.",
)
pr_option = click.option(
    "--pr/--no-pr",
    default=None,
    help="Push the work on a branch of its own, and open a pull request. Default: `git.pr`, else no.",
)
record_option = click.option(
    "--record",
    "record_to",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save each answer and its file changes here, for --agent replay:DIR.",
)


def drive(place: Place, *, as_json: bool) -> NoReturn:
    """Carry out the request that `lifecycle.begin` recorded, and exit with the run's code."""
    record = lifecycle.read_record(place)
    assert record is not None
    if record.agent != "host":
        report(place, carry_out(place), as_json=as_json)
    background.resume_in_background(place)
    reason = "The run goes on in the background and waits for the host agent."
    fix = "Take its tasks with `boss next`, and answer them with `boss submit TASK`."
    if as_json:
        _print_json(place, Outcome("running", reason=reason, fix=fix))
    else:
        say(f"{reason}\n{fix}")
    raise click.exceptions.Exit(Paused.exit_code)


def carry_out(place: Place) -> Outcome:
    return asyncio.run(_follow(place))


def report(place: Place, outcome: Outcome, *, as_json: bool) -> NoReturn:
    if as_json:
        _print_json(place, outcome)
    else:
        if (proposed := outcome.details.get("pull_request")) and not proposed["number"]:
            say(f"\n# {proposed['title']}\n\n{proposed['text']}")
        summary.print_summary(place, outcome)
    for notice in lookup.notices(place.root) if place.kind != "feature" else []:
        say(f"\n{notice}", err=as_json)
    raise click.exceptions.Exit(outcome.exit_code)


def _print_json(place: Place, outcome: Outcome) -> None:
    own: dict[str, object] = {}
    if place.kind == "feature":
        run = overview.read(place, outcome)
        own = {"feature": run.name, **msgspec.to_builtins(for_the_owner(run))}
    if place.kind == "build" and (record := lifecycle.read_record(place)):
        own = {"blocking_condition": None, "spec_file": record.target}
    common = {"status": outcome.status, "url": outcome.url, "reason": outcome.reason, "fix": outcome.fix}
    print_json(own | common | outcome.details)


async def _follow(place: Place) -> Outcome:
    from boss.forge import loop as forge

    loop = functools.partial(forge.execute, _loop_of(place.kind))
    async with progress.following(place) as approver:
        work = asyncio.create_task(lifecycle.carry_out(place, loop, approver))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, work.cancel)
        outcome = await work
    await notify.notify(place, outcome)
    return outcome


def _loop_of(kind: Kind) -> lifecycle.Loop:
    """Imported late, so that a command loads only the loop that it runs."""
    if kind == "epic":
        from boss.epic import loop as epic

        return epic.execute
    if kind == "build":
        from boss.build import loop as build

        return build.execute
    return _feature


async def _feature(run: Run) -> Outcome:
    """The pipeline, and then its reports."""
    from boss.pipeline.loop import execute
    from boss.plugins import hooks
    from boss.views import report

    async with lifecycle.in_workspace(run) as run:
        outcome, place = await execute(run), run.place
        folder, data = f".boss/{place.name}", report.as_json(place, outcome)
        summary = {f"{folder}/summary-report.md": report.markdown(place, outcome)}
        await run.workspace.commit(f"docs({place.name}): add the summary report", [folder], summary)
        await run.once(
            "reporters",
            lambda: hooks.report(
                root=place.checkout,
                policy_root=run.policy_root,
                feature=place.name,
                data=data,
                journal=run.journal,
            ),
        )
        await run.workspace.take_edits(f"docs({place.name}): add the plugins' reports", [folder])
    return outcome
