"""Fails if the repository holds a test file from which pytest collects nothing."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def output(*command: str) -> str:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def is_test_file(path: Path) -> bool:
    if path.match("test_*.py") or path.match("*_test.py"):
        return True
    # A misnamed file is the other way for tests to go unrun.
    body = ast.parse((ROOT / path).read_bytes()).body if path.parts[0] == "tests" else []
    return any(getattr(node, "name", "").startswith(("test_", "Test")) for node in body)


def main() -> None:
    listed = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py")
    files = {name for name in listed.split("\0") if (ROOT / name).is_file() and is_test_file(Path(name))}
    # No paths are given, so that `testpaths` and `norecursedirs` apply. `-m ""` takes every suite.
    tests = output(sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", "")
    if missed := files - {line.partition("::")[0] for line in tests.splitlines()}:
        sys.exit("pytest collects no test from:\n  " + "\n  ".join(sorted(missed)))
    print(f"pytest collects all {len(files)} test files.")


if __name__ == "__main__":
    main()
