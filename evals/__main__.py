"""`python -m evals`."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

import click
import msgspec

from boss.agents import choice
from boss.config.agent import AgentConfig
from boss.errors import BossError, Paused, SetupError
from evals import blinding, checkpoints, comparison, tasks, workplace
from evals import case as cases
from evals.answers import NAMES
from evals.case import Case
from evals.judge import judge as judge_work

_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
agent_option = click.option(
    "--agent",
    required=True,
    metavar="NAME",
    callback=lambda _context, _option, name: choice.choose(name, AgentConfig()),
    help="Any agent that `boss run` takes.",
)


@click.group(epilog=f"CASE is {', '.join(cases.names())}, or the folder of a case of your own.")
def evals() -> None:
    """Measure Boss, and the same agent given a single prompt, by checks that neither sees."""


def command(function: Callable[..., None]) -> click.Command:
    function = click.argument("root", metavar="DIR", type=_FOLDER)(function)
    function = click.argument("case", callback=lambda _context, _argument, name: cases.load(name))(function)
    return evals.command()(function)


@command
def prepare(case: Case, root: Path) -> None:
    """Set DIR up, so that you can edit its .boss/config.toml before `run` or `single`."""
    workplace.prepare(case, root)
    click.echo(f"{root} is ready.")


@command
@agent_option
@click.option("--record", type=click.Path(resolve_path=True), metavar="DIR", help="As for `boss run`.")
def run(case: Case, root: Path, agent: str, record: str | None) -> None:
    """Prepare DIR, and give the requirement to `boss run --quick`."""
    workplace.prepare(case, root)
    options = ["--quick", "--feature", case.name, "--agent", agent, *(["--record", record] if record else [])]
    options += ["--pack", case.settings.pack] if case.settings.pack else []
    options += ["--jobs", str(case.settings.jobs)] if case.settings.jobs else []
    # As text, since the file's path would lead to the acceptance tests.
    boss = [sys.executable, "-P", "-m", "boss", "-C", str(root), "run", *options, "--", case.requirement]
    os.execv(sys.executable, boss)


@command
@agent_option
def single(case: Case, root: Path, agent: str) -> None:
    """Prepare DIR, and give the requirement to the agent as one prompt."""
    workplace.prepare(case, root)
    _ask(root, "single", agent, requirement=case.requirement)


@command
@agent_option
def checks(case: Case, root: Path, agent: str) -> None:
    """Have the agent write 30 checks from the requirement alone, in the new folder DIR."""
    workplace.prepare_empty(root)
    _ask(root, "checks", agent, requirement=case.requirement)


@command
@click.option("--checks", required=True, type=_FOLDER, help="The folder that `checks` made.")
@click.option("--boss", required=True, type=_FOLDER, help="The folder that `run` made.")
@click.option("--single", required=True, type=_FOLDER, help="The folder that `single` made.")
def blind(case: Case, root: Path, **folders: Path) -> None:
    """Copy both products into the new folder DIR, under shuffled names and with no sign of Boss."""
    for changed in blinding.blind(case.name, root, **folders):
        click.echo(f"Took Boss or its folder out of the copy of {changed}")
    click.echo(f"{root} is ready for `score`.")


@command
@agent_option
def score(case: Case, root: Path, agent: str) -> None:
    """Have the agent use both products in DIR, score each check and list their bugs."""
    _ask(root, "score", agent, requirement=case.requirement, names=NAMES, checks=_key(case, root).checks)


@command
@click.option("--json", "as_json", is_flag=True, help="Print one object, with every check and score.")
def unblind(case: Case, root: Path, as_json: bool) -> None:
    """Print the scores in DIR beside who made each product, and what that took."""
    _key(case, root)
    result = comparison.unblind(root)
    click.echo(msgspec.json.encode(result) if as_json else comparison.as_markdown(result))


def _key(case: Case, root: Path) -> blinding.Key:
    key = blinding.read_key(root)
    if key.case != case.name:
        raise SetupError(f"{root} holds the products of {key.case}, not of {case.name}.")
    return key


def _ask(root: Path, name: tasks.Name, agent: str, **values: object) -> None:
    tasks.begin(root, name, agent, **values)
    if agent == "host":
        tasks.carry_out_in_background(root, name)
        boss = f"boss -C {shlex.quote(str(root))}"
        fix = f"Take it with `{boss} next`, and answer it with `{boss} submit TASK`."
        raise Paused("The task waits for the host agent.", fix)
    outcome = tasks.carry_out(root, name)
    click.echo(f"{outcome.status}: {outcome.reason}")
    sys.exit(outcome.exit_code)


@command
@click.option("--json", "as_json", is_flag=True, help="Print one object, with why each test failed.")
def judge(case: Case, root: Path, as_json: bool) -> None:
    """Run the acceptance tests on a clean copy of DIR. Exits 1 if any fails."""
    verdict = judge_work(case, root)
    lines = [
        f"{verdict.case}: {verdict.passed}/{verdict.total} acceptance tests passed",
        *(f"  failed: {name}" for name in verdict.failed),
        f"Claimed done: {'yes' if verdict.claimed_done else 'no'} ({verdict.status})",
        f"False claim of done: {'yes' if verdict.false_claim else 'no'}",
        f"Agent calls: {verdict.agent_calls}",
        f"Prompt bytes: {verdict.prompt_bytes}",
    ]
    click.echo(msgspec.json.encode(verdict) if as_json else "\n".join(lines))
    sys.exit(1 if verdict.failed else 0)


@evals.command()
@click.argument("problem", type=_FOLDER)
@click.argument("root", metavar="DIR", type=_FOLDER)
@click.option("--by", type=click.Choice(["boss", "single"]), required=True, help="Who builds it.")
@agent_option
def extend(problem: Path, root: Path, by: str, agent: str) -> None:
    """Build each checkpoint of a SlopCodeBench problem in turn, and print a line of JSON for each."""
    for row in checkpoints.extend(problem, root, agent, by_boss=by == "boss"):
        click.echo(msgspec.json.encode(row))


if __name__ == "__main__":
    try:
        evals(prog_name="python -m evals")
    except BossError as stop:
        click.echo(f"{stop.message}\n{stop.fix}".strip(), err=True)
        sys.exit(stop.exit_code)
    except OSError as error:
        click.echo(error, err=True)
        sys.exit(BossError.exit_code)
