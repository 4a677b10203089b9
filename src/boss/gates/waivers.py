"""`[gates.waive]`: which names it may have, and which checks they waive."""

import difflib
from pathlib import Path

from boss.config.load import CONFIG_FILE, Config
from boss.errors import SetupError
from boss.gates import table
from boss.plugins import registry

CHECKS = [row.name for row in table.CHECKS if row.can_waive]
"""Boss's own. A gate plugin names its checks only when it runs, so those are waived as `PLUGIN/CHECK`."""


def check_names(config: Config, policy_root: Path) -> None:
    others = [name for name in config.gates.waive if name not in CHECKS]
    if not others:
        return
    gates = [plugin for plugin in registry.discover(policy_root) if plugin.manifest.type == "gate"]
    plugins = [plugin.name for plugin in gates if plugin.script("gate")]
    for name in others:
        if name.partition("/")[0] not in plugins:
            known = [*CHECKS, *plugins]
            close = difflib.get_close_matches(name, known, n=1)
            raise SetupError(
                f"{CONFIG_FILE}: [gates.waive] has `{name}`, and no such check can be waived.",
                f"Did you mean `{close[0]}`?"
                if close
                else f'Name one of {", ".join(known)}, or a gate plugin\'s check as "PLUGIN/CHECK".',
            )


def reason(waivers: dict[str, str], gate: str, check: str) -> str | None:
    """Why this check is waived, if it is."""
    own = waivers.get(check) if check in CHECKS else None
    return waivers.get(f"{gate}/{check}") or waivers.get(gate) or own


def unmatched(waivers: dict[str, str], gate: str, checks: list[str]) -> list[str]:
    """The waivers for checks of this gate plugin that it did not report."""
    reported = {f"{gate}/{check}" for check in checks}
    return [name for name in waivers if name.startswith(f"{gate}/") and name not in reported]
