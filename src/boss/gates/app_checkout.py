"""Where the app is built and started: in a fresh checkout for a trial, and in the person's for good."""

import contextlib
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from boss.deploy.launch import Launch
from boss.gates.change import read_trees
from boss.gates.checkout import Checkouts, site_of
from boss.gates.subject import Subject
from boss.gates.toolchains.detect import detect
from boss.gates.toolchains.site import NotReady, Site, search_path


@dataclass(frozen=True)
class AppCheckout:
    site: Site
    variables: dict[str, str]
    left_behind: list[str] = field(default_factory=list)
    """After the block: the files that it changed or made, and that git does not ignore."""


@contextlib.asynccontextmanager
async def app_checkout(subject: Subject, launch: Launch) -> AsyncIterator[AppCheckout]:
    """For a trial start, set up as the person's checkout will be for the delivery."""
    async with _fresh(subject) as (checkouts, site):
        variables = {}
        if launch.target != "package":  # which must work without the source
            variables = await _install(subject, site, site.root, site.top.parent / ".app")
        app = AppCheckout(site, variables)
        before = await checkouts.changed(site)
        yield app
        app.left_behind.extend(sorted(p for p in await checkouts.changed(site) - before if not _is_boss(p)))


async def app_variables(subject: Subject, launch: Launch) -> dict[str, str]:
    """What the delivered app is built and started with. Its environment is new, and no check uses it."""
    if launch.target != "local":
        return {}
    async with _fresh(subject) as (_, site):
        return await _install(subject, site, site.origin, site.store / "apps" / uuid.uuid4().hex[:12])


@contextlib.asynccontextmanager
async def _fresh(subject: Subject) -> AsyncIterator[tuple[Checkouts, Site]]:
    now, _ = await read_trees(subject.git, None)
    checkouts = Checkouts(subject, await site_of(subject, now.files))
    async with checkouts.fresh(now) as site:
        yield checkouts, site


async def _install(subject: Subject, site: Site, root: Path, home: Path) -> dict[str, str]:
    """Only PATH. With the tests' other variables, a `uv run` in the app's commands would install nothing."""
    folders: list[Path] = []
    for toolchain in detect(site, subject.config.gates):
        with contextlib.suppress(NotReady):  # the app may not need it, and says so if it does
            if toolchain.config.install:
                await replace(site, root=root).install(toolchain.config.install, toolchain.folder)
            folders += await toolchain.install_for_app(site, root, home)
    return {"PATH": search_path(*folders)} if folders else {}


def _is_boss(path: str) -> bool:
    return path.startswith(".boss/")
