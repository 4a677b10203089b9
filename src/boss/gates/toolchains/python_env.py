"""Choosing, and if need be making, the environment in which a Python project is tested or started."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

from boss.config.gates import ToolchainConfig
from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.toolchains import cache, venvs
from boss.gates.toolchains.python_manifests import Manifests
from boss.gates.toolchains.temp_checkout import NotReady, TempCheckout
from boss.system.names import digest

NO_UV = "uv is not installed, and Boss needs it to install Python packages. See https://docs.astral.sh/uv/."
_HAS = "import importlib.util as u; print(*(m for m in ('pytest', 'coverage') if u.find_spec(m)))"
_VENVS = (".venv", "venv", "env")
_DECIDES_INSTALL = re.compile(
    r"(^|/)(pyproject\.toml|uv\.toml|(uv|poetry|pdm)\.lock|setup\.(py|cfg)|\.python-version"
    r"|[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+)$"
)
_STAND_IN = "boss-stand-in"


def ready_made(manifests: Manifests, home: Path) -> list[Path]:
    """Interpreters that may already have what the project needs. A lock file is always installed as it is."""
    if (manifests.folder / "uv.lock").is_file():
        return []
    found = [home / name / "bin" / "python" for name in _VENVS]
    needs_nothing = not manifests.is_package and manifests.names <= {"pytest", "pytest-cov", "coverage"}
    if needs_nothing and (pytest := shutil.which("pytest")):
        found.append(Path(pytest).with_name("python3"))
    return [python for python in found if python.is_file()]


async def for_checks(
    checkout: TempCheckout, folder: str, config: ToolchainConfig
) -> tuple[Path, Path | None]:
    """An interpreter that has pytest, and the folder in which it finds coverage if it has none of its own."""
    if found := await _as_it_is(checkout, folder, config):
        python, has_coverage = found
        return python, None if has_coverage else await bring(checkout, folder, python, ["coverage"])
    # Where commands such as `.venv/bin/pytest` look for it.
    theirs = _persons_venv(checkout, folder)
    target = checkout.root / folder / (theirs.name if theirs else ".venv")
    bases = await _bases(checkout, folder)
    cache.remove(target)
    venvs.layer(target, bases, checkout.top)
    await _install_local_packages(checkout, folder, bases[0], target)
    return target / "bin" / "python", None


async def for_app(checkout: TempCheckout, folder: str, config: ToolchainConfig, home: Path) -> Path:
    """The interpreter of the app itself, made in `home`."""
    if found := await _as_it_is(checkout, folder, config):
        return found[0]
    bases, target = await _bases(checkout, folder), home / f"python-{digest(folder)}"
    cache.keep(bases[0].venv.parent, target)
    venvs.layer(target, bases, checkout.top)
    await _install_local_packages(checkout, folder, bases[0], target)
    return target / "bin" / "python"


async def _as_it_is(checkout: TempCheckout, folder: str, config: ToolchainConfig) -> tuple[Path, bool] | None:
    """An interpreter that Boss installs no dependency for, and whether it has coverage."""
    home = checkout.root / folder
    if config.python:
        named = Path(config.python)
        on_path = shutil.which(named) if len(named.parts) == 1 else None
        outside = named.parts[0] == ".."  # and so not in the checkout
        candidates = [Path(on_path or (checkout.origin / folder if outside else home) / named)]
    else:
        candidates = ready_made(Manifests(checkout.root / folder), home)
        if shutil.which("uv") and not config.install and _persons_venv(checkout, folder):
            return None
    for python in candidates:
        modules = (
            await checkout.run([str(python), "-c", _HAS], folder, {"PYTHONSAFEPATH": "1"})
        ).text.split()
        if "pytest" in modules:
            return python, "coverage" in modules
    if config.python:
        raise NotReady(
            f"{config.python}, which .boss/config.toml names, has no pytest. Install pytest there."
        )
    return None


def _persons_venv(checkout: TempCheckout, folder: str) -> Path | None:
    return next(filter(venvs.is_venv, (checkout.origin / folder / name for name in _VENVS)), None)


async def bring(
    checkout: TempCheckout, folder: str, python: Path, requirements: list[str], *options: str
) -> Path:
    """A folder for PYTHONPATH, with packages that Boss needs and the project's environment lacks."""

    async def make(target: Path) -> None:
        (target / "wanted.txt").write_text("\n".join(requirements))
        where = ("--python", str(python), "--target", str(target), "-r", str(target / "wanted.txt"))
        await checkout.install([_uv(), "pip", "install", "-q", *where, *options], folder)

    return await cache.cached(checkout, "pip", [python.resolve(), requirements], make)


