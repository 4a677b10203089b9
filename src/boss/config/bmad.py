"""A project's `_bmad` config: its files, each laid over the one before by BMAD's rules."""

import tomllib
from pathlib import Path
from typing import Any

from boss.documents import yamltext
from boss.errors import SetupError
from boss.system.files import read_text

Table = dict[str, Any]
SKILL_NAMES = ("bmad-build-auto", "bmad-dev-auto")  # the second is what earlier releases called it
OLDER_CONFIG = "_bmad/bmm/config.yaml"
_CENTRAL = ("config.toml", "config.user.toml", "custom/config.toml", "custom/config.user.toml")


def merge(base: Any, over: Any) -> Any:
    """Tables merge. Arrays of keyed tables replace by key, other arrays add up, and the rest is replaced."""
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: merge(base.get(key), value) for key, value in over.items()}
    if not (isinstance(base, list) and isinstance(over, list)):
        return over
    items = base + over
    for key in ("code", "id"):
        if all(isinstance(item, dict) and key in item for item in items):
            if not all(isinstance(item[key], str) and item[key] for item in items):
                raise ValueError(f"each `{key}` must be text that is not empty")
            return list({item[key]: item for item in items}.values())
    return items


def layered(root: Path, names: tuple[str, ...], table: Table) -> Table:
    for name in names:
        if (path := root / "_bmad" / name).is_file():
            try:
                table = merge(table, tomllib.loads(read_text(path)))
            except ValueError as error:
                raise SetupError(f"_bmad/{name}: {error}.", "Correct that file.") from error
    return table


def installed_customization(root: Path) -> Path | None:
    """The `customize.toml` of the skill as a tool such as Claude Code has it installed."""
    found = (path for name in SKILL_NAMES for path in sorted(root.glob(f".*/skills/{name}/customize.toml")))
    return next(found, None)


def setting(root: Path, key: str) -> str:
    """From the TOML files, or else from the YAML file that earlier releases wrote. Empty if it is not set."""
    if (value := _leaf(layered(root, _CENTRAL, {}), key)) or not (root / OLDER_CONFIG).is_file():
        return value
    older = yamltext.load_as_written(read_text(root / OLDER_CONFIG), OLDER_CONFIG)
    return str(older.get(key) or "") if isinstance(older, dict) else ""


def _leaf(config: Table, key: str) -> str:
    """A key from its usual table, or else from wherever it is."""
    found = _leaves(config, key, "")
    for usual in ("modules.bmm.", "core."):
        found = {usual: found[usual]} if usual in found else found
    if len(set(map(str, found.values()))) > 1 or not all(isinstance(value, str) for value in found.values()):
        run_dirs = ", ".join(table + key for table in found)
        raise SetupError(f"The _bmad config does not give one value for {key} ({run_dirs}).", "Keep one.")
    return str(next(iter(found.values()), ""))


def _leaves(table: Table, key: str, prefix: str) -> Table:
    found = {prefix: table[key]} if key in table else {}
    for name, value in table.items():
        if isinstance(value, dict):
            found |= _leaves(value, key, f"{prefix}{name}.")
    return found
