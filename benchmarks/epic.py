"""How near an epic comes to its ideal schedule, and whether a story costs Boss more in a long epic.

The agent is a script. git, the worktrees, the story's checks and the merge check are real.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import shell_agent
from benchmarks.shell_agent import Rule
from boss.state.records import CALLS
from boss.state.run_dirs import all_run_dirs
from tests.support.build_rules import story_rules
from tests.support.epics import QUICK, epic_files, part, story
from tests.support.projects import BOSS, Project
from tests.support.tested_projects import TINY_TOOLCHAIN

DELAY_S, CALLS_PER_STORY, JOBS = 20, 3, 8
LONGEST_CHAIN = 3
GROWTH_JOBS = 4


@dataclass
class Measured:
    seconds: float
    own_cpu_seconds: float
    """Of Boss and all that it started, less the agent."""
    largest_prompt: int
    peak_mb: float


def graph() -> list[dict[str, object]]:
    """Six loose stories, then three layers of six. Only the longest chains first keep all jobs busy."""
    entries = [story(f"loose{n}") for n in range(6)]
    for layer in range(LONGEST_CHAIN):
        for n in range(6):
            needs = [f"l{layer - 1}s{other % 6}" for other in (n, n + 1)] if layer else []
            entries.append(story(f"l{layer}s{n}", *needs))
    return entries


def measure_schedule() -> dict[str, float]:
    """The serial time is a run on one job with no delay, plus the delays."""
    entries = graph()
    rules = [rule for e in entries for rule in story_rules(f"story-{e['id']}/", part(e["id"]))]
    story_s = DELAY_S * CALLS_PER_STORY
    ideal = story_s * max(LONGEST_CHAIN, len(entries) / JOBS)
    parallel = _run(entries, [rule | {"sleep": DELAY_S} for rule in rules], JOBS).seconds
    serial = _run(entries, rules, 1).seconds + story_s * len(entries)
    return {"epic_vs_ideal": parallel / ideal, "epic_s": parallel, "ideal_s": ideal, "serial_s": serial}


def measure_growth() -> dict[str, float]:
    """Each story adds a file and a record. The test suite keeps its size, since its time is not Boss's."""
    rules = story_rules("*", {}, run='echo text > "${PWD##*/}.txt"')
    runs = {size: _run([story(str(n)) for n in range(size)], rules, GROWTH_JOBS) for size in (50, 500)}
    own = {size: run.own_cpu_seconds / size for size, run in runs.items()}
    return {
        "story_cost_500_vs_50": own[500] / own[50],
        "story_cost_s": own[50],
        "prompt_500_vs_50": runs[500].largest_prompt / runs[50].largest_prompt,
        "peak_mb": runs[500].peak_mb,
    }


def measure() -> dict[str, float]:
    return measure_schedule() | measure_growth()


def _run(entries: list[dict[str, object]], rules: list[Rule], jobs: int) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "project").resolve())
        project.write(epic_files(entries) | part("base") | {".boss/config.toml": QUICK + TINY_TOOLCHAIN})
        project.git("init", "--quiet")
        project.git("config", "user.name", "Benchmark")
        project.git("config", "user.email", "benchmark@example.com")
        project.commit({})
        agent = "command:" + shell_agent.command(Path(folder), rules)
        with Path(folder, "log").open("w+") as log:
            started = time.perf_counter()
            boss = subprocess.Popen(
                [*BOSS, "epic", "epic", "--jobs", str(jobs), "--agent", agent],
                cwd=project.root,
                env=os.environ | {"XDG_STATE_HOME": folder, "PYTHONDONTWRITEBYTECODE": ""},
                stdout=log,
                stderr=log,
            )
            _, boss.returncode, usage = os.wait4(boss.pid, 0)
            seconds = time.perf_counter() - started
        if boss.returncode:
            raise RuntimeError(f"The epic did not complete:\n{Path(log.name).read_text()[-3000:]}")
        with contextlib.closing(all_run_dirs(project.root)[0].journal()) as journal:
            calls = journal.under(CALLS)
    if len(calls) != CALLS_PER_STORY * len(entries):
        raise RuntimeError(f"{len(calls)} calls were made, so the ideal time would be wrong.")
    peak_mb = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    own = usage.ru_utime + usage.ru_stime - len(calls) * _agent_cpu_seconds()
    return Measured(seconds, own, max(call.prompt_bytes for call in calls), peak_mb)


def _agent_cpu_seconds(rounds: int = 10) -> float:
    """What one call of the scripted agent costs."""
    with tempfile.TemporaryDirectory() as folder:
        command = shell_agent.command(Path(folder), [{"id": "*", "answer": {}}])
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        for _ in range(rounds):
            subprocess.run(command, shell=True, input=b'{"id": "x"}', check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / rounds


if __name__ == "__main__":
    print(json.dumps({name: round(value, 2) for name, value in measure().items()}, indent=2))
