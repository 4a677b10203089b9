"""A checkout's own virtual environment, made in milliseconds as a layer over shared ones.

What is installed into the layer stays there, and editable installs lead to the checkout's own code.
"""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from boss.system.files import ensure_ignored_folder
from boss.system.names import digest

_LONGEST_SHEBANG = 127


@dataclass(frozen=True)
class Base:
    venv: Path
    top: Path
    """The top of the checkout that its editable installs lead to."""
    is_throwaway: bool = False
    """The links to that checkout's neighbours go with it."""


def is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") and os.path.isfile(folder / "bin" / "python")  # noqa: PTH113 (may be unreadable)


def packages_of(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"), venv / "lib" / "site-packages")


def layer(target: Path, bases: Sequence[Base], top: Path) -> None:
    """A new environment for the checkout at `top`. A package of an earlier base hides that of a later one."""
    first = bases[0].venv
    packages = target / packages_of(first).relative_to(first)
    packages.mkdir(parents=True)
    (target / "bin").mkdir()
    (target / "lib64").symlink_to("lib")
    ensure_ignored_folder(target)
    shutil.copyfile(first / "pyvenv.cfg", target / "pyvenv.cfg")
    # Python reads these files by name, and those copied below may import from a base.
    listing = b"".join(os.fsencode(packages_of(base.venv)) + b"\n" for base in bases)
    (packages / f"00-boss-{digest(str(target))}.pth").write_bytes(listing)
    for base in bases:
        moves = {base.top: top, base.venv: base.venv}
        moves |= {base.top.parent: top.parent} if base.is_throwaway else {}
        for file in packages_of(base.venv).iterdir():
            names_a_place = file.suffix == ".pth" or re.fullmatch(r"_+editable\w+\.py", file.name)
            # An old-style namespace package's hook looks for the package beside itself.
            if names_a_place and not file.name.endswith("-nspkg.pth") and not (packages / file.name).exists():
                (packages / file.name).write_bytes(_moved(file.read_bytes(), moves))
        for program in (base.venv / "bin").iterdir():
            if program.is_file() and not os.path.lexists(target / "bin" / program.name):
                _add_program(program, base.venv, target)
        for name in ("share", "etc"):
            if (base.venv / name).is_dir() and not (target / name).exists():
                (target / name).symlink_to(base.venv / name)


def _moved(content: bytes, moves: Mapping[Path, Path]) -> bytes:
    pairs = {os.fsencode(old): os.fsencode(new) for old, new in moves.items()}
    pattern = b"|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    return re.sub(rb"(?m)(?:%b)(?=[/'\"]|$)" % pattern, lambda found: pairs[found[0]], content)


def _add_program(program: Path, base: Path, target: Path) -> None:
    own = target / "bin" / program.name
    with program.open("rb") as file:
        is_script = file.read(2) == b"#!" or program.name.startswith("activate")
    if program.name.startswith("python") or not is_script:
        own.symlink_to(program.resolve())
        return
    first, _, rest = program.read_bytes().partition(b"\n")
    if re.fullmatch(rb"#!.*/bin/python[\d.]*", first):
        first = b"#!" + os.fsencode(target / "bin" / "python")
        if b" " in first or len(first) > _LONGEST_SHEBANG:
            python = os.fsencode(shlex.quote(str(target / "bin" / "python")))
            first = b"#!/bin/sh\n'''exec' %b \"$0\" \"$@\"\n' '''" % python
    own.write_bytes(first + b"\n" + rest.replace(os.fsencode(base), os.fsencode(target)))
    own.chmod(program.stat().st_mode | 0o200)
