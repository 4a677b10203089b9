"""A release: build a commit, back the data up, rehearse on a copy, switch. And going back."""

import asyncio
import contextlib
import dataclasses
import os
import shutil
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from boss.config.deploy import DeployConfig
from boss.deploy import app_env, app_server, apps, data, legacy_apps, lookup, ports, running
from boss.deploy.apps import App, AppState, Backup, Release, Switch
from boss.deploy.launch import Launch, with_config
from boss.deploy.shell import LaunchFailed, Shell
from boss.errors import SetupError
from boss.system import lock, process_marks, secrets
from boss.system.environment import Environment, Isolation
from boss.system.git import GitError
from boss.system.names import digest


class FailedOnData(LaunchFailed):
    """A commit that passed the gates does not start on a copy of the real data."""


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A commit that has passed the gates."""

    commit: str
    feature: str
    launch: Launch
    config: DeployConfig
    isolation: Isolation
    check_out: Callable[[str, Path], Awaitable[tuple[Path, dict[str, str]]]]
    """Puts a commit in a folder, with its dependencies. Returns the project's folder there, and variables."""


async def release(app: App, candidate: Candidate) -> list[str]:
    """Returns warnings. After any failure the release before serves, with its data."""
    last_delivery, config = lookup.last_delivery(app), candidate.config
    async with _exclusive_release(app):
        if is_serving(app, candidate.commit, candidate.launch, config):
            return []
        if legacy_state := await legacy_apps.adopt(
            app, config, last_delivery.commit if last_delivery else candidate.commit
        ):
            app.save(legacy_state)
        if (
            legacy_state
            and last_delivery
            and last_delivery.commit != candidate.commit
            and running.status(app).running
        ):
            # The checkout has moved on, so what it served is released first, to have that to go back to.
            launch = with_config(last_delivery.launch, config)
            with contextlib.suppress(LaunchFailed, GitError):
                await _build_and_switch(
                    app, dataclasses.replace(candidate, commit=last_delivery.commit, launch=launch)
                )
        return await _build_and_switch(app, candidate)


async def _build_and_switch(app: App, candidate: Candidate) -> list[str]:
    state = app.state()
    port = candidate.config.port or state.port or ports.free_low_port()
    running.require_port_available(app, port)
    app.save(replace(state, last_number=state.last_number + 1))
    warnings = await _rehearse_and_switch(
        app, await _build_release(app, candidate, state.last_number + 1), port, candidate.isolation
    )
    app.save(replace(app.state(), last_feature=candidate.feature))
    return warnings


def is_serving(app: App, commit: str, launch: Launch, config: DeployConfig) -> bool:
    current = app.state().current
    is_same = (
        current
        and not current.is_legacy_placeholder
        and (current.commit, current.launch, current.config) == (commit, launch, config)
    )
    return bool(is_same and running.is_supervised(app) and running.status(app).url)


async def roll_back(app: App, isolation: Isolation, *, with_data: bool) -> list[str]:
    if not app.state().releases:
        raise SetupError("The app has no release.", "Make one with `boss app deploy`.")
    async with _exclusive_release(app):
        state = app.state()
        if not state.releases[1:]:
            raise SetupError("There is no release before this one.")
        earlier = state.releases[-2]
        backup = state.backup_of(earlier)
        if with_data and not (backup and app.backup_folder(backup).is_dir()):
            raise SetupError(f"There is no backup of release {earlier.number}'s data.")
        try:
            return await _rehearse_and_switch(
                app, earlier, state.port, isolation, backup if with_data else None
            )
        except LaunchFailed as failure:
            fix = "If it cannot read today's data, `boss app rollback --with-data` restores its own."
            raise LaunchFailed(failure.message, failure.fix if with_data else fix) from failure


async def start(app: App) -> None:
    """The release that served last."""
    async with _exclusive_release(app):
        if not (running.is_supervised(app) and running.status(app).url):
            running.require_port_available(app, app.state().port)
            since = time.time()
            await running.start_new_supervisor(app)
            await running.until_serving(app, since)


def stop(app: App) -> bool:
    """Returns whether anything was running."""
    if not app.folder.is_dir():
        return running.stop(app)
    with _release_lock(app):
        return running.stop(app)


@contextlib.contextmanager
def _release_lock(app: App) -> Iterator[None]:
    """The sole right to change the app. Ends the build or rehearsal of one who was killed holding it."""
    process_mark = f"release_{digest(str(app.folder))}"
    with (
        lock.exclusive(app.lock_file("release"), what="A release of the app"),
        process_marks.marking(process_mark),
    ):
        process_marks.kill_marked(process_mark)
        yield


@contextlib.asynccontextmanager
async def _exclusive_release(app: App) -> AsyncIterator[None]:
    """Alone, with no switch under way before the block, and nothing unneeded on disk after it."""
    apps.create(app)
    secrets.mask_env_files_of(app.project)
    with _release_lock(app):
        await running.supervise_until_switched(app)
        try:
            yield
        finally:
            _prune(app)


