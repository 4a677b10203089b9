"""Running a command's work so that a signal ends the processes that it started."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

T = TypeVar("T")


def run_interruptibly(work: Coroutine[Any, Any, T]) -> T:
    """SIGTERM and SIGHUP cancel the work as Ctrl-C does, and the command then exits 130."""

    async def watched() -> T:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        return await task

    try:
        return asyncio.run(watched())
    except asyncio.CancelledError:
        raise click.exceptions.Exit(130) from None