async def _bases(checkout: TempCheckout, folder: str) -> list[venvs.Base]:
    """A cached install of the manifests. Over the person's environment, it holds only what that lacks."""
    manifests = Manifests(checkout.root / folder)
    theirs = None if (manifests.folder / "uv.lock").is_file() else _persons_venv(checkout, folder)
    installed = sorted(venvs.packages_of(theirs).glob("*.dist-info")) if theirs else []
    texts = {
        path: read_code(checkout.root / path) for path in checkout.files if _DECIDES_INSTALL.search(path)
    }
    # An editable install may list the project's top packages, and fails if it cannot tell which to take.
    tops = rf"{re.escape(folder)}/?(src/)?\w+/__init__\.py"
    packages = [path for path in checkout.files if manifests.is_package and re.fullmatch(tops, path)]

    async def make(home: Path) -> None:
        await _make(checkout, folder, home / "venv", theirs, installed)
        (home / "made-in").write_text(json.dumps(str(checkout.top)))

    inputs = [
        paths.join(str(checkout.root.relative_to(checkout.top)), folder),
        texts,
        packages,
        theirs,
        installed,
    ]
    home = await cache.cached(checkout, "python", inputs, make)
    if not venvs.is_venv(home / "venv"):  # its interpreter has been removed
        cache.remove(home)
        home = await cache.cached(checkout, "python", inputs, make)
    own = venvs.Base(home / "venv", Path(json.loads((home / "made-in").read_text())), is_throwaway=True)
    return [own, venvs.Base(theirs, checkout.origin_top)] if theirs else [own]


async def _make(
    checkout: TempCheckout, folder: str, venv: Path, theirs: Path | None, installed: list[Path]
) -> None:
    manifests = Manifests(checkout.root / folder)
    uv, env = _uv(), {"UV_PROJECT_ENVIRONMENT": str(venv), "VIRTUAL_ENV": str(venv)}
    groups = [f"--group={name}" for name in manifests.groups]
    extras = [f"--extra={name}" for name in manifests.extras]
    wanted = []
    if (manifests.folder / "uv.lock").is_file():
        await checkout.install(
            [uv, "sync", "-q", "--frozen", "--all-packages", *groups, *extras], folder, env
        )
    else:
        like_theirs = ["--python", str((theirs / "bin" / "python").resolve())] if theirs else []
        if theirs and re.search(r"(?i)site-packages *= *true", read_code(theirs / "pyvenv.cfg")):
            like_theirs.append("--system-site-packages")
        await checkout.install([uv, "venv", "-q", *like_theirs, str(venv)], folder, env)
        wanted = [*groups, *(f"--requirement={name}" for name in manifests.requirement_files)]
        wanted += manifests.unlisted
        if manifests.is_package:
            wanted += ["--editable", f".[{','.join(manifests.extras)}]" if extras else "."]
        elif manifests.table("project") and not manifests.table("tool", "poetry"):
            wanted += ["--requirement=pyproject.toml", *extras]
        else:  # uv would ask Poetry to build it, which it refuses outside package mode
            wanted += manifests.listed
        if manifests.locked:
            (venv.parent / "locked.txt").write_text("\n".join(manifests.locked))
            wanted += ["--constraint", str(venv.parent / "locked.txt")]
    for record in installed:
        _stand_in(record, venvs.packages_of(venv))
    await checkout.install(
        [uv, "pip", "install", "-q", "--compile-bytecode", *wanted, "pytest", "coverage"], folder, env
    )
    for marker in list(venvs.packages_of(venv).glob(f"*.dist-info/{_STAND_IN}")):
        shutil.rmtree(marker.parent)
    if not theirs:  # this Python comes first on the PATH of commands that may call `python -m pip`
        await checkout.install([uv, "pip", "install", "-q", "pip"], folder, env)


def _stand_in(record: Path, packages: Path) -> None:
    """Make uv take one of the person's packages for installed, with no files that it could remove."""
    copy = packages / record.name
    copy.mkdir()
    for name in ("METADATA", "WHEEL", "direct_url.json"):
        if (record / name).is_file():
            shutil.copyfile(record / name, copy / name)
    (copy / _STAND_IN).touch()
    (copy / "RECORD").write_text(
        "".join(f"{copy.name}/{file.name},,\n" for file in copy.iterdir()) + f"{copy.name}/RECORD,,\n"
    )


async def _install_local_packages(checkout: TempCheckout, folder: str, base: venvs.Base, venv: Path) -> None:
    """The cache has those that come from the project's own files as another checkout built them."""
    wanted = []
    for record in venvs.packages_of(base.venv).glob("*.dist-info/direct_url.json"):
        origin = json.loads(record.read_text())
        built_from = Path(unquote(urlparse(origin["url"]).path))
        if not origin["url"].startswith("file:") or not built_from.is_relative_to(base.top.parent):
            continue
        old, new = (
            (base.top, checkout.top)
            if built_from.is_relative_to(base.top)
            else (base.top.parent, checkout.top.parent)
        )
        source, is_editable = new / built_from.relative_to(old), origin.get("dir_info", {}).get("editable")
        if is_editable and Manifests(source).builds_nothing:
            continue
        if base.top != checkout.top:
            wanted += ["--editable", str(source)] if is_editable else [str(source)]
    if wanted:
        await checkout.install(
            [_uv(), "pip", "install", "-q", "--no-deps", "--python", str(venv), *wanted], folder
        )


def _uv() -> str:
    if uv := shutil.which("uv"):
        return uv
    raise NotReady(NO_UV)