async def _build_release(app: App, candidate: Candidate, number: int) -> Release:
    root, variables = await candidate.check_out(candidate.commit, app.release_folder(number))
    built_at, launch = datetime.now(UTC).isoformat(timespec="seconds"), candidate.launch
    release = Release(
        number, candidate.commit, candidate.feature, built_at, str(root), launch, candidate.config, variables
    )
    shell = _sandboxed_shell(app, release, candidate.isolation)
    await app_server.build(
        shell.with_variables(app_env.for_build(app.project, candidate.isolation.pass_env)), launch
    )
    await asyncio.to_thread(data.save_built_files, app, release)
    return release


async def _rehearse_and_switch(
    app: App, release: Release, port: int, isolation: Isolation, backup_to_restore: Backup | None = None
) -> list[str]:
    state, backup, has_data, warnings = app.state(), None, False, []
    if state.current:
        backup = Backup(f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}", state.current.number)
        has_data = await asyncio.to_thread(data.back_up, app, state.current, backup, live=True)
    url_path_is_root = release.launch.serves_pages or release.launch.health == "/"
    if databases := ", ".join(app_env.databases(app.project)):
        warnings = [
            f"The outside database ({databases}) is not backed up, and the release was not rehearsed."
        ]
        url_path = "/" if url_path_is_root else release.launch.health
        release = replace(release, url_path=state.current.url_path if state.current else url_path)
    elif has_data or backup_to_restore or not url_path_is_root:
        release = await _try_on_data_copy(app, state, release, backup_to_restore or backup, isolation)

    was_running = running.is_supervised(app) or running.status(app).running
    switch = Switch(release, os.getpid(), port, was_running, backup, backup_to_restore)
    app.save(replace(state, switch=switch, failure="", warnings=[]))
    await running.supervise_until_switched(app, await running.start_new_supervisor(app))
    if failure := app.state().failure:
        if not was_running or not state.current:
            running.stop(app)
            raise LaunchFailed(failure)
        await running.until_serving(app, app.state().undone_at)
        raise LaunchFailed(failure, "The release before serves again, with its data as it was.")
    if backup:
        await asyncio.to_thread(data.merge_wal_files, app, backup)
    return warnings + app.state().warnings


async def _try_on_data_copy(
    app: App, state: AppState, release: Release, backup: Backup | None, isolation: Isolation
) -> Release:
    """Start it as a test would be, on a copy of the data. Returns it with the path that its URL has."""
    root, data_copy = Path(release.root), app.release_folder(release.number) / ".rehearsal"
    await asyncio.to_thread(data.reset_release_files, app, backup, release)
    app_env.copy_without_secrets(app.project, root, isolation.pass_env)
    data_copy.mkdir(exist_ok=True)
    try:
        if backup:
            await asyncio.to_thread(data.restore, app, backup, data_copy)
        shell = _sandboxed_shell(app, release, isolation)
        has_absolute_data_dir = {**os.environ, **shell.variables}.get("DATA_DIR", "").startswith("/")
        data_dir = {"DATA_DIR": str(data_copy)} if state.boss_sets_data_dir or has_absolute_data_dir else {}
        port = ports.free_port(release.config.port)
        server = await app_server.start(shell.with_variables(data_dir), release.launch, port)
        server.processes.end()
        has_front_page = release.launch.serves_pages or (state.current and state.current.url_path == "/")
        if has_front_page and (server.home.status or 500) >= 500:
            raise shell.failure(f"Its front page gave {server.home.summary}.", "")
    except LaunchFailed as failure:
        message = f"The release failed on a copy of the data, so nothing was changed. {failure.message}"
        raise FailedOnData(message, failure.fix) from failure
    finally:
        await asyncio.to_thread(shutil.rmtree, data_copy, ignore_errors=True)
    return replace(release, url_path="/" if server.home.ok else release.launch.health)


def _sandboxed_shell(app: App, release: Release, isolation: Isolation) -> Shell:
    root, log = Path(release.root), app.folder / "release.log"
    log.unlink(missing_ok=True)
    environment = Environment(root, app.project, isolation, [app.release_folder(release.number)])
    variables = app_env.variables(root) | release.variables | process_marks.active_variables()
    return Shell(environment, release.config, log, variables)


def _prune(app: App) -> None:
    """Also removes what a failed or killed release left."""
    state = app.state()
    if state.switch:
        return
    keep_count = state.current.config.keep if state.current else len(state.backups)
    releases = state.releases[-keep_count:]
    wanted_backups = [*state.backups[-keep_count:], *map(state.backup_of, releases)]
    backups = [backup for backup in state.backups if backup in wanted_backups]
    app.save(replace(state, releases=releases, backups=backups))
    kept_folders = {
        *map(app.backup_folder, backups),
        *(app.release_folder(release.number) for release in releases),
    }
    for folder in {*app.folder.glob("releases/*"), *app.folder.glob("backups/*")} - kept_folders:
        shutil.rmtree(folder, ignore_errors=True)
