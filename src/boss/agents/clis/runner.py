"""Running a CLI to its final event, and no further."""

import asyncio
import contextlib
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from boss.agents.backend import Call
from boss.agents.clis.adapter import CliAdapter
from boss.agents.events import EventReader, JsonEvent
from boss.system import process

GRACE_S = 10


@dataclass(frozen=True)
class CliAgent:
    program: str
    adapter: type[CliAdapter]

    async def perform(self, call: Call) -> Any:
        adapter = self.adapter(call)
        result = await self._run(call, adapter)
        stderr = result.stderr.decode(errors="replace").strip() if result else ""
        call.transcript.write(stderr)
        if adapter.fault:
            raise adapter.fault
        if result and not adapter.finished:
            if result.could_not_start and not call.conversation:
                raise adapter.cannot_start(result)
            raise adapter.fault_at_exit(result.code, stderr[-2000:])
        adapter.tools.judge()
        return adapter.answer

    async def _run(self, call: Call, adapter: CliAdapter) -> process.Completed | None:
        """None if the CLI had to be ended after its final event."""
        prompt = call.full_prompt(
            answer_tool=adapter.answer_tool, attach=adapter.skips_ignored_files, advice=adapter.advice
        )
        call.alive()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as grace:
                return await process.run(
                    [self.program, *await adapter.arguments()],
                    cwd=call.cwd,
                    timeout_s=math.inf,
                    env=call.environment() | adapter.variables(),
                    stdin=prompt.encode(),
                    keep_bytes=64 * 1024,
                    on_stdout=EventReader(call.transcript, partial(_on_event, adapter, grace)).feed,
                )
        return None


def _on_event(adapter: CliAdapter, grace: asyncio.Timeout, event: JsonEvent) -> None:
    call = adapter.call
    if grace.expired():
        return
    if not adapter.is_retry(event):
        call.alive()
    adapter.read(event)
    if adapter.finished != call.answered:
        call.answered = adapter.finished
        end = asyncio.get_running_loop().time() + (0 if adapter.fault else GRACE_S)
        grace.reschedule(end if adapter.finished else None)
