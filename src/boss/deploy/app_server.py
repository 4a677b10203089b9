"""Starting the app on loopback, and waiting until its own process answers 2xx."""

import asyncio
import contextlib
import re
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from boss.config.deploy import DeployConfig
from boss.deploy import app_env, ports, probe
from boss.deploy.launch import Launch
from boss.deploy.probe import HttpReply
from boss.deploy.process_tree import Listener, ProcessTree
from boss.deploy.shell import LaunchFailed, Shell, last_lines
from boss.system import process_marks
from boss.system.environment import Environment, Started

_POLL_S = 0.1
_REQUEST_TIMEOUT_S = 10
_PORT_TAKEN = re.compile(r"EADDRINUSE|address (already )?in use|port \S+ is (already )?in use", re.IGNORECASE)
_PORT_ADVICE = "Make the app listen on $HOST and $PORT, or pass them in `start` under [deploy]."


@dataclass(frozen=True)
class Server:
    processes: ProcessTree
    home_url: str
    health_url: str
    home: HttpReply
    health: HttpReply
    warnings: list[str]


async def build(shell: Shell, launch: Launch) -> None:
    """With a DATA_DIR that is thrown away, since a build may reset whatever it finds there."""
    if launch.build:
        with _with_scratch_data(shell) as (build_shell, _):
            await build_shell.run("build", launch.build)


async def start(
    shell: Shell,
    launch: Launch,
    port: int,
    on_spawn: Callable[[ProcessTree], None] = lambda _: None,
    *,
    probes_front_page: bool = True,
) -> Server:
    """Start the app detached. If it does not come up, or the wait is cancelled, nothing is left running."""
    on_spawn(processes := ProcessTree(uuid.uuid4().hex))
    mark = {process_marks.variable(processes.mark_id): "1"}
    leader = await shell.start(launch.start, HOST=ports.HOST, PORT=str(port), **mark)
    try:
        with contextlib.suppress(psutil.Error):
            on_spawn(
                processes := ProcessTree(
                    processes.mark_id, leader.pid, psutil.Process(leader.pid).create_time()
                )
            )
        return await _Startup(shell, launch, port, processes, leader, probes_front_page).until_ready()
    except BaseException:
        processes.end()
        leader.poll()
        raise


@contextlib.asynccontextmanager
async def run_temporarily(
    environment: Environment, launch: Launch, config: DeployConfig, variables: Mapping[str, str] | None = None
) -> AsyncIterator[Server]:
    """The app, built and running on a free port for the length of the block, by default with no data."""
    # In the run's scope, so that a resumed run ends it if Boss is killed meanwhile.
    base_variables = app_env.variables(environment.root) | process_marks.active_variables()
    with _with_scratch_data(Shell(environment, config, Path(), base_variables)) as (shell, folder):
        shell = replace(shell.with_variables(variables or {}), log=folder / "log")
        without_databases = app_env.no_databases(environment.project, environment.isolation.pass_env)
        await build(shell.with_variables(without_databases), launch)
        server = await start(shell, launch, ports.free_port(config.port))
        try:
            yield server
        finally:
            server.processes.end()


@contextlib.contextmanager
def _with_scratch_data(shell: Shell) -> Iterator[tuple[Shell, Path]]:
    """A temporary folder, and the shell with an empty DATA_DIR in it."""
    assert isinstance(shell.environment, Environment)
    with tempfile.TemporaryDirectory(prefix="boss-app-", ignore_cleanup_errors=True) as folder:
        (data := Path(folder, "data")).mkdir()
        environment = replace(shell.environment, writable=[*shell.environment.writable, data])
        yield replace(shell.with_variables({"DATA_DIR": str(data)}), environment=environment), Path(folder)


@dataclass
class _Startup:
    shell: Shell
    launch: Launch
    port: int
    processes: ProcessTree
    leader: Started
    probes_front_page: bool
    """Not on real data, where even a GET may be counted."""
    last: HttpReply | None = None

    async def until_ready(self) -> Server:
        deadline = time.monotonic() + self.shell.config.timeout_s
        while True:
            await self._require_alive()
            # No request goes out until the port is the app's own, so a stranger's 2xx cannot count.
            origin = self._origin(self.processes.listeners())
            if origin and (server := await self._probe(origin)):
                return server
            if time.monotonic() > deadline:
                raise self._timeout_error()
            await asyncio.sleep(_POLL_S)

    def _origin(self, listeners: list[Listener]) -> str | None:
        on_port = [listener for listener in listeners if listener.port == self.port]
        return next((listener.origin for listener in on_port if listener.origin), None)

    async def _probe(self, origin: str) -> Server | None:
        timeout_s = min(_REQUEST_TIMEOUT_S, self.shell.config.timeout_s)
        home_url, health_url = f"{origin}/", origin + (self.launch.health or "/")
        async with probe.client_for(origin) as client:
            self.last = health = await probe.get(client, health_url, timeout_s)
            if not health.ok:
                return None
            home = health if home_url == health_url else HttpReply(None, "not requested", 0)
            if self.probes_front_page and home is not health:
                home = await probe.get(client, home_url, timeout_s)
        if self._origin(listeners := self.processes.listeners()) != origin:
            return None
        return Server(self.processes, home_url, health_url, home, health, self._exposure(listeners))

    def _exposure(self, listeners: list[Listener]) -> list[str]:
        """The user's own start command may open the app to the network; an agent's may not."""
        public = [listener for listener in listeners if listener.is_public]
        if not public:
            return []
        cause = f"The app listens beyond loopback, on {_listed(public)}, where other machines can reach it."
        if not self.shell.config.start:
            raise self.shell.failure(
                cause, "Make it listen on $HOST only. To accept this, set `start` under [deploy] yourself."
            )
        return [cause]

    async def _require_alive(self) -> None:
        code = self.leader.poll()
        if code is None or (code == 0 and self.processes.members()):
            return
        await asyncio.sleep(_POLL_S)  # its last lines may be on their way to the log
        if _PORT_TAKEN.search(last_lines(self.shell.log, 50)):
            cause = f"The app exited at start because its port is in use. Boss gave it PORT={self.port}."
            raise self.shell.failure(cause, _PORT_ADVICE)
        raise self.shell.exited("The app exited at start", "start", code)

    def _timeout_error(self) -> LaunchFailed:
        cause = f"The app did not answer within {self.shell.config.timeout_s:g} s"
        listeners = self.processes.listeners()
        if self.last and not self.last.ok:
            return self.shell.failure(
                f"{cause} with 2xx: GET {self.launch.health or '/'} gave {self.last.summary}.",
                "Mend the app, or set `health` under [deploy] to a path that answers 2xx.",
            )
        if listeners:
            where = f"it listens on {_listed(listeners)}, not on {ports.HOST}:{self.port}"
            return self.shell.failure(f"{cause}: {where}.", _PORT_ADVICE)
        return self.shell.failure(
            f"{cause}: none of its processes listens on a port.",
            f"{_PORT_ADVICE} If it is just slow, raise `timeout_s` there.",
        )


def _listed(listeners: list[Listener]) -> str:
    return ", ".join(map(str, listeners))
