"""How a project is built and started: what DevOps proposes, under what the config says."""

from typing import Annotated

import msgspec
from msgspec import Meta

from boss.config.deploy import URL_PATH, DeployConfig, Target
from boss.errors import SetupError
from boss.state.run_dirs import RunDirectory
from boss.system.files import ensure_ignored_folder, read_text, write_atomic

_FILE_NAME = "launch.json"

_TARGET_HELP = (
    "local: something that answers HTTP, such as a web app or an API. package: a command-line tool or a "
    "library. Never answer command, which only the user's config can choose."
)
_BUILD_HELP = (
    "One shell command, run in the project root without a terminal, that works in a fresh clone and can be "
    "repeated. local: install dependencies and compile, writing only files that git ignores; empty if there "
    "is nothing to do. package: write the package or binary into the existing, empty folder $PACKAGE_DIR."
)
_START_HELP = (
    "local only, else empty. One shell command, run in the project root, that serves in the foreground on "
    "the address $HOST (127.0.0.1) and the port $PORT, which Boss sets. Use no container, file watcher or "
    "development mode. Data that the app writes belongs in files that git ignores."
)
_HEALTH_HELP = (
    "local only, else empty. A URL path, such as /health, that answers GET with 2xx, without a login and "
    "without changing data, once the app is ready. Empty means /."
)
_SMOKE_HELP = (
    "package only, else empty. One shell command that uses the built package in $PACKAGE_DIR as a user "
    "would, not the source tree, installs nothing globally, and exits 0 only if it works."
)
_SERVES_PAGES_HELP = (
    "true if the app serves an HTML page for people at /; false for a plain API or a package."
)


class Launch(msgspec.Struct, frozen=True):
    """How to build the project and show that it works. Boss runs these commands itself."""

    target: Annotated[Target, Meta(description=_TARGET_HELP)] = "local"
    build: Annotated[str, Meta(description=_BUILD_HELP)] = ""
    start: Annotated[str, Meta(description=_START_HELP)] = ""
    health: Annotated[str, Meta(description=_HEALTH_HELP)] = ""
    smoke: Annotated[str, Meta(description=_SMOKE_HELP)] = ""
    serves_pages: Annotated[bool, Meta(description=_SERVES_PAGES_HELP)] = False


def with_config(proposed: Launch | None, config: DeployConfig) -> Launch:
    """The config wins key by key, and only the config can choose the command target."""
    proposed = proposed or Launch()
    return Launch(
        target=_configured_target(config) or ("package" if proposed.target == "package" else "local"),
        build=config.build or proposed.build,
        start=config.start or proposed.start,
        health=config.health or proposed.health or "/",
        smoke=config.smoke or proposed.smoke,
        serves_pages=proposed.serves_pages,
    )


def _configured_target(config: DeployConfig) -> Target | None:
    implied: dict[Target, str] = {"command": config.command, "local": config.start, "package": config.smoke}
    return config.target or next((target for target, key in implied.items() if key), None)


def is_fully_configured(config: DeployConfig) -> bool:
    """Whether the config alone says how to deliver."""
    launch = with_config(None, config)
    return launch.target == "command" or not validation_errors(launch)


def validation_errors(launch: Launch) -> list[str]:
    """What is wrong with a launch as DevOps proposed it."""
    if launch.target == "command":
        return ["Only the user's config can choose the command target. Answer local or package."]
    needed = ("start",) if launch.target == "local" else ("build", "smoke")
    errors = [
        f"The {launch.target} target needs a `{key}` command."
        for key in needed
        if not getattr(launch, key).strip()
    ]
    if launch.health and not URL_PATH.fullmatch(launch.health):
        errors.append("`health` is a path such as /health, with no host and no spaces.")
    if "\0" in launch.build + launch.start + launch.smoke:
        errors.append("A command cannot hold a NUL character.")
    return errors


def save(run_dir: RunDirectory, launch: Launch) -> None:
    ensure_ignored_folder(run_dir.meta)
    write_atomic(run_dir.meta / _FILE_NAME, msgspec.json.encode(launch))


def saved(run_dir: RunDirectory) -> Launch | None:
    path = run_dir.meta / _FILE_NAME
    try:
        return msgspec.json.decode(read_text(path), type=Launch) if path.exists() else None
    except msgspec.DecodeError as error:
        raise SetupError(f"{path} is damaged: {error}.", "Delete it, and set `[deploy] start`.") from error
