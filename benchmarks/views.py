"""Whether the report and the dashboard stay usable at 500 stories, 3,000 agent calls and 100,000 events."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx

from tests.support.dashboards import serving
from tests.support.journals import large_run
from tests.support.projects import BOSS, Project

ROUNDS = 5


def measure() -> dict[str, float]:
    """Medians. Each ratio is of the large run to one a tenth of its size, so 10 would be linear growth."""
    small, large = _timings(50), _timings(500)
    ratios = {f"{name}_ratio": round(large[name] / small[name], 2) for name in large}
    return {f"{name}_s": round(seconds, 3) for name, seconds in large.items()} | ratios


def _timings(stories: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder).resolve())
        run_dir = large_run(project.root, stories)

        def boss(*args: str) -> float:
            return _median(
                lambda: subprocess.run([*BOSS, *args], cwd=folder, check=True, capture_output=True)
            )

        timings = {"status": boss("status", run_dir.name), "report": boss("report", "--format", "html")}
        with serving(project) as address, httpx.Client(trust_env=False, timeout=60) as client:
            page = address.replace("/?", f"/feature/{run_dir.name}?")
            known = {"If-None-Match": client.get(page).headers["etag"]}
            timings["page"] = _median(lambda: client.get(page).raise_for_status())
            timings["idle_poll"] = _median(lambda: client.get(page, headers=known))
        return timings


def _median(action: Callable[[], object]) -> float:
    samples = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        action()
        samples.append(time.perf_counter() - started)
    return statistics.median(samples)


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
