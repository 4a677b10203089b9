"""Tests may hold a fixed port or one database. A run that fails beside another is repeated alone."""

import contextlib
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from boss.system import lock

T = TypeVar("T")


async def run_or_retry_alone(
    store: Path, action: Callable[[], Awaitable[T]], failed: Callable[[T], object]
) -> T:
    """Among all the checks of the repository that has `store`, in any process."""
    door, room = store / "tests-door.lock", store / "tests.lock"
    async with contextlib.AsyncExitStack() as inside:
        async with lock.in_turn(door):
            had_company = lock.is_held(room)
            await inside.enter_async_context(lock.in_turn(room, shared=True))
            room.write_bytes(mark := os.urandom(8))
        result = await action()
        had_company = had_company or room.read_bytes() != mark
    if not (had_company and failed(result)):
        return result
    async with lock.in_turn(door), lock.in_turn(room):  # the door keeps newcomers from starving it
        return await action()
