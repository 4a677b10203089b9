"""Whether an app runs, and starting and stopping it under its supervisor."""

import asyncio
import contextlib
import signal
import sys
import time

import msgspec
import psutil

from boss.deploy import legacy_apps, ports
from boss.deploy.apps import SWITCH_VARIABLE, App
from boss.deploy.shell import LaunchFailed, last_lines
from boss.system import lock, process_marks
from boss.system.environment import Started, UserEnvironment

_POLL_S = 0.05
_RUNNER_START_TIMEOUT_S = 60
_CRASH_LOOP_RESTARTS, _CRASH_LOOP_WINDOW_S = 3, 60


class Status(msgspec.Struct, frozen=True):
    running: bool
    url: str | None = None
    """Only while the app's own processes hold its port."""
    pid: int | None = None
    crash_loop: bool = False


def status(app: App) -> Status:
    records = [*legacy_apps.records(app), app.last_start()]
    record = next((each for each in records if each and each.processes.members()), records[-1])
    if not record:
        return Status(running=False)
    listeners = record.processes.listening_on(record.port)
    processes, now = listeners or record.processes.members(), time.time()
    restarts = record.restarts[-_CRASH_LOOP_RESTARTS:]
    is_frequent = len(restarts) == _CRASH_LOOP_RESTARTS and restarts[-1] - restarts[0] < _CRASH_LOOP_WINDOW_S
    has_recovered = bool(listeners and restarts and now - restarts[-1] > _CRASH_LOOP_WINDOW_S)
    is_looping = bool(restarts and record.failure) or (is_frequent and not has_recovered)
    return Status(
        running=bool(processes),
        url=record.url if listeners else None,
        pid=processes[0].pid if processes else None,
        crash_loop=is_looping and is_supervised(app),
    )


def is_supervised(app: App) -> bool:
    return lock.holder(app.lock_file("supervisor")) is not None


def require_port_available(app: App, port: int) -> None:
    """Refuse a port that something other than the app holds."""
    if not any(
        record.processes.listening_on(port)
        for record in [app.last_start(), *legacy_apps.records(app)]
        if record
    ):
        ports.require_free(port)


async def start_new_supervisor(app: App) -> Started:
    """Start a supervisor with this shell's variables. It replaces the one before, and outlives Boss."""
    app.log.touch(0o600)
    command = [sys.executable, "-P", "-m", "boss.deploy.supervisor"]
    env = {SWITCH_VARIABLE: switch.id if (switch := app.state().switch) else ""}
    return await UserEnvironment(app.folder).start(command, log=app.log, env=env)


async def supervise_until_switched(app: App, supervisor: Started | None = None) -> None:
    """Wait until no switch is under way. One that was left half done is undone."""
    asked_at = time.monotonic()
    while switch := app.state().switch:
        has_begun = switch.phase != "asked" and is_supervised(app)
        if not has_begun and not supervisor:
            supervisor, asked_at = await start_new_supervisor(app), time.monotonic()
        config = switch.to.config
        timeout_s = _RUNNER_START_TIMEOUT_S + (config.timeout_s + config.build_timeout_s if has_begun else 0)
        has_ended = supervisor and supervisor.poll() is not None and app.state().switch
        if has_ended and supervisor and supervisor.returncode < 0:
            supervisor = None
        elif has_ended or time.monotonic() > asked_at + timeout_s:
            raise LaunchFailed(
                f"The app's supervisor does not work. The log ends:\n{last_lines(app.log, 30)}"
            )
        await asyncio.sleep(_POLL_S)


async def until_serving(app: App, since: float) -> None:
    """Wait for the outcome of the first start after `since`."""
    current = app.state().current
    deadline = time.monotonic() + _RUNNER_START_TIMEOUT_S + (current.config.timeout_s if current else 0)
    while time.monotonic() < deadline:
        if (record := app.last_start()) and record.started_at >= since:
            if record.url:
                return
            if record.failure:
                raise LaunchFailed(record.failure, "Its supervisor goes on trying, until `boss app stop`.")
        await asyncio.sleep(_POLL_S)
    raise LaunchFailed(f"The app did not start. The log ends:\n{last_lines(app.log, 30)}")


def stop(app: App) -> bool:
    """Returns whether anything was running."""
    was_running = is_supervised(app) or status(app).running
    # The supervisor first, or it would start the app runner again. The app runner ends the app.
    for path, stop_signal in (
        (app.lock_file("supervisor"), signal.SIGKILL),
        (app.lock_file("runner"), signal.SIGTERM),
    ):
        with contextlib.suppress(psutil.Error):
            if pid := lock.holder(path):
                (process := psutil.Process(pid)).send_signal(stop_signal)
                while process_marks.is_alive(process):
                    time.sleep(0.01)
    for record in filter(None, [app.last_start(), *legacy_apps.records(app)]):
        record.processes.end()
    return was_running
