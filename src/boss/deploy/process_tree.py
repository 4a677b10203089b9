"""The processes of one start of an app, found again later without trusting a bare process id."""

import contextlib
import ipaddress
import os
from typing import NamedTuple

import msgspec
import psutil

from boss.system import process_marks

_GRACE_S = 5


class Listener(NamedTuple):
    address: str
    port: int

    @property
    def _ip(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        return ipaddress.ip_address(self.address.removeprefix("::ffff:"))

    @property
    def is_public(self) -> bool:
        return not self._ip.is_loopback

    @property
    def origin(self) -> str | None:
        """Where loopback reaches it, if it does."""
        if self._ip.is_unspecified:
            return f"http://{'127.0.0.1' if self._ip.version == 4 else '[::1]'}:{self.port}"
        return None if self.is_public else f"http://{self}"

    def __str__(self) -> str:
        return f"{self._ip}:{self.port}" if self._ip.version == 4 else f"[{self._ip}]:{self.port}"


class ProcessTree(msgspec.Struct, frozen=True):
    mark_id: str = msgspec.field(name="scope")
    leader: int = 0
    leader_born: float = 0
    """With `leader`, tells the first process from a later one that was given the same id."""

    def members(self) -> list[psutil.Process]:
        """Leader first. Sessions and descendants take in the processes that cleared their environment."""
        known = {*process_marks.members(self.mark_id), *self._leader()}
        if not known:
            return []
        sessions = {_session(process.pid) for process in known} - {None, os.getsid(0)}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                known |= {psutil.Process(pid)} if _session(pid) in sessions else set()
        found: set[psutil.Process] = set()
        for process in sorted(known, key=lambda process: process.pid):  # each search reads all processes
            found |= set() if process in found else {process, *process_marks.descendants(process.pid)}
        alive = [
            process for process in found if process.pid != os.getpid() and process_marks.is_alive(process)
        ]
        return sorted(alive, key=lambda process: (process.pid != self.leader, process.pid))

    def _leader(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            if self.leader and (process := psutil.Process(self.leader)).create_time() == self.leader_born:
                return [process]
        return []

    def listeners(self) -> list[Listener]:
        return sorted({listener for process in self.members() for listener in _listeners(process)})

    def listening_on(self, port: int) -> list[psutil.Process]:
        """The members that listen on the port: the app itself, and not the shell that started it."""
        return [process for process in self.members() if any(own.port == port for own in _listeners(process))]

    def end(self) -> bool:
        """End every member, by force if it lingers. Returns whether there was any."""
        members = self.members()
        process_marks.terminate(members, self.members, _GRACE_S)
        return bool(members)


def _listeners(process: psutil.Process) -> list[Listener]:
    try:
        sockets = process.net_connections("tcp")
    except (psutil.Error, OSError):
        return []
    return [Listener(*each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN]


def _session(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None
