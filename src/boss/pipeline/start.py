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
from boss.runs.branching import Wish
from boss.state.adoption import adopt
from boss.state.places import RESERVED_NAMES, Place, feature_place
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


def place_of(root: Path, feature: str | None, requirement: str) -> Place:
    name = feature if feature is not None else slugify(title_of(requirement), fallback="feature")
    return feature_place(root, f"{name}-feature" if feature is None and name in RESERVED_NAMES else name)


def unclaimed_place(root: Path, requirement: str) -> Place:
    """Two requirements may begin alike. Only the same one again leads to the same feature."""
    first = place_of(root, None, requirement)
    others = (feature_place(root, f"{first.name}-{number}") for number in itertools.count(2))
    return next(
        place
        for place in itertools.chain([first], others)
        if not (record := lifecycle.read_record(place)) or record.request.get("requirement") == requirement
    )


def is_change(place: Place, requirement: str) -> bool:
    """The same words again are no change, and are refused as a repeat."""
    return product.is_delivered(place) and requirement != earlier_requirement(place)


def last_request(place: Place) -> FeatureRequest | None:
    record = lifecycle.read_record(place)
    return msgspec.convert(record.request, FeatureRequest) if record else None


def last_pack(place: Place) -> str:
    """A clone has no record of the last run, only its report."""
    if request := last_request(place):
        return request.pack
    report = place.folder / "qa-report.md"
    front = frontmatter.split(read_text(report), str(report))[0] if report.exists() else {}
    return str(front.get("pack") or "default")


def earlier_requirement(place: Place) -> str:
    """What a feature that is being continued was started with; failing that, its PRD's summary."""
    if request := last_request(place):
        return request.requirement
    prd = place.folder / "prd.md"
    if not is_written(prd):
        return place.name
    front, body = frontmatter.split(read_text(prd), str(prd))
    return str(front.get("requirement") or sections.summary(body) or title_of(body) or place.name)


def begin(
    place: Place,
    request: FeatureRequest,
    *,
    agent: str | None,
    record_to: Path | None = None,
    inputs: list[str] | None = None,
    continuing: bool = False,
    wish: Wish | None = None,
) -> None:
    config = load_config(place.root).for_app(request.app)
    name = choice.choose(agent, config.agent)
    _check_folder(place, request, continuing)
    git = Git(place.root)
    asyncio.run(_check_set_up(git, place, request, config, inputs or []))
    if record_to and record_to.resolve().is_relative_to(place.root):
        raise SetupError("--record names a folder inside the project.", "Record to a folder outside it.")
    adopt(place)
    title = title_of(request.requirement)
    choose = functools.partial(branching.choose, place, config, wish or Wish(), title=title, agent=name)
    asyncio.run(workspace.prepare(git, place, inputs or [], choose))
    lifecycle.begin(place, request, title=title, target=place.name, agent=name, record_to=record_to)


def begin_change(place: Place, requirement: str, wish: Wish) -> None:
    """A change with the agent and the options of the feature's last run."""
    record, last, text = lifecycle.read_record(place), last_request(place), _checked(requirement)
    if not (record and last and is_change(place, text)):
        raise SetupError("That is no change to a delivered product.", "Say what should be different.")
    app = product.app_of(place)
    request = msgspec.structs.replace(
        last, requirement=text, roles="auto", continue_from=1, is_unnamed=False, is_change=True, app=app
    )
    begin(place, request, agent=None if record.agent.startswith("replay") else record.agent, wish=wish)


def _check_folder(place: Place, request: FeatureRequest, continuing: bool) -> None:
    folder = f".boss/{place.name}"
    if pid := place.running_process():
        raise SetupError(f"{place.name} is already running (process {pid}).", "Follow it with `boss status`.")
    if request.is_change:
        return
    written = [name for name in (*templates.ARTIFACTS, "stories.yaml") if is_written(place.folder / name)]
    if written and not continuing:
        raise SetupError(
            f"{folder} already has {', '.join(written)}.",
            f"Use `boss resume {place.name}`, redo it from a stage with --continue-from, "
            "or name a new feature with --feature.",
        )
    needed = _NEEDED_TO_CONTINUE.get(request.continue_from, ())
    if needed and not set(needed) & set(written):
        raise SetupError(
            f"Stage {request.continue_from} needs {' or '.join(needed)} in {folder}.",
            "Continue from an earlier stage, or check --feature.",
        )
    if request.continue_from <= 2 and any(place.folder.glob("stories/*.md")):
        raise SetupError(
            f"{folder}/stories holds the records of built stories, which a new plan would be mistaken for.",
            "Name a new feature with --feature, or remove that folder and commit.",
        )


async def _check_set_up(
    git: Git, place: Place, request: FeatureRequest, config: Config, inputs: list[str]
) -> None:
    chosen = packs.for_request(request, place.root)
    pack, config = chosen.config, chosen.applied_to(config)
    runner.check_names(pack.gates, place.root)
    waivers.check_names(config, place.root)
    for artifact in templates.ARTIFACTS:
        templates.load(artifact, place.root, request.language)
    await workspace.check(git, place, inputs)
    if (
        config.deploy.port
        and not pack.skip_deploy
        and launch.effective(None, config.deploy).target == "local"
    ):
        running.require_port(apps.named(place.root, config.deploy.app), config.deploy.port)
    if 4 in pack.stages:
        names = [name for name in pack.gates if name != "gate2" or not pack.skip_deploy]
        await readiness.require_tools(names, Subject(git, config, place.root))
