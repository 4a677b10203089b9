"""pnpm, Yarn and Bun, at the version that a project asks for."""

import os
import re
import shutil
from pathlib import Path

from boss.gates.change import read_code
from boss.gates.toolchains import cache
from boss.gates.toolchains.node_package import Package
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout

QUIET_NPM = ("--no-audit", "--no-fund", "--no-save", "--loglevel=error")
LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}


def manager_of(top: Package) -> tuple[str, str]:
    """The one whose lock file is there, and the version that `packageManager` pins for it, if any."""
    declared = re.match(r"(npm|pnpm|yarn|bun)@(\d[\w.-]*)", str(top.manifest.get("packageManager")))
    locked = [name for lock, name in {**LOCKS, "package-lock.json": "npm"}.items() if top.has_file(lock)]
    if declared and (declared[1] in locked or not locked):
        return declared[1], declared[2]
    return next(iter(locked), "npm"), ""


async def programs(checkout: TempCheckout, top: Package) -> list[Path]:
    """The folder of a package manager that Boss brought, unless the one on PATH will do."""
    name, version = manager_of(top)
    if name == "npm" or (shutil.which(name) and not version):
        return []
    if shutil.which(name):  # it may switch versions by itself
        found = await checkout.run([name, "--version"], os.path.relpath(top.folder, checkout.root))
        if found.ok and found.text.strip().partition(".")[0] == version.partition(".")[0]:
            return []
    if name == "pnpm" and not version:
        form = re.search(r"lockfileVersion: '?(\d+)", read_code(top.folder / "pnpm-lock.yaml"))
        version = _PNPM_FOR_LOCK.get(form[1] if form else "", "10")
    elif name == "yarn":
        version = version or ("4" if "__metadata:" in read_code(top.folder / "yarn.lock") else "1")
        name = name if re.match(r"1\b", version) else "@yarnpkg/cli-dist"
    return [await bring(checkout, name, version or "latest") / ".bin"]


async def bring(checkout: TempCheckout, name: str, version: str) -> Path:
    """The node_modules, outside the tree, of a package that Boss needs and the project lacks."""

    async def make(prefix: Path) -> None:
        scripts = f"--ignore-scripts={name not in LOCKS.values()}".lower()  # Bun's puts its program in place
        command = ["npm", "install", *QUIET_NPM, scripts, "--legacy-peer-deps", f"--prefix={prefix}"]
        try:
            await checkout.install([*command, f"{name}@{version}"], "")
        except NotReady as fault:
            raise NotReady(f"Boss needs {name} {version} to check this project. {fault.detail}") from fault

    return await cache.cached(checkout, "npm", [name, version], make) / "node_modules"
