"""The local target: start the app on loopback, and wait until its own process answers 2xx."""

import asyncio
import contextlib
import re
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from boss.config.deploy import DeployConfig
from boss.deploy import ports, probe
from boss.deploy.apps import AppRecord
from boss.deploy.family import Family, Listener
from boss.deploy.launch import Launch
from boss.deploy.probe import Reply
from boss.deploy.shell import LaunchFailed, Shell, last_lines
from boss.system import scopes
from boss.system.environment import Environment, Started

_POLL_S = 0.1
_REQUEST_S = 10
_PORT_TAKEN = re.compile(r"EADDRINUSE|address (already )?in use|port \S+ is (already )?in use", re.IGNORECASE)
_USE_PORT = "Make the app listen on $HOST and $PORT, or pass them in `start` under [deploy]."


@dataclass(frozen=True)
class App:
    family: Family
    home_url: str
    health_url: str
    home: Reply
    health: Reply
    warnings: list[str]

    @property
    def url(self) -> str:
        """The front page, or the health path of an app that has none."""
        return self.home_url if self.home.ok else self.health_url

    @property
    def status_code(self) -> int | None:
        return (self.home if self.home.ok else self.health).status


async def start(
    shell: Shell, launch: Launch, port: int, remember: Callable[[AppRecord], None] = lambda _: None
) -> App:
    """Start the app detached. If it does not come up, or the wait is cancelled, nothing is left running."""
    family = Family(uuid.uuid4().hex)
    remember(AppRecord(family, port))
    mark = {scopes.variable(family.scope): "1"}
    leader = await shell.start(launch.start, HOST=ports.HOST, PORT=str(port), **mark)
    try:
        with contextlib.suppress(psutil.Error):
            family = Family(family.scope, leader.pid, psutil.Process(leader.pid).create_time())
        app = await _Wait(shell, launch, port, family, leader).until_ready()
        remember(AppRecord(family, port, app.url))
    except BaseException:
        family.end()
        leader.poll()
        raise
    return app


@contextlib.asynccontextmanager
async def trial(
    environment: Environment, launch: Launch, config: DeployConfig, variables: Mapping[str, str] | None = None
) -> AsyncIterator[App]:
    """The app, built and running on a free port for the length of the block."""
    with tempfile.TemporaryDirectory(prefix="boss-app-") as folder:
        # In the run's scope, so that a resumed run ends it if Boss is killed meanwhile.
        marked = {**(variables or {}), **scopes.active_variables()}
        shell = Shell(environment, config, Path(folder, "log"), marked)
        if launch.build:
            await shell.run("build", launch.build)
        app = await start(shell, launch, ports.free_port(config.port))
        try:
            yield app
        finally:
            app.family.end()


@dataclass
class _Wait:
    shell: Shell
    launch: Launch
    port: int
    family: Family
    leader: Started
    last: Reply | None = None

    async def until_ready(self) -> App:
        deadline = time.monotonic() + self.shell.config.timeout_s
        while True:
            await self._require_alive()
            # No request goes out until the port is the app's own, so a stranger's 2xx cannot count.
            if (origin := self._origin()) and (app := await self._ask(origin)):
                return app
            if time.monotonic() > deadline:
                raise self._silent()
            await asyncio.sleep(_POLL_S)

    def _origin(self) -> str | None:
        own = [listener for listener in self.family.listeners() if listener.port == self.port]
        return next((listener.origin for listener in own if listener.origin), None)

    async def _ask(self, origin: str) -> App | None:
        patience = min(_REQUEST_S, self.shell.config.timeout_s)
        home_url, health_url = f"{origin}/", origin + (self.launch.health or "/")
        async with probe.client_for(origin) as client:
            self.last = health = await probe.get(client, health_url, patience)
            if not health.ok:
                return None
            home = health if home_url == health_url else await probe.get(client, home_url, patience)
        if self._origin() != origin:
            return None
        return App(self.family, home_url, health_url, home, health, self._exposure())

    def _exposure(self) -> list[str]:
        """The user's own start command may open the app to the network; an agent's may not."""
        public = [listener for listener in self.family.listeners() if listener.is_public]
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
        if code is None or (code == 0 and self.family.members()):
            return
        await asyncio.sleep(_POLL_S)  # its last lines may be on their way to the log
        if _PORT_TAKEN.search(last_lines(self.shell.log, 50)):
            cause = f"The app exited at start because its port is in use. Boss gave it PORT={self.port}."
            raise self.shell.failure(cause, _USE_PORT)
        raise self.shell.exited("The app exited at start", "start", code)

    def _silent(self) -> LaunchFailed:
        cause = f"The app did not answer within {self.shell.config.timeout_s:g} s"
        listeners = self.family.listeners()
        if self.last and not self.last.ok:
            return self.shell.failure(
                f"{cause} with 2xx: GET {self.launch.health or '/'} gave {self.last.summary}.",
                "Mend the app, or set `health` under [deploy] to a path that answers 2xx.",
            )
        if listeners:
            where = f"it listens on {_listed(listeners)}, not on {ports.HOST}:{self.port}"
            return self.shell.failure(f"{cause}: {where}.", _USE_PORT)
        return self.shell.failure(
            f"{cause}: none of its processes listens on a port.",
            f"{_USE_PORT} If it is just slow, raise `timeout_s` there.",
        )


def _listed(listeners: list[Listener]) -> str:
    return ", ".join(map(str, listeners))
