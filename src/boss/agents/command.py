"""`command:COMMAND`: any program. The task is its stdin, and its last line of output is the answer."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec

from boss.agents.backend import Call
from boss.errors import SetupError
from boss.system import process
from boss.system.files import plain_text
from boss.system.secrets import mask

MAX_ANSWER_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class CommandAgent:
    command: str

    async def perform(self, call: Call) -> Any:
        result = await process.run(
            self.command,
            cwd=call.cwd,
            timeout_s=math.inf,
            env=call.environment(),
            stdin=msgspec.json.encode(call.task) + b"\n",
            keep_bytes=MAX_ANSWER_BYTES,
        )
        call.transcript.write(result.tail(2 * MAX_ANSWER_BYTES))
        if not result.ok:
            raise SetupError(
                mask(f"The agent `{self.command}` exited with {result.code}:\n{result.tail()}".strip()),
                "Correct that program, then run `boss resume`.",
            )
        last_line = plain_text(result.text.strip().rsplit("\n", 1)[-1])
        try:
            return msgspec.json.decode(last_line)
        except (msgspec.DecodeError, RecursionError):
            return last_line[-4000:]
