"""`boss run`."""

import asyncio
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from boss.cli import clustering
from boss.cli.output import json_option
from boss.cli.run_commands import agent_option, pr_option, record_option, run_and_exit
from boss.errors import Paused, SetupError
from boss.pipeline.request import Roles, language_of
from boss.system.project import find_root


@click.command("run")
@click.argument("requirement", metavar="REQUIREMENT|FILE|ISSUE", required=False)
@click.option("--feature", metavar="SLUG", help="The feature's name. Default: from the plan or requirement.")
@click.option(
    "--app", metavar="NAME", default="", help="Which app it releases, if the repository has several."
)
@click.option(
    "--pack",
    metavar="NAME",
    help="The stages, roles and gates: default, core, api-only, solana-contract or your own.",
)
@click.option(
    "--roles",
    type=click.Choice(["auto", "full", "core"]),
    help="auto: roles share calls, to fit the work. full: each has its own. core: the core pack's roles. "
    "Default: auto, or full with --pack.",
)
@click.option("--skip-ui", is_flag=True, help="Leave out the UI Designer.")
@click.option("--skip-deploy", is_flag=True, help="Stop after the test gates.")
@click.option("--quick", is_flag=True, help="Ask for no approval.")
@click.option(
    "--hitl-level",
    type=click.Choice(["auto", "interactive", "off"]),
    default="auto",
    help="What you approve: the plan (auto), also the design and the release (interactive), or nothing.",
)
@click.option(
    "--continue-from",
    type=click.IntRange(1, 4),
    metavar="STAGE",
    help="Start at this stage, and keep the earlier stages' documents.",
)
@click.option(
    "--template", is_flag=True, help="Copy the templates to .boss/templates/ for editing, and pause."
)
@clustering.options
@pr_option
@agent_option
@record_option
@json_option
def command(
    requirement: str | None,
    feature: str | None,
    app: str,
    pack: str | None,
    roles: Roles | None,
    continue_from: int | None,
    template: bool,
    pr: bool | None,
    agent: str | None,
    record_to: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Take a requirement to a running, tested application.

    It leaves committed code, up to seven documents and a URL that answers.
    Run it in an empty folder or in a repository with no uncommitted changes.
    Where Boss has delivered a product, the requirement is a change to it.

    \b
    Examples:
      boss run "a bookmarks API with tags and search"
      boss run "let staff export the list"
      boss run requirements.md --quick --jobs 4
      boss run --feature bookmarks --continue-from 3
    """
    from boss.forge import before_run
    from boss.pipeline import arguments, start, templates

    root = find_root() if any(Path.cwd().iterdir()) else Path.cwd().resolve()
    if template:
        text = arguments.read_requirement(requirement, root)[0] if requirement else ""
        templates.copy_to_project(root, language_of(text))
        raise Paused(
            f"The templates are in {templates.PROJECT_FOLDER}/.", "Edit them, then run without --template."
        )
    branch_options, issue = asyncio.run(before_run.branch_options_and_issue(root, requirement or "", pr))
    if not issue and before_run.names_an_issue(requirement or ""):
        raise SetupError(f"{requirement} is not an issue on GitHub.", "Give its text, or set `git.github`.")
    run_dir, request, requirement_files = arguments.to_request(
        root, issue or requirement, feature, app=app, pack=pack, roles=roles, continue_from=continue_from
    )
    jobs_were_given = options["jobs"] or options["temporal"]
    jobs, cluster = clustering.pop_jobs_and_cluster(root, options, record_to)
    start.prepare_run(
        run_dir,
        replace(request, jobs=jobs if jobs_were_given else 0, cluster=cluster, **options),
        agent=agent,
        record_to=record_to,
        requirement_files=requirement_files,
        continuing=bool(continue_from),
        branch_options=branch_options,
    )
    run_and_exit(run_dir, as_json=as_json)
