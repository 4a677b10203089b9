"""Running a CLI to its final event, and no further."""

import asyncio
import contextlib
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from boss.agents.backend import Call
from boss.agents.briefing import brief
from boss.agents.clis.dialect import Dialect
from boss.agents.events import Event, EventReader
from boss.system import process

GRACE_S = 10


@dataclass(frozen=True)
class CliAgent:
    program: str
    dialect: type[Dialect]

    async def perform(self, call: Call) -> Any:
        dialect = self.dialect(call)
        result = await self._run(call, dialect)
        stderr = result.stderr.decode(errors="replace").strip() if result else ""
        call.transcript.write(stderr)
        if dialect.fault:
            raise dialect.fault
        if result and not dialect.finished:
            if result.could_not_start and not call.conversation:
                raise dialect.cannot_start(result)
            raise dialect.fault_at_exit(result.code, stderr[-2000:])
        dialect.tools.judge()
        return dialect.answer

    async def _run(self, call: Call, dialect: Dialect) -> process.Completed | None:
        """None if the CLI had to be ended after its final event."""
        prompt = brief(
            call, answer_tool=dialect.answer_tool, attach=dialect.shuns_ignored_files, advice=dialect.advice
        )
        call.alive()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as grace:
                return await process.run(
                    [self.program, *await dialect.arguments()],
                    cwd=call.cwd,
                    timeout_s=math.inf,
                    env=call.environment() | dialect.variables(),
                    stdin=prompt.encode(),
                    keep_bytes=64 * 1024,
                    on_stdout=EventReader(call.transcript, partial(_hear, dialect, grace)).feed,
                )
        return None


def _hear(dialect: Dialect, grace: asyncio.Timeout, event: Event) -> None:
    call = dialect.call
    if grace.expired():
        return
    if not dialect.is_retry(event):
        call.alive()
    dialect.read(event)
    if dialect.finished != call.answered:
        call.answered = dialect.finished
        end = asyncio.get_running_loop().time() + (0 if dialect.fault else GRACE_S)
        grace.reschedule(end if dialect.finished else None)
