"""A case: its requirement, how Boss is run on it, and the codebase that it starts from."""

import ast
from dataclasses import dataclass
from pathlib import Path

import msgspec

from boss.errors import SetupError
from boss.system.files import read_text
from evals.seed import Seed

CASES = Path(__file__).with_name("cases")
_FILES = ("case.toml", "requirement.md")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pack: str = ""
    jobs: int = 0
    """Without these two, Boss chooses."""
    config: str = ""
    """The text of the project's .boss/config.toml."""
    seed: Seed | None = None


@dataclass(frozen=True)
class Case:
    folder: Path
    settings: Settings

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def requirement(self) -> str:
        return read_text(self.folder / "requirement.md").strip()

    @property
    def acceptance(self) -> Path:
        return self.folder / "acceptance.py"

    def test_names(self) -> list[str]:
        """Read from the source, so that work which cannot even be imported has the same total."""
        functions = (n for n in ast.parse(read_text(self.acceptance)).body if isinstance(n, ast.FunctionDef))
        return [function.name for function in functions if function.name.startswith("test_")]


def names() -> list[str]:
    return sorted(path.parent.name for path in CASES.glob("*/case.toml"))


def load(name: str) -> Case:
    """A case of the suite by its name, or any other by its folder."""
    folder = CASES / name if name in names() else Path(name).resolve()
    if not all((folder / file).is_file() for file in _FILES):
        fix = f"Use {', '.join(names())}, or a folder with {', '.join(_FILES)}."
        raise SetupError(f"{name!r} is not a case.", fix)
    try:
        return Case(folder, msgspec.toml.decode(read_text(folder / "case.toml"), type=Settings))
    except msgspec.DecodeError as error:
        raise SetupError(f"Cannot read {folder / 'case.toml'}: {error}.") from error
