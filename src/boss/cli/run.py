"""`boss run`."""

import asyncio
from pathlib import Path
from typing import Any

import click

from boss.cli import clustering
from boss.cli.driving import agent_option, drive, pr_option, record_option
from boss.cli.output import json_option
from boss.errors import Paused, SetupError
from boss.pipeline.request import FeatureRequest, language_of
from boss.system.names import SAFE_NAME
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
    continue_from: int | None,
    template: bool,
    pr: bool | None,
    agent: str | None,
    record_to: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Take a requirement to a running, tested application.

    It leaves committed code, seven documents and a URL that answers.
    Run it in an empty folder or in a repository with no uncommitted changes.
    Where Boss has delivered a product, the requirement is a change to it.

    \b
    Examples:
      boss run "a bookmarks API with tags and search"
      boss run "let staff export the list"
      boss run requirements.md --quick --jobs 4
      boss run --feature bookmarks --continue-from 3
    """
    from boss.forge import requests
    from boss.pipeline import product, start, templates

    root = find_root() if any(Path.cwd().iterdir()) else Path.cwd().resolve()
    if template:
        text = start.read_requirement(requirement, root)[0] if requirement else ""
        templates.copy_to_project(root, language_of(text))
        raise Paused(
            f"The templates are in {templates.PROJECT_FOLDER}/.", "Edit them, then run without --template."
        )
    if options["app"] and not SAFE_NAME.fullmatch(options["app"]):
        raise SetupError(f"{options['app']!r} cannot be an app's name.", "Use lower-case letters and digits.")
    branch_options, issue = asyncio.run(requests.read(root, requirement or "", pr))
    if not issue and requests.names_an_issue(requirement or ""):
        raise SetupError(f"{requirement} is not an issue on GitHub.", "Give its text, or set `git.github`.")
    requirement = issue or requirement
    options["roles"] = options["roles"] or ("auto" if options["pack"] is None else "full")
    delivered = None if feature or continue_from else product.of_app(root, options["app"])
    feature = delivered.name if delivered else feature
    options["is_unnamed"] = is_unnamed = feature is None and options["roles"] == "auto" and not continue_from
    if requirement is None and continue_from:
        run_dir = start.place_of(root, feature or _only_feature(root), "")
        text, inputs = start.earlier_requirement(run_dir), list[str]()
    else:
        text, inputs = start.read_requirement(requirement or "", root)
        run_dir = start.unclaimed_place(root, text) if is_unnamed else start.place_of(root, feature, text)
    options["is_change"] = not continue_from and start.is_change(run_dir, text)
    if options["pack"] is None:
        options["pack"] = start.last_pack(run_dir) if options["is_change"] else "default"
    options["app"] = options["app"] or (product.app_of(run_dir) if product.is_delivered(run_dir) else "")
    has_jobs = options["jobs"] or options["temporal"]
    jobs, cluster = clustering.chosen(root, options, record_to)
    jobs = jobs if has_jobs else 0
    request = FeatureRequest(text, continue_from=continue_from or 1, jobs=jobs, cluster=cluster, **options)
    start.begin(
        run_dir,
        request,
        agent=agent,
        record_to=record_to,
        inputs=inputs,
        continuing=bool(continue_from),
        branch_options=branch_options,
    )
    drive(run_dir, as_json=as_json)


def _only_feature(root: Path) -> str:
    names = sorted(path.parent.name for path in root.glob(".boss/*/prd.md"))
    if len(names) != 1:
        raise SetupError("It is not clear which feature to continue.", "Name it with --feature.")
    return names[0]
