"""Starting a feature's run. All that can be refused is refused before anything is written or paid for."""

import asyncio
import functools
import itertools
import os
from pathlib import Path

import msgspec

from boss.agents import choice
from boss.config.load import Config, load_config
from boss.deploy import apps, launch, running
from boss.documents import frontmatter, sections
from boss.documents.placeholders import is_written
from boss.documents.spec_edits import shortened
from boss.errors import SetupError
from boss.gates import readiness, runner, waivers
from boss.gates.subject import Subject
from boss.pipeline import packs, product, templates, workspace
from boss.pipeline.request import MAX_REQUIREMENT_BYTES, FeatureRequest
from boss.runs import branching, lifecycle
from boss.runs.branching import BranchOptions
from boss.state.adoption import adopt
from boss.state.run_dirs import RESERVED_NAMES, RunDirectory, feature_dir
from boss.system.files import read_text
from boss.system.git import Git
from boss.system.names import slugify

_DOCUMENT_SUFFIXES = (".md", ".txt", ".markdown", ".rst")
_NEEDED_TO_CONTINUE = {
    2: ("prd.md",),
    3: ("stories.yaml", "tasks.md", "prd.md"),
    4: ("prd.md", "tasks.md", "stories.yaml"),
}


def read_requirement(argument: str, root: Path) -> tuple[str, list[str]]:
    """The requirement, and the project's file that it came from, if any."""
    inputs = []
    if os.path.isfile(argument):  # noqa: PTH113 (Path.is_file raises on text too long to be a name)
        path = Path(argument).resolve()
        inputs = [path.relative_to(root).as_posix()] if path.is_relative_to(root) else []
        argument = read_text(path)
    elif len(argument.split()) == 1 and argument.lower().endswith(_DOCUMENT_SUFFIXES):
        raise SetupError(f"There is no file {argument}.", "Check the path, or give the requirement as text.")
    return _checked(argument), inputs


def _checked(requirement: str) -> str:
    text = requirement.encode(errors="replace").decode().strip()
    if len(text.encode()) > MAX_REQUIREMENT_BYTES:
        raise SetupError("The requirement is longer than the limit of 100 kB.", "Split it into features.")
    if not any(character.isalnum() for character in text):
        raise SetupError(
            "The requirement is empty.", 'Say what to build: boss run "a bookmarks API with tags"'
        )
    return text


def title_of(requirement: str) -> str:
    lines = frontmatter.body(requirement).splitlines() or requirement.splitlines()
    return shortened(next((line.strip("# \t") for line in lines if any(map(str.isalnum, line))), ""), 200)


def place_of(root: Path, feature: str | None, requirement: str) -> RunDirectory:
    name = feature if feature is not None else slugify(title_of(requirement), fallback="feature")
    return feature_dir(root, f"{name}-feature" if feature is None and name in RESERVED_NAMES else name)


def unclaimed_place(root: Path, requirement: str) -> RunDirectory:
    """Two requirements may begin alike. Only the same one again leads to the same feature."""
    first = place_of(root, None, requirement)
    others = (feature_dir(root, f"{first.name}-{number}") for number in itertools.count(2))
    return next(
        run_dir
        for run_dir in itertools.chain([first], others)
        if not (record := lifecycle.read_record(run_dir)) or record.request.get("requirement") == requirement
    )


def is_change(run_dir: RunDirectory, requirement: str) -> bool:
    """The same words again are no change, and are refused as a repeat."""
    return product.is_delivered(run_dir) and requirement != earlier_requirement(run_dir)


def last_request(run_dir: RunDirectory) -> FeatureRequest | None:
    record = lifecycle.read_record(run_dir)
    return msgspec.convert(record.request, FeatureRequest) if record else None


def last_pack(run_dir: RunDirectory) -> str:
    """A clone has no record of the last run, only its report."""
    if request := last_request(run_dir):
        return request.pack
    report = run_dir.folder / "qa-report.md"
    front = frontmatter.split(read_text(report), str(report))[0] if report.exists() else {}
    return str(front.get("pack") or "default")


