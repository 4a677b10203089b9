"""What Boss itself is doing now, such as running tests, for those who follow the run."""

import contextlib
import os
import time
import uuid
from collections.abc import Iterator

import msgspec

from boss.state.journal import Journal, Key


class Activity(msgspec.Struct, frozen=True):
    story: str
    text: str
    started_at: float
    pid: int
    """A killed run leaves its activities behind, and they are not the resumed run's."""


ACTIVITIES = Key("doing/", Activity)


@contextlib.contextmanager
def doing(journal: Journal | None, story: str, text: str) -> Iterator[None]:
    """Show `text` while the block lasts. Outside a run there is no journal, and nobody to show it to."""
    if journal is None or not text:
        yield
        return
    key = ACTIVITIES + uuid.uuid4().hex
    journal.put(key, Activity(story, text, time.time(), os.getpid()))
    try:
        yield
    finally:
        journal.delete(key)


def current(journal: Journal, pid: int | None) -> list[Activity]:
    """For each story, and for the run as a whole, the one that began last."""
    return list({each.story: each for each in journal.under(ACTIVITIES) if each.pid == pid}.values())
