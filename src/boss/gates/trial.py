"""Running a project's tests: on its tree, on the base and on altered copies, each at most once."""

import asyncio
import contextlib
import hashlib
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import replace

import msgspec

from boss.gates import paths
from boss.gates.change import Change, Tree, checked_out, read_change
from boss.gates.results import Problem
from boss.gates.subject import Subject
from boss.gates.toolchains.base import Results, Toolchain
from boss.gates.toolchains.configured import run_configured
from boss.gates.toolchains.detect import detect
from boss.gates.toolchains.site import NotReady, Site, search_path
from boss.system import snapshots

_THIS_PROCESS = uuid.uuid4().hex


class Trial:
    """One look at a subject. Checks ask it for what they need, and share the answers."""

    def __init__(self, subject: Subject, change: Change, site: Site) -> None:
        self.subject = subject
        self.change = change
        self.site = site
        self.toolchains = detect(site, subject.config.gates)
        self.has_run = False
        self._installed: dict[int, NotReady | None] = {}
        self._installing = asyncio.Lock()
        self._results: dict[str, Results] = {}

    async def ready(self, toolchain: Toolchain) -> None:
        """Install its dependencies, once. Raises NotReady."""
        async with self._installing:
            if id(toolchain) not in self._installed:
                self.has_run = True
                self._installed[id(toolchain)] = await self._install(toolchain)
        if fault := self._installed[id(toolchain)]:
            raise fault

    async def _install(self, toolchain: Toolchain) -> NotReady | None:
        try:
            if toolchain.config.install:
                await self.site.install(toolchain.config.install, toolchain.folder)
            await toolchain.install(self.site)
        except NotReady as fault:
            return fault
        return None

    async def _ready_where_possible(self) -> None:
        for toolchain in self.toolchains:
            with contextlib.suppress(NotReady):  # reported when the toolchain is used
                await self.ready(toolchain)

    @property
    def variables(self) -> dict[str, str]:
        """Those of every toolchain that is ready, with all their programs on one PATH."""
        found = {name: value for one in reversed(self.toolchains) for name, value in one.env.items()}
        usual = search_path()
        own = [one.env["PATH"].removesuffix(usual) for one in self.toolchains if "PATH" in one.env]
        return found | {"PATH": "".join(own) + usual} if own else found

    async def app_variables(self) -> dict[str, str]:
        """Only PATH. With the others, a `uv sync` in the app's build would rewrite the tests' environment."""
        await self._ready_where_possible()
        return {name: value for name, value in self.variables.items() if name == "PATH"}

    async def results(self) -> Results:
        return await self.remembered(f"tests/{self.change.now.fingerprint}", self._test_project)

    async def base_results(self) -> Results:
        """What the base's own tests do on the base."""
        base = self.change.base
        if not base or not any(map(paths.is_test_file, base.files)):
            return Results()

        async def test_base() -> Results:
            async with self.copy(base) as site:
                return await self.test(site)

        known = self._recall(f"tests/{base.fingerprint}")
        return known or await self.remembered(f"base/{base.fingerprint}", test_base)

    async def _test_project(self) -> Results:
        before = self._code_digests()
        results = await self.test(self.site)
        reason = "This file changed while the tests ran, so they did not test what is in the tree."
        results.tampering.extend(Problem(reason, path) for path, _ in sorted(before - self._code_digests()))
        if not results.failures or results.faults:
            return results
        again = await self.test(self.site, sorted({test.file for test in results.failures}))
        mended = {test.id for test in again.tests if test.outcome == "passed"} - {
            t.id for t in again.failures
        }
        tests = [
            msgspec.structs.replace(test, outcome="passed", flaky=True)
            if test.outcome == "failed" and test.id in mended
            else test
            for test in results.tests
        ]
        return msgspec.structs.replace(results, tests=tests, tampering=results.tampering or again.tampering)

    def _code_digests(self) -> set[tuple[str, int]]:
        return {(path, hash(self.change.text(path))) for path in self.site.files if path.endswith(paths.CODE)}

    async def test(self, site: Site, only: Sequence[str] = ()) -> Results:
        """One toolchain after another, since their tests may want the same port or database."""
        results = Results()
        for toolchain in self.toolchains:
            own = [path for path in only if toolchain.owns(path)]
            if own or not only or toolchain.config.test:
                results += await self.test_with(toolchain, site, own)
        return results

    async def test_with(self, toolchain: Toolchain, site: Site, only: Sequence[str] = ()) -> Results:
        if not toolchain.config.test and not toolchain.test_files(site):
            return Results()
        try:
            await self.ready(toolchain)
            return await (
                run_configured(toolchain, site) if toolchain.config.test else toolchain.test(site, only)
            )
        except NotReady as fault:
            if fault.status == "failed":
                return Results(faults=[Problem(fault.detail)])
            return Results(unavailable=[fault.detail])

    @contextlib.asynccontextmanager
    async def copy(self, tree: Tree) -> AsyncIterator[Site]:
        await self._ready_where_possible()
        async with checked_out(self.subject.git, tree) as root:
            yield replace(self.site, root=root, files=tree.files)

    async def remembered(self, name: str, action: Callable[[], Awaitable[Results]]) -> Results:
        results = self._recall(name) or await action()
        self._results[name] = results
        if self.subject.journal and not results.unavailable and not results.unmeasured:
            # A failure may be the machine's, so a resumed run tries again.
            lasts = not (results.failures or results.faults)
            self.subject.journal.put(self._key(name), ("" if lasts else _THIS_PROCESS, results))
        return results

    def _recall(self, name: str) -> Results | None:
        if name in self._results or not self.subject.journal:
            return self._results.get(name)
        holder, results = self.subject.journal.get(self._key(name), tuple[str, Results]) or ("", None)
        return results if holder in ("", _THIS_PROCESS) else None

    def _key(self, name: str) -> str:
        gates = self.subject.config.gates
        policy = hashlib.sha256(msgspec.json.encode([gates.toolchains, gates.timeout_s])).hexdigest()[:16]
        return f"gate-results/{policy}/{name}"


async def site_of(subject: Subject, files: Sequence[str]) -> Site:
    root, gates = subject.root.resolve(), subject.config.gates
    store = await subject.git.own_folder() / "boss"
    return Site(root, root, store, files, subject.env, gates.timeout_s, gates.isolation, subject.project)


@contextlib.asynccontextmanager
async def trial_of(subject: Subject) -> AsyncIterator[Trial]:
    """Afterwards the tree is as it was."""
    change = await read_change(subject.git, subject.base)
    trial = Trial(subject, change, await site_of(subject, change.now.files))
    try:
        yield trial
    finally:
        if trial.has_run:
            await _tidy(subject, change.now.id)


async def _tidy(subject: Subject, before: str) -> None:
    after = await snapshots.take(subject.git)
    if after == before:
        return
    # Outside a run, an edit may be the user's own, made while they waited.
    changed = await snapshots.changed_paths(subject.git, before, after)
    added = set(await snapshots.changed_paths(subject.git, before, after, only="A"))
    left = [p for p in changed if subject.journal or p in added or ".egg-info/" in p]
    left = [path for path in left if not path.startswith(".boss/")]
    ref = await snapshots.revert(subject.git, before, "left by checks", left)
    if ref and not all(".egg-info/" in path for path in left):
        subject.note(f"The checks left files behind ({', '.join(left[:5])}). They were moved to {ref}.")
