"""The plugins of a project, and what they add to a run."""

import graphlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from boss.errors import SetupError
from boss.plugins import manifest
from boss.plugins.manifest import Plugin
from boss.state import execution
from boss.state.journal import Journal
from boss.system.files import read_text

BUNDLED = "bundled"
_FOLDERS = (".boss/plugins", "harness/plugins")


class PluginRole(msgspec.Struct, frozen=True):
    name: str
    prompt: str
    artifact: str


class PluginFault(msgspec.Struct, frozen=True):
    file: str
    reason: str


@dataclass(frozen=True)
class Survey:
    plugins: list[Plugin]
    """Those with a readable manifest, enabled or not, each after its dependencies."""
    faults: list[PluginFault]


def survey(policy_root: Path) -> Survey:
    """A project's plugin takes the place of a bundled one of the same name."""
    own, faults = _read_project(policy_root)
    bundled = [
        manifest.read(folder, BUNDLED) for folder in sorted(Path(__file__).with_name(BUNDLED).iterdir())
    ]
    plugins = {plugin.name: plugin for plugin in bundled} | own
    enabled = {name: plugin for name, plugin in sorted(plugins.items()) if plugin.manifest.enabled}
    for plugin in enabled.values():
        reasons = manifest.validation_errors(plugin) + [
            f"It depends on {name}, which is {'disabled' if name in plugins else 'not installed'}."
            for name in plugin.manifest.dependencies
            if name not in enabled
        ]
        faults += [PluginFault(_file(plugin.location), reason) for reason in reasons]
    graph = {name: plugin.manifest.dependencies for name, plugin in enabled.items()}
    try:
        order = [name for name in graphlib.TopologicalSorter(graph).static_order() if name in enabled]
    except graphlib.CycleError as error:
        cycle, order = error.args[1], list(enabled)
        reason = f"Its dependencies form a cycle: {' -> '.join(cycle)}."
        faults.append(PluginFault(_file(enabled[cycle[0]].location), reason))
    return Survey([plugins[name] for name in order + sorted(plugins.keys() - enabled.keys())], faults)


def _read_project(policy_root: Path) -> tuple[dict[str, Plugin], list[PluginFault]]:
    plugins: dict[str, Plugin] = {}
    faults = []
    for parent in _FOLDERS:
        faults += [
            PluginFault(
                _file(f"{parent}/{script.parent.name}"),
                "It is missing, so the gate.sh there would never run.",
            )
            for script in sorted((policy_root / parent).glob("*/gate.sh"))
            if not script.with_name(manifest.FILE_NAME).exists()
        ]
        for path in sorted((policy_root / parent).glob(f"*/{manifest.FILE_NAME}")):
            location = f"{parent}/{path.parent.name}"
            try:
                plugin = manifest.read(path.parent, location)
            except SetupError as error:
                faults.append(PluginFault(_file(location), error.message))
                continue
            if (first := plugins.setdefault(plugin.name, plugin)) is not plugin:
                faults.append(PluginFault(_file(location), f"{first.location} is also named {plugin.name}."))
    return plugins, faults


def _file(location: str) -> str:
    return f"{location}/{manifest.FILE_NAME}"


def discover(policy_root: Path) -> list[Plugin]:
    """The enabled plugins in dependency order. A broken one stops Boss, since it may be a gate."""
    found = survey(policy_root)
    if found.faults:
        raise SetupError(
            "\n".join(f"{fault.file}: {fault.reason}" for fault in found.faults),
            "Correct or remove that plugin, and check it with `boss plugin validate`.",
        )
    return [plugin for plugin in found.plugins if plugin.manifest.enabled]


def roles_for(policy_root: Path, stage: int) -> list[PluginRole]:
    return [
        PluginRole(plugin.name, read_text(plugin.folder / plugin.manifest.prompt), plugin.artifact)
        for plugin in discover(policy_root)
        if plugin.manifest.type == "agent" and plugin.manifest.prompt and stage in plugin.manifest.stages
    ]


def pack_files(policy_root: Path) -> dict[str, Path]:
    """Each pack plugin's pipeline.json or, without one, its manifest, whose `config` is then the pack."""
    return {
        plugin.name: plugin.folder
        / ("pipeline.json" if plugin.holds("pipeline.json") else manifest.FILE_NAME)
        for plugin in discover(policy_root)
        if plugin.manifest.type == "pipeline-pack"
    }


def register(journal: Journal, policy_root: Path) -> None:
    entries = [
        {"name": plugin.name, "version": plugin.manifest.version, "type": plugin.manifest.type}
        for plugin in discover(policy_root)
    ]
    with execution.editing(journal) as current:
        current.plugins = list(entries)
