"""Gather the benchmarks that need no server. Exits 1 if a figure is over its limit."""

import json
import os
from concurrent.futures import ProcessPoolExecutor

import click

from benchmarks import agent_output, epic, harness, instructions, processes, release, security, views

LIMITS = {
    "epic_vs_ideal": 1.15,
    "story_cost_500_vs_50": 1.5,
    "run_git_processes": 240,
    "hook_vs_python": 4,
    "hook_100k_vs_10": 1.3,
    "status_100k_vs_10": 1.3,
    "update_100k_vs_10": 1.3,
    "instruction_bytes": 58_000,
    "peak_mb": 200,
    "flooded_mb": 200,
    "downtime_vs_allowed": 1,
}


def measure() -> dict[str, float]:
    """Three lanes at once. The schedule mostly sleeps, and the long epic takes what the others leave."""
    with ProcessPoolExecutor(3) as pool:
        lanes = [pool.submit(lane) for lane in (_growth, epic.measure_schedule, _short_ones)]
        figures = {key: value for lane in lanes for key, value in lane.result().items()}
    figures |= release.measure()  # alone, since its limit is partly in seconds
    return {key: round(value, 2) for key, value in figures.items()}


def _growth() -> dict[str, float]:
    """It counts CPU seconds, so it can give way to the lanes that go by the clock."""
    os.nice(5)
    return epic.measure_growth()


def _short_ones() -> dict[str, float]:
    modules = (instructions, harness, processes, agent_output, security, views)
    return {key: value for module in modules for key, value in module.measure().items()}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def main(as_json: bool) -> None:
    figures = measure()
    broken = {key for key, limit in LIMITS.items() if figures[key] > limit}
    if as_json:
        click.echo(json.dumps(figures, indent=2))
    else:
        for key, value in figures.items():
            limit = f"{'OVER' if key in broken else 'within'} {LIMITS[key]}" if key in LIMITS else ""
            click.echo(f"{key:<24}{value:>10}  {limit}")
    raise SystemExit(bool(broken))


if __name__ == "__main__":
    main()
