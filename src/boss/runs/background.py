"""Runs that go on without a terminal."""

import os
import signal
import sys
import time

from msgspec.structs import replace

from boss.errors import SetupError
from boss.runs import lifecycle
from boss.state.records import RUN, Outcome
from boss.state.run_dirs import RunDirectory
from boss.system import lock, process

_START_S = 60


def resume_in_background(run_dir: RunDirectory) -> None:
    """Carry on with the run in a process of its own. Returns once that has taken over."""
    log = run_dir.meta / "background.log"
    command = [
        sys.executable,
        "-P",
        "-m",
        "boss",
        "resume",
        "--background-run",
        f"{run_dir.kind}:{run_dir.name}",
    ]
    with lock.exclusive(run_dir.starting_lock_file, what=run_dir.name):
        # So that nobody takes the last outcome for the new one.
        with lifecycle.locked_journal(run_dir) as journal:
            record = journal.get(RUN)
            assert record is not None
            journal.put(RUN, replace(record, outcome=Outcome("running")))
        child = process.start_detached(command, cwd=run_dir.project_root, log=log, env=os.environ)
        deadline = time.monotonic() + _START_S
        while run_dir.running_process() != child.pid and child.poll() is None:
            if time.monotonic() > deadline:
                child.kill()
                raise SetupError("The run did not start in the background.", f"See {log}.")
            time.sleep(0.02)


def stop(run_dir: RunDirectory) -> bool:
    """Interrupt the run as Ctrl-C would. Returns whether it was running."""
    while (pid := run_dir.running_process()) == 0:
        time.sleep(0.02)
    if pid:
        os.kill(pid, signal.SIGTERM)
    return bool(pid)
