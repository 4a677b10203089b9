"""TypeScript that the project compiles with tsc before node:test or a browser runs it."""

import base64
import contextlib
import json
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from boss.gates import paths
from boss.gates.change import read_code
from boss.gates.toolchains.node_modules import link_packages
from boss.gates.toolchains.node_package import Package
from boss.gates.toolchains.temp_checkout import TempCheckout

_TYPESCRIPT = re.compile(r"\.[cm]?tsx?$")
_OUTPUT = re.compile(r"\.([cm]?)js(\.map)?$|\.tsbuildinfo$")
_RUNS_TYPESCRIPT = re.compile(
    r"\b(tsx|ts-node|swc-node|esbuild-register|(strip|transform)-types)\b|\.[cm]?ts\b"
)
_SCRIPT = re.compile(
    r"(?:npm|pnpm|yarn)(?: +(?:run|run-script|-s|--silent))* +([\w:.-]+)(?: +-s| +--silent)?"
)
_TSC = re.compile(r"(\w+=\S* +)*((npx|pnpm|exec|yarn) +)*(\S*/)?tsc( [^;|]*)?")
_ONLY_CHECKS = re.compile(r"lint\b|\b(prettier|biome)\b|--noEmit(?!\w| false)")
_MAP = re.compile(r"(?m)^//# sourceMappingURL=data:application/json;base64,(\S+)")
_OUT_DIR = re.compile(r'outDir"?[: ]+"?(?:\$\{configDir\}/)?([^\s"]+)')


def compile_command(package: Package, files: Sequence[str]) -> str:
    """What the scripts do before `node --test`, with source maps. Empty if the files run as they are."""
    words = package.invocation("--test")
    if not any(map(_TYPESCRIPT.search, files)) or _RUNS_TYPESCRIPT.search(" ".join(words)):
        return ""
    names = sorted((name for name in package.scripts if name.startswith(("test", "unit"))), key=len)
    ways = [
        steps[:end]
        for steps in (_steps(package, name) for name in names)
        for end, step in enumerate(steps)
        if "--test" in step.split()
    ]
    if any(not word.startswith("-") for word in words[1:]):  # it names what an earlier build has left
        ways.append(_steps(package, "build"))
    steps = next((way for way in ways if any(map(_TSC.fullmatch, way))), [])
    return " && ".join(map(_with_source_maps, steps))


def build_command(package: Package) -> str:
    """The build script's `tsc` steps, with source maps. Its other steps could delete the project's files."""
    steps = [
        step for step in _steps(package, "build") if _TSC.fullmatch(step) or re.fullmatch(r"cd \S+", step)
    ]
    return "; ".join(map(_with_source_maps, steps)) if any(map(_TSC.fullmatch, steps)) else ""


def _steps(package: Package, name: str, callers: Sequence[str] = ()) -> list[str]:
    """The commands of a script and of those that it runs, without linters, which are gate0's business."""
    steps = []
    for script in (f"pre{name}", name, f"post{name}"):
        for step in filter(None, map(str.strip, package.scripts.get(script, "").split("&&"))):
            if (called := _SCRIPT.fullmatch(step)) and called[1] in package.scripts.keys() - {*callers}:
                steps += _steps(package, called[1], [*callers, called[1]])
            elif "--test" in step.split() or not _ONLY_CHECKS.search(step):
                steps.append(step)
    return steps


def _with_source_maps(step: str) -> str:
    """Inline, since a test may list the compiled files."""
    if not _TSC.fullmatch(step):
        return step
    afresh = "--incremental --tsBuildInfoFile boss.tsbuildinfo --sourceRoot null --mapRoot null"
    is_build = {"-b", "--build"} & set(step.split())
    return f"{step} --inlineSourceMap --sourceMap false {'--force' if is_build else afresh}"


@contextlib.contextmanager
def without_output(checkout: TempCheckout, folder: str) -> Iterator[TempCheckout]:
    """A throwaway copy with nothing that tsc wrote earlier, whether git ignores that or not."""
    outputs = {
        posixpath.normpath(paths.join(paths.parent(path), name))
        for path in checkout.files
        if paths.is_under(path, folder) and re.search(r"(^|/)(tsconfig[^/]*|package)\.json$", path)
        for name in _OUT_DIR.findall(read_code(checkout.root / path))
    }
    known = set(checkout.files)
    outputs -= {str(up) for p in known if re.search(r"(?<!\.d)\.ts$", p) for up in Path(p).parents}
    files = {
        path
        for path in known
        if not any(paths.is_under(path, output) for output in outputs)
        and not (_OUTPUT.search(path) and _OUTPUT.sub(r".\1ts", path) in known)
    }
    folders = {up for path in [*files, *outputs] for up in Path(path).parents if ".." not in up.parts}
    with tempfile.TemporaryDirectory(prefix="boss-copy-", ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        for inner in sorted(f for f in folders if not f.is_absolute() and (checkout.root / f).is_dir()):
            (root / inner).mkdir(exist_ok=True)
            for entry in (checkout.root / inner).iterdir():
                path = inner / entry.name
                if entry.name == "node_modules":
                    link_packages(entry, root / path)
                elif path in folders or path.as_posix() in outputs or entry.name == ".git":
                    continue
                elif entry.is_dir():
                    (root / path).symlink_to(entry)
                elif entry.is_file() and (path.as_posix() in files or not _OUTPUT.search(entry.name)):
                    shutil.copy2(entry, root / path)
        yield replace(checkout, root=root, files=sorted(files), depth=0)


def compiled_files(checkout: TempCheckout) -> dict[str, str]:
    """For each source file, what tsc made of it."""
    found = {}
    for folder, _, names in os.walk(checkout.root):
        for path in (Path(folder, name) for name in names if name.endswith((".js", ".mjs", ".cjs"))):
            with contextlib.suppress(ValueError, LookupError, TypeError):  # not written by tsc
                [source] = json.loads(base64.b64decode(_MAP.findall(read_code(path))[-1]))["sources"]
                compiled = path.relative_to(checkout.root)
                found[os.path.relpath(path.parent / source, checkout.root)] = compiled.as_posix()
    return found
