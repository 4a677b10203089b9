"""Starting a feature's run. All that can be refused is refused before anything is written or paid for."""

import asyncio
import functools
from pathlib import Path

from boss.agents import choice
from boss.config.load import Config, load_config
from boss.deploy import apps, launch, running
from boss.documents.placeholders import is_written
from boss.errors import SetupError
from boss.gates import readiness, waivers
from boss.gates.results import RUNNING_APP_GATE
from boss.gates.runner import check_gate_names
from boss.gates.subject import GateSubject
from boss.pipeline import arguments, packs, repository, templates
from boss.pipeline.request import FeatureRequest
from boss.runs import branching, lifecycle
from boss.runs.branching import BranchOptions
from boss.state.adoption import import_or_repair_state
from boss.state.run_dirs import RunDirectory
from boss.state.stages import PLAN_REVIEW, QA_AND_RELEASE
from boss.system.git import Git

_ONE_OF_NEEDED_TO_CONTINUE = {
    2: ("prd.md",),
    3: ("stories.yaml", "tasks.md", "prd.md"),
    4: ("prd.md", "tasks.md", "stories.yaml"),
}


def prepare_run(
    run_dir: RunDirectory,
    request: FeatureRequest,
    *,
    agent: str | None,
    record_to: Path | None = None,
    requirement_files: list[str] | None = None,
    continuing: bool = False,
    branch_options: BranchOptions | None = None,
) -> None:
    config = load_config(run_dir.project_root).for_app(request.app)
    agent_name = choice.choose(agent, config.agent)
    _check_folder(run_dir, request, continuing)
    git = Git(run_dir.project_root)
    asyncio.run(_check_set_up(git, run_dir, request, config, requirement_files or []))
    if record_to and record_to.resolve().is_relative_to(run_dir.project_root):
        raise SetupError("--record names a folder inside the project.", "Record to a folder outside it.")
    import_or_repair_state(run_dir)
    title = arguments.title_of(request.requirement)
    set_up_destination = functools.partial(
        branching.set_up_destination,
        run_dir,
        config,
        branch_options or BranchOptions(),
        title=title,
        agent=agent_name,
    )
    asyncio.run(repository.prepare(git, run_dir, requirement_files or [], set_up_destination))
    lifecycle.record_request(
        run_dir, request, title=title, resume_name=run_dir.name, agent=agent_name, record_to=record_to
    )


def prepare_next_change(run_dir: RunDirectory, requirement: str, branch_options: BranchOptions) -> None:
    """A change with the agent and the options of the feature's last run."""
    request, record = arguments.to_next_change(run_dir, requirement), lifecycle.read_record(run_dir)
    agent = record.agent if record and not record.agent.startswith("replay") else None
    prepare_run(run_dir, request, agent=agent, branch_options=branch_options)


def _check_folder(run_dir: RunDirectory, request: FeatureRequest, continuing: bool) -> None:
    folder = f".boss/{run_dir.name}"
    if pid := run_dir.running_process():
        raise SetupError(
            f"{run_dir.name} is already running (process {pid}).", "Follow it with `boss status`."
        )
    if request.amends_product:
        return
    written = [name for name in (*templates.ARTIFACTS, "stories.yaml") if is_written(run_dir.folder / name)]
    if written and not continuing:
        raise SetupError(
            f"{folder} already has {', '.join(written)}.",
            f"Use `boss resume {run_dir.name}`, redo it from a stage with --continue-from, "
            "or name a new feature with --feature.",
        )
    one_of = _ONE_OF_NEEDED_TO_CONTINUE.get(request.continue_from, ())
    if one_of and not set(one_of) & set(written):
        raise SetupError(
            f"Stage {request.continue_from} needs {' or '.join(one_of)} in {folder}.",
            "Continue from an earlier stage, or check --feature.",
        )
    if request.continue_from <= PLAN_REVIEW and any(run_dir.folder.glob("stories/*.md")):
        raise SetupError(
            f"{folder}/stories holds the records of built stories, which a new plan would be mistaken for.",
            "Name a new feature with --feature, or remove that folder and commit.",
        )


async def _check_set_up(
    git: Git, run_dir: RunDirectory, request: FeatureRequest, config: Config, requirement_files: list[str]
) -> None:
    pack = packs.for_request(request, run_dir.project_root)
    pack_config, config = pack.config, pack.applied_to(config)
    check_gate_names(pack_config.gates, run_dir.project_root)
    waivers.check_names(config, run_dir.project_root)
    for artifact in templates.ARTIFACTS:
        templates.load(artifact, run_dir.project_root, request.language)
    await repository.check(git, run_dir, requirement_files)
    if (
        config.deploy.port
        and not pack_config.skip_deploy
        and launch.with_config(None, config.deploy).target == "local"
    ):
        running.require_port_available(
            apps.named(run_dir.project_root, config.deploy.app), config.deploy.port
        )
    if QA_AND_RELEASE in pack_config.stages:
        names = [
            name for name in pack_config.gates if name != RUNNING_APP_GATE or not pack_config.skip_deploy
        ]
        await readiness.require_tools(names, GateSubject(git, config, run_dir.project_root))
