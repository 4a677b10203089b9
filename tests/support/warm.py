"""`boss` as a fork of an interpreter that has imported it already, which is most of a short command's time.

The fork is a process like any other, with the variables, folder and streams that it is given.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from subprocess import PIPE, Popen

_LOOPS = ("pipeline.loop", "epic.loop", "builder.loop", "forge.loop")
_idle = []


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LANG", "LC_", "TZ"))}


_SETTINGS = _read_at_start(os.environ)
_SETTINGS.pop("PYTHONDONTWRITEBYTECODE", None)


def fits(env):
    """Whether a new interpreter would start as the warm one does."""
    return _read_at_start(env) == _SETTINGS


def run(args, cwd, env, stdin):
    """The exit code, and what it printed on each stream. Each thread gets an interpreter of its own."""
    try:
        server = _idle.pop()
    except IndexError:
        server = Popen(
            [sys.executable, "-P", __file__],
            env=_SETTINGS,
            stdin=PIPE,
            stdout=PIPE,
            text=True,
            start_new_session=True,
        )
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin)
        print(json.dumps([args, str(cwd), dict(env), list(map(str, streams))]), file=server.stdin, flush=True)
        try:
            code = int(server.stdout.readline())
        except BaseException:  # a timeout, or Ctrl-C
            os.killpg(server.pid, signal.SIGKILL)
            raise
        _idle.append(server)
        return code, streams[1].read_text(), streams[2].read_text()


@functools.cache
def warm_up():
    """Import the commands and loops, and compile their templates."""
    from boss.cli.main import COMMANDS
    from boss.documents import templates

    for name in (*(f"cli.{command}" for command in COMMANDS), *_LOOPS):
        importlib.import_module(f"boss.{name}")
    for package in ("boss.agents", "boss.builder", "boss.epic", "boss.pipeline"):
        environment = templates._environment(package)
        for name in environment.list_templates(filter_func=lambda name: name.startswith("prompts/")):
            environment.get_template(name)
    gc.freeze()


def _become_boss(args, cwd, env, streams):
    from boss.cli.main import main

    for number, path in enumerate(streams):
        opened = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = args
    try:
        main(prog_name="boss")
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()


if __name__ == "__main__":
    warm_up()
    for request in open(0, closefd=False):  # noqa: SIM115 (a fork's sys.stdin must have nothing buffered)
        if not (pid := os.fork()):
            os._exit(_become_boss(*json.loads(request)))
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
