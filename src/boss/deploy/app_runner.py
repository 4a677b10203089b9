"""The process that supervisord keeps running. It starts the app, masks its output, and ends when it does.

It also makes the switch between releases, so that a killed Boss cannot leave one half done. If this process
is killed in one, the next one undoes it.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from boss.deploy import app_env, app_server, apps, data, legacy_apps, ports
from boss.deploy.apps import App, AppState, Backup, Release, StartRecord, Switch
from boss.deploy.process_tree import ProcessTree
from boss.deploy.shell import Shell
from boss.errors import BossError
from boss.system import lock, process_marks, secrets
from boss.system.environment import UserEnvironment

_MAX_LINE_BYTES = 1024 * 1024
_POLL_S = 0.5


async def run_app(app: App) -> None:
    while (switch := app.state().switch) and _is_for_a_later_runner(app, switch):
        await asyncio.sleep(_POLL_S)
    for record in filter(None, [app.last_start(), *legacy_apps.records(app)]):
        record.processes.end()
    server = await _switch_or_undo(app, switch) if switch else None
    state = app.state()
    if not server:
        if not state.current or (switch and not switch.was_running):
            if (parent := os.getppid()) == lock.holder(app.lock_file("supervisor")):
                os.kill(parent, signal.SIGTERM)  # nothing is to run, so the supervisor goes too
            return
        server = await _start(app, state, state.current, state.port)
    while listeners := server.processes.listening_on(state.port):
        while process_marks.is_alive(listeners[0]):
            await asyncio.sleep(_POLL_S)
    print("boss: the app has ended.", flush=True)


def _is_for_a_later_runner(app: App, switch: Switch) -> bool:
    """One that was slow to start may find the next switch. It would be replaced halfway through that."""
    return _is_still_requested(app, switch) and switch.id != os.environ.get(apps.SWITCH_VARIABLE)


def _is_still_requested(app: App, switch: Switch) -> bool:
    """Whether it has not begun, and the Boss that asked for it still waits."""
    return switch.phase == "asked" and switch.requester_pid == lock.holder(app.lock_file("release"))


async def _switch_or_undo(app: App, switch: Switch) -> app_server.Server | None:
    """Make the switch if Boss still waits for it. None if it was undone."""
    failure = "The switch was cut short."
    if _is_still_requested(app, switch):
        try:
            return await _switch(app, app.state(), switch)
        except (BossError, OSError) as error:
            failure = str(error)
    _undo_switch(app, failure)
    return None


async def _switch(app: App, state: AppState, switch: Switch) -> app_server.Server:
    legacy_features = legacy_apps.features(app.project).get(app.name, [])
    app.save(replace(state, switch=replace(switch, phase="copying")))
    if state.current and switch.backup:
        data.back_up(app, state.current, switch.backup, live=False)
        state = replace(state, backups=[*state.backups, switch.backup])
    data.reset_release_files(app, switch.backup_to_restore or switch.backup, switch.to)
    app.save(replace(state, switch=replace(switch, phase="starting")))
    if switch.backup_to_restore:
        data.restore(app, switch.backup_to_restore, app.data)
    server = await _start(app, state, switch.to, switch.port)
    releases = [*(each for each in state.releases if 0 < each.number < switch.to.number), switch.to]
    app.save(replace(state, releases=releases, port=switch.port, switch=None, warnings=server.warnings))
    legacy_apps.forget(legacy_features)
    return server


def _undo_switch(app: App, failure: str) -> None:
    """Safe to repeat. The old release's own folder was never touched, so only DATA_DIR is put back."""
    state = app.state()
    if not (switch := state.switch):
        return
    if record := app.last_start():
        record.processes.end()
    backups = state.backups
    if switch.phase == "starting":
        # Whatever the new release accepted before it failed is kept too.
        name = switch.backup.name if switch.backup else switch.to.number
        failed_backup = Backup(f"{name}-failed", switch.to.number, failed=True)
        if not (failed_data := app.backup_folder(failed_backup) / "data").exists() and app.data.exists():
            failed_data.parent.mkdir(parents=True, exist_ok=True)
            app.data.rename(failed_data)
        if switch.backup:
            data.restore(app, switch.backup, app.data)
        data.back_up_files(app, switch.to, failed_backup)
        backups = [*backups, failed_backup]
    elif switch.backup:  # it is not whole, and may be what filled the disk
        shutil.rmtree(app.backup_folder(switch.backup), ignore_errors=True)
    app.save(replace(state, switch=None, failure=failure, undone_at=time.time(), backups=backups))


async def _start(app: App, state: AppState, release: Release, port: int) -> app_server.Server:
    last_start, root = app.last_start(), Path(release.root)
    supervised_since = app.lock_file("supervisor").stat().st_mtime
    is_restart = last_start and last_start.started_at > max(supervised_since, state.undone_at)
    restarts = [*last_start.restarts[-9:], time.time()] if last_start and is_restart else []
    failure = last_start.failure if last_start and is_restart else ""
    record = StartRecord(ProcessTree(""), port, None, time.time(), restarts, failure=failure)

    def save_processes(processes: ProcessTree) -> None:
        nonlocal record
        app.save_start(record := replace(record, processes=processes))

    variables = app_env.variables(app.project) | release.variables
    if not release.is_legacy_placeholder:
        app_env.link_env_files(app.project, root)
        app.data.mkdir(exist_ok=True)
        variables |= {"DATA_DIR": str(app.data)} if state.boss_sets_data_dir else {}
    try:
        ports.require_free(port)
        shell = Shell(_SecretMaskingEnvironment(root), release.config, app.log, variables)
        server = await app_server.start(shell, release.launch, port, save_processes, probes_front_page=False)
    except BossError as error:
        app.save_start(replace(record, failure=error.message))
        raise
    app.save_start(
        replace(
            record, url=server.home_url + release.url_path[1:], status_code=server.health.status, failure=""
        )
    )
    return server


class _SecretMaskingEnvironment(UserEnvironment):
    """The app's output goes to the app runner's own, which supervisord writes to the log."""

    @contextlib.contextmanager
    def _log(self, log: Path) -> Iterator[IO[bytes]]:
        reading, writing = os.pipe()
        threading.Thread(target=_copy_masked, args=[reading], daemon=True).start()
        with os.fdopen(writing, "wb") as output:
            yield output


def _copy_masked(descriptor: int) -> None:
    with os.fdopen(descriptor, "rb") as output:
        while line := output.readline(_MAX_LINE_BYTES):
            with contextlib.suppress(OSError):  # the app must outlive its supervisor
                os.write(1, secrets.mask(line.decode(errors="replace")).encode())


async def _until_stopped(app: App) -> None:
    work = asyncio.create_task(run_app(app))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, work.cancel)
    try:
        await work
    finally:
        if record := app.last_start():
            record.processes.end()


if __name__ == "__main__":
    this_app = apps.from_folder(Path.cwd())
    secrets.mask_env_files_of(this_app.project)
    with (
        lock.taken_over(this_app.lock_file("runner"), signal.SIGTERM),
        contextlib.suppress(asyncio.CancelledError),
    ):
        try:
            asyncio.run(_until_stopped(this_app))
        except (BossError, OSError) as error:
            sys.exit(f"boss: {str(error).partition(' The log ends:')[0]}")
