"""Runs supervisord for the app in the current folder. It starts app_runner.py, and again when that ends."""

import contextlib
import os
import shlex
import signal
import sys
from pathlib import Path

from supervisor.medusa.asyncore_25 import ExitNow
from supervisor.options import ServerOptions
from supervisor.supervisord import Supervisor

from boss.system import lock


class _StartingAtOnce(Supervisor):  # type: ignore[misc]
    def runforever(self) -> None:
        for group in self.process_groups.values():  # or it waits a second before the first start
            group.transition()
        super().runforever()


if __name__ == "__main__":
    # The one before is killed, not asked to stop, so that its app serves until the new app runner takes over.
    with lock.taken_over(Path("supervisor.lock"), signal.SIGKILL), contextlib.suppress(ExitNow):
        os.environ["BOSS_APP_RUNNER"] = shlex.join([sys.executable, "-P", "-m", "boss.deploy.app_runner"])
        options = ServerOptions()
        options.realize(["--configuration", str(Path(__file__).with_name("supervisord.conf"))])
        options.first, options.test = True, False
        _StartingAtOnce(options).main()
