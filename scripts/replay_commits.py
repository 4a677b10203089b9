"""Replays each repository's last commits that came with tests through `boss gate --base`, unconfigured.

uv run python scripts/replay_commits.py RESULTS CLONE...

A commit that has a report in the folder RESULTS is not replayed again.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click

from boss.gates import paths


def git(folder: Path, *words: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *words], text=True, errors="replace")


def commits_with_tests(clone: Path) -> Iterator[str]:
    """Those of the main line that change source and tests, newest first. A merge counts as one change."""
    for row in git(clone, "rev-list", "--first-parent", "--min-parents=1", "HEAD").split():
        files = git(clone, "diff", "--name-only", "-z", f"{row}^", row).split("\0")
        has_tests = any(paths.is_test_file(path) and path.endswith(paths.CODE) for path in files)
        has_tests = has_tests or "#[test]" in git(clone, "diff", "-U0", f"{row}^", row, "--", "*.rs")
        if has_tests and any(map(paths.is_source, files)):
            yield row


def replay(clone: Path, commit: str) -> dict[str, object]:
    git(clone, "checkout", "-q", "--detach", commit)
    start = time.monotonic()
    command = [sys.executable, "-m", "boss", "gate", "gate0", "gate1", "--base", f"{commit}^", "--json"]
    result = subprocess.run(command, cwd=clone, capture_output=True, text=True, check=False)
    report = json.loads(result.stdout or "{}")
    checks = [check for gate in report.get("gates", []) for check in gate["checks"]]
    return {
        "exit": result.returncode,
        "seconds": round(time.monotonic() - start),
        "blocking": [
            f"{c['name']} {c['status']}" for c in checks if c["status"] in ("failed", "unavailable")
        ],
        "checks": checks,
        "stderr": result.stderr,
    }


@click.command(help=__doc__)
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
@click.argument("clones", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--last", default=5, show_default=True, help="How many commits of each repository.")
def main(results: Path, clones: tuple[Path, ...], last: int) -> None:
    results.mkdir(parents=True, exist_ok=True)
    exits = []
    for clone in clones:
        with tempfile.TemporaryDirectory(prefix="boss-replay-") as scratch:
            copy = Path(scratch, clone.resolve().name)
            git(Path(), "clone", "-q", "--shared", str(clone), str(copy))
            for commit in list(islice(commits_with_tests(copy), last)):
                name = f"{copy.name}-{commit[:7]}"
                if not (record := results / f"{name}.json").exists():
                    record.write_text(json.dumps(replay(copy, commit), indent=1))
                found = json.loads(record.read_text())
                exits.append(found["exit"])
                click.echo(f"{name}: exit {found['exit']} in {found['seconds']} s {found['blocking'] or ''}")
    click.echo(f"{exits.count(0)} of {len(exits)} passed.")


if __name__ == "__main__":
    main()
