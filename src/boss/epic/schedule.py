"""Which story may start when. Nothing here touches git, a file or an agent."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from boss.documents.stories import Story

Graph = dict[str, list[str]]
"""The ids that each story waits for, in the order of the list."""


def dependencies(stories: Sequence[Story]) -> Graph:
    graph: Graph = {}
    before: list[str] = []
    for story in stories:
        graph[story.id] = before if story.depends_on is None else list(dict.fromkeys(story.depends_on))
        before = [story.id]
    return graph


def problems(stories: Sequence[Story]) -> list[str]:
    """Why the list cannot be scheduled; empty if it can."""
    return _clashes([story.id for story in stories]) or _broken_links(dependencies(stories))


def _clashes(ids: list[str]) -> list[str]:
    # Ids name files, and some file systems ignore letter case.
    uses = Counter(story_id.casefold() for story_id in ids)
    found = [f"The id {story_id} is used {count} times." for story_id, count in uses.items() if count > 1]
    return found + [
        f"The id {story_id[:end]} is a prefix of {story_id}, so their records would have the same names."
        for story_id in ids
        for end, character in enumerate(story_id)
        if character == "-" and story_id[:end].casefold() in uses
    ]


def _broken_links(graph: Graph) -> list[str]:
    found = [
        f"Story {story_id} depends on {other}, which is not in the list."
        for story_id, needed in graph.items()
        for other in needed
        if other not in graph
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        found.append(f"These stories form a cycle: {' waits for '.join(reversed(error.args[1]))}.")
    return found


def waves(graph: Graph) -> list[list[str]]:
    """Groups of stories that may run together, each after the groups before it."""
    depth: dict[str, int] = {}
    for story_id in TopologicalSorter(graph).static_order():
        depth[story_id] = 1 + max((depth[other] for other in graph[story_id]), default=-1)
    groups: list[list[str]] = [[] for _ in set(depth.values())]
    for story_id in graph:
        groups[depth[story_id]].append(story_id)
    return groups


def chain_lengths(graph: Graph) -> dict[str, int]:
    """For each story, the number of stories in the longest chain that starts with it."""
    lengths = dict.fromkeys(graph, 1)
    for story_id in reversed(list(TopologicalSorter(graph).static_order())):
        for other in graph[story_id]:
            lengths[other] = max(lengths[other], lengths[story_id] + 1)
    return lengths


class Queue:
    """Hands out the stories whose dependencies have landed: longest chain first, then in list order."""

    def __init__(self, graph: Graph) -> None:
        lengths = chain_lengths(graph)
        self._rank = {story_id: (-lengths[story_id], position) for position, story_id in enumerate(graph)}
        self._ready: list[tuple[tuple[int, int], str]] = []
        self._sorter = TopologicalSorter(graph)
        self._sorter.prepare()
        self._waiting = {story_id: set(needed) for story_id, needed in graph.items() if needed}

    def take(self, free: int = 1, landing: Collection[str] = ()) -> str | None:
        """The story for one of `free` jobs. None if longer chains need them all once `landing` are in."""
        for story_id in self._sorter.get_ready():
            self._waiting.pop(story_id, None)
            heapq.heappush(self._ready, (self._rank[story_id], story_id))
        if not self._ready:
            return None
        (rank, _), _ = self._ready[0]
        imminent = (other for other, needed in self._waiting.items() if needed.issubset(landing))
        if sum(self._rank[other][0] < rank for other in imminent) >= free + len(landing):
            return None
        return heapq.heappop(self._ready)[1]

    def put_back(self, story_id: str) -> None:
        heapq.heappush(self._ready, (self._rank[story_id], story_id))

    def landed(self, story_id: str) -> None:
        self._sorter.done(story_id)
        for needed in self._waiting.values():
            needed.discard(story_id)


def remaining(graph: Graph, done: set[str]) -> Graph:
    """The graph without the stories that are done."""
    return {
        story_id: [other for other in needed if other not in done]
        for story_id, needed in graph.items()
        if story_id not in done
    }
