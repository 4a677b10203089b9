"""The tools that a project needs before it can be judged."""

from collections.abc import Sequence

from boss.gates import paths, table
from boss.gates.checkout import site_of
from boss.gates.performance import gate as performance
from boss.gates.results import Check
from boss.gates.subject import Subject
from boss.gates.toolchains.detect import detect
from boss.gates.toolchains.site import Site


async def missing_tools(names: Sequence[str], subject: Subject, *, has_pages: bool = False) -> list[Check]:
    """The checks that are sure to be `unavailable`, found without running anything."""
    root, gates = subject.root, subject.config.gates
    if await subject.git.is_repository():
        site = await site_of(subject, paths.own_files(await subject.git.files()))
    else:  # a new project, where only the config names toolchains
        site = Site(root, root, root / ".git" / "boss", [], subject.env, gates.timeout_s)
    found = [check for one in detect(site, gates) for check in (*one.missing_programs(), *one.missing(site))]
    checks = [check for check in found if any(check.name in table.names_of(gate) for gate in names)]
    checks += performance.missing(subject) if has_pages and "gate2" in names else []
    return [check for check in checks if check.name not in gates.waive]
