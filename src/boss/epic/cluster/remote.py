"""The git remote that carries the work. Only names under `refs/boss/cluster/` are read or written there."""

import asyncio
import re
import uuid
from dataclasses import dataclass

from boss.epic.cluster.messages import Unreachable
from boss.system.git import Git
from boss.system.process import Completed
from boss.system.secrets import mask

_THERE = "refs/boss/cluster/"
_IDENTITY = "id"
_ANSWER_S = 30
_PAUSES_S = (0, 0.5, 2, 4)
_FETCH = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap=")
_PUSH = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


@dataclass(frozen=True)
class SharedRemote:
    git: Git
    address: str
    """The name of one of the repository's remotes, a URL or a path."""

    def __str__(self) -> str:
        return _CREDENTIALS.sub("", self.address)

    async def identity(self) -> str:
        """What every machine knows this remote by. Whoever comes first leaves it there."""
        if not (found := await self.tip(_IDENTITY)):
            message = f"Identify this remote as {uuid.uuid4()}"
            tree = await self.git.text("mktree")
            await self.move(
                _IDENTITY, "", await self.git.text("commit-tree", "--no-gpg-sign", "-m", message, tree)
            )
            found = await self.tip(_IDENTITY)
        if not found:
            raise self._unreachable(f"It does not show what is pushed to {_THERE}.")
        return found[:12]

    async def probe(self) -> None:
        """Raises unless it answers. This works outside a repository too."""
        await self.tip(_IDENTITY)

    async def tip(self, name: str) -> str:
        """Empty if there is no such ref."""
        try:
            async with asyncio.timeout(_ANSWER_S):
                result = await self.git.run_unchecked("ls-remote", "--", self.address, _THERE + name)
        except TimeoutError:
            raise self._unreachable(f"It gave no answer in {_ANSWER_S} seconds.") from None
        if not result.ok:
            raise self._unreachable(result.tail(500))
        return next((line.split()[0] for line in result.text.splitlines()), "")

    async def fetch(self, name: str, into: str) -> str:
        """The ref's commit, which the local ref `into` then holds. Empty if there is no such ref."""
        for pause_s in _PAUSES_S:
            await asyncio.sleep(pause_s)
            result = await self._transfer("fetch", _FETCH, f"+{_THERE}{name}:{into}")
            if result.ok:
                return await self.git.text("rev-parse", into)
            if await self._tip_if_known(name) == "":
                return ""
        raise self._unreachable(result.tail(500))

    async def move(self, name: str, old: str, new: str) -> bool:
        """False if the ref is no longer at `old`. An empty commit id stands for no ref."""
        options = (*_PUSH, f"--force-with-lease={_THERE}{name}:{old}")
        for pause_s in _PAUSES_S:
            await asyncio.sleep(pause_s)
            result = await self._transfer("push", options, f"{new}:{_THERE}{name}")
            if result.ok:
                return True
            # A push may take effect and still lose its answer.
            if (found := await self._tip_if_known(name)) not in (None, old):
                return found == new
        raise self._unreachable(result.tail(500))

    async def _tip_if_known(self, name: str) -> str | None:
        try:
            return await self.tip(name)
        except Unreachable:
            return None

    async def _transfer(self, verb: str, options: tuple[str, ...], refspec: str) -> Completed:
        """A large transfer may take its time, as long as the remote still answers."""
        work = asyncio.create_task(
            self.git.run_unchecked(verb, "--quiet", *options, "--", self.address, refspec)
        )
        try:
            while not (await asyncio.wait([work], timeout=_ANSWER_S))[0]:
                await self.tip(_IDENTITY)
            return work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    def _unreachable(self, why: str) -> Unreachable:
        return Unreachable(
            f"The git remote {self} cannot be used:\n{mask(_CREDENTIALS.sub('', why))}",
            f"Check --remote, and that this machine may fetch and push {_THERE}* there without a prompt.",
        )
