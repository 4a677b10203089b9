"""Runs that go on without a terminal."""

import os
import signal
import sys
import time

from msgspec.structs import replace

from boss.errors import SetupError
from boss.runs import lifecycle
from boss.state.places import Place
from boss.state.records import RUN, Outcome, RunRecord
from boss.system import lock, process

_START_S = 60


def resume_in_background(place: Place) -> None:
    """Carry on with the place's run in a process of its own. Returns once that has taken over."""
    log = place.meta / "background.log"
    command = [sys.executable, "-P", "-m", "boss", "resume", "--carry-on", f"{place.kind}:{place.name}"]
    with lock.exclusive(place.starting_lock_file, what=place.name):
        with lifecycle.locked(place) as journal:  # so that nobody takes the last outcome for the new one
            record = journal.get(RUN, RunRecord)
            assert record is not None
            journal.put(RUN, replace(record, outcome=Outcome("running")))
        child = process.start_detached(command, cwd=place.root, log=log, env=os.environ)
        deadline = time.monotonic() + _START_S
        while place.running_process() != child.pid and child.poll() is None:
            if time.monotonic() > deadline:
                child.kill()
                raise SetupError("The run did not start in the background.", f"See {log}.")
            time.sleep(0.02)


def stop(place: Place) -> bool:
    """Interrupt the run as Ctrl-C would. Returns whether it was running."""
    while (pid := place.running_process()) == 0:
        time.sleep(0.02)
    if pid:
        os.kill(pid, signal.SIGTERM)
    return bool(pid)