def earlier_requirement(run_dir: RunDirectory) -> str:
    """What a feature that is being continued was started with; failing that, its PRD's summary."""
    if request := last_request(run_dir):
        return request.requirement
    prd = run_dir.folder / "prd.md"
    if not is_written(prd):
        return run_dir.name
    front, body = frontmatter.split(read_text(prd), str(prd))
    return str(front.get("requirement") or sections.summary(body) or title_of(body) or run_dir.name)


def begin(
    run_dir: RunDirectory,
    request: FeatureRequest,
    *,
    agent: str | None,
    record_to: Path | None = None,
    inputs: list[str] | None = None,
    continuing: bool = False,
    branch_options: BranchOptions | None = None,
) -> None:
    config = load_config(run_dir.root).for_app(request.app)
    name = choice.choose(agent, config.agent)
    _check_folder(run_dir, request, continuing)
    git = Git(run_dir.root)
    asyncio.run(_check_set_up(git, run_dir, request, config, inputs or []))
    if record_to and record_to.resolve().is_relative_to(run_dir.root):
        raise SetupError("--record names a folder inside the project.", "Record to a folder outside it.")
    adopt(run_dir)
    title = title_of(request.requirement)
    choose = functools.partial(
        branching.choose, run_dir, config, branch_options or BranchOptions(), title=title, agent=name
    )
    asyncio.run(workspace.prepare(git, run_dir, inputs or [], choose))
    lifecycle.begin(run_dir, request, title=title, target=run_dir.name, agent=name, record_to=record_to)


def begin_change(run_dir: RunDirectory, requirement: str, branch_options: BranchOptions) -> None:
    """A change with the agent and the options of the feature's last run."""
    record, last, text = lifecycle.read_record(run_dir), last_request(run_dir), _checked(requirement)
    if not (record and last and is_change(run_dir, text)):
        raise SetupError("That is no change to a delivered product.", "Say what should be different.")
    app = product.app_of(run_dir)
    request = msgspec.structs.replace(
        last, requirement=text, roles="auto", continue_from=1, is_unnamed=False, is_change=True, app=app
    )
    begin(
        run_dir,
        request,
        agent=None if record.agent.startswith("replay") else record.agent,
        branch_options=branch_options,
    )


def _check_folder(run_dir: RunDirectory, request: FeatureRequest, continuing: bool) -> None:
    folder = f".boss/{run_dir.name}"
    if pid := run_dir.running_process():
        raise SetupError(
            f"{run_dir.name} is already running (process {pid}).", "Follow it with `boss status`."
        )
    if request.is_change:
        return
    written = [name for name in (*templates.ARTIFACTS, "stories.yaml") if is_written(run_dir.folder / name)]
    if written and not continuing:
        raise SetupError(
            f"{folder} already has {', '.join(written)}.",
            f"Use `boss resume {run_dir.name}`, redo it from a stage with --continue-from, "
            "or name a new feature with --feature.",
        )
    needed = _NEEDED_TO_CONTINUE.get(request.continue_from, ())
    if needed and not set(needed) & set(written):
        raise SetupError(
            f"Stage {request.continue_from} needs {' or '.join(needed)} in {folder}.",
            "Continue from an earlier stage, or check --feature.",
        )
    if request.continue_from <= 2 and any(run_dir.folder.glob("stories/*.md")):
        raise SetupError(
            f"{folder}/stories holds the records of built stories, which a new plan would be mistaken for.",
            "Name a new feature with --feature, or remove that folder and commit.",
        )


async def _check_set_up(
    git: Git, run_dir: RunDirectory, request: FeatureRequest, config: Config, inputs: list[str]
) -> None:
    chosen = packs.for_request(request, run_dir.root)
    pack, config = chosen.config, chosen.applied_to(config)
    runner.check_names(pack.gates, run_dir.root)
    waivers.check_names(config, run_dir.root)
    for artifact in templates.ARTIFACTS:
        templates.load(artifact, run_dir.root, request.language)
    await workspace.check(git, run_dir, inputs)
    if (
        config.deploy.port
        and not pack.skip_deploy
        and launch.effective(None, config.deploy).target == "local"
    ):
        running.require_port(apps.named(run_dir.root, config.deploy.app), config.deploy.port)
    if 4 in pack.stages:
        names = [name for name in pack.gates if name != "gate2" or not pack.skip_deploy]
        await readiness.require_tools(names, Subject(git, config, run_dir.root))
