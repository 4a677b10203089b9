"""What `run`, `epic`, `build` and `resume` share: their options, running, and printing the result."""

import asyncio
from pathlib import Path
from typing import NoReturn

import click
import msgspec

from boss.cli.output import print_json, say
from boss.deploy import lookup
from boss.errors import Paused
from boss.runner import run_in_this_process
from boss.runs import background, lifecycle
from boss.state.records import Outcome
from boss.state.run_dirs import RunDirectory
from boss.views import overview, summary
from boss.views.report import questions_and_handover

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


def run_and_exit(run_dir: RunDirectory, *, as_json: bool) -> NoReturn:
    """Run the recorded request, and exit with the run's code."""
    record = lifecycle.read_record(run_dir)
    assert record is not None
    if record.agent != "host":
        print_and_exit(run_dir, asyncio.run(run_in_this_process(run_dir)), as_json=as_json)
    background.resume_in_background(run_dir)
    reason = "The run goes on in the background and waits for the host agent."
    fix = "Take its tasks with `boss next`, and answer them with `boss submit TASK`."
    if as_json:
        _print_json(run_dir, Outcome("running", reason=reason, fix=fix))
    else:
        say(f"{reason}\n{fix}")
    raise click.exceptions.Exit(Paused.exit_code)


def print_and_exit(run_dir: RunDirectory, outcome: Outcome, *, as_json: bool) -> NoReturn:
    if as_json:
        _print_json(run_dir, outcome)
    else:
        if (pull_request := outcome.details.get("pull_request")) and not pull_request["number"]:
            say(f"\n# {pull_request['title']}\n\n{pull_request['text']}")
        summary.print_summary(run_dir, outcome)
    for notice in lookup.outdated_app_notices(run_dir.project_root) if run_dir.kind != "feature" else []:
        say(f"\n{notice}", err=as_json)
    raise click.exceptions.Exit(outcome.exit_code)


def _print_json(run_dir: RunDirectory, outcome: Outcome) -> None:
    kind_specific_keys: dict[str, object] = {}
    if run_dir.kind == "feature":
        run_overview = overview.read_overview(run_dir, outcome)
        kind_specific_keys = {
            "feature": run_overview.name,
            **msgspec.to_builtins(questions_and_handover(run_overview)),
        }
    if run_dir.kind == "build" and (record := lifecycle.read_record(run_dir)):
        kind_specific_keys = {"blocking_condition": None, "spec_file": record.resume_name}
    common_keys = {"status": outcome.status, "url": outcome.url, "reason": outcome.reason, "fix": outcome.fix}
    print_json(kind_specific_keys | common_keys | outcome.details)
