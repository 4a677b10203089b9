"""Test runs that have passed, so that the same code is not tested again when it is merged or goes to QA."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from boss.gates.toolchains.base import Results
from boss.system import snapshots
from boss.system.git import Git


@dataclass(frozen=True)
class PassedTestRun:
    results: Results
    commands: set[str] = field(default_factory=set)
    """Those of specs that then exited 0."""


PassedTestRuns = dict[tuple[str, bool], PassedTestRun]
"""By `code_digest`, and by whether the code was built first. They are kept only in memory: whoever resumes a
run may have changed the machine, and a cluster worker's word for its own checks is not taken."""


async def code_digest(git: Git, revision: str, spec_file: str, withheld: Iterable[Path]) -> str:
    """Of the whole repository, apart from the records that Boss itself writes between two checks.

    `withheld` are the person's ignored files that its checkout goes without.
    """
    prefix, digest = git.layout.prefix, hashlib.sha256(ascii(sorted(withheld)).encode())
    repository = Git(git.layout.top) if prefix else git
    for path, blob in (await snapshots.entries(repository, revision)).items():
        if path != prefix + spec_file and not path.startswith(f"{prefix}.boss/"):
            digest.update(ascii((path, blob)).encode())
    return digest.hexdigest()
