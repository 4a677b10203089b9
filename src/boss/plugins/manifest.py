"""`plugin.json`: its shape, and what a plugin's folder must hold to match it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from boss.documents import jsontext
from boss.system.files import read_text

FILE_NAME = "plugin.json"
SECURITY_AUDIT = "security-audit"

PluginType = Literal["gate", "agent", "pipeline-pack", "reporter"]
Hook = Literal["pre-stage", "post-stage", "pre-gate", "gate", "post-gate", "report"]
Name = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9-]*$", max_length=64)]
_VERSION = r"^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$"

_KEYS_WITH_EFFECT = ("enabled", "stages", "dependencies", "hooks", "config", "timeoutSeconds")
_BUILT_IN_GATES = ("gate0", "gate1", "gate2")
_BUILT_IN_ARTIFACTS = (
    *("prd.md", "architecture.md", "ui-spec.md", "tech-review.md", "tasks.md", "qa-report.md"),
    *("deploy-report.md", "summary-report.md", "spec.md"),
)


class Manifest(msgspec.Struct, frozen=True, rename="camel"):
    """The manifest of a Boss plugin."""

    name: Name
    version: Annotated[str, Meta(pattern=_VERSION, description="A semantic version, such as 1.0.0.")]
    type: PluginType
    description: str = ""
    author: Any = ""
    license: str = ""
    enabled: bool = True
    stages: Annotated[
        list[Literal[1, 2, 3, 4]], Meta(description="The stages that its hooks, gate or role belong to.")
    ] = []
    dependencies: Annotated[list[Name], Meta(description="Plugins that must be enabled, and run first.")] = []
    hooks: Annotated[dict[Hook, str], Meta(description="Bash scripts, relative to the plugin's folder.")] = {}
    config: Annotated[dict[str, Any], Meta(description="Given to scripts in $BOSS_PLUGIN_CONFIG.")] = {}
    timeout_seconds: Annotated[float, Meta(gt=0, le=86400, description="The deadline of each script.")] = 300
    prompt: Annotated[str, Meta(description="agent: the file that holds the role's instructions.")] = ""
    artifact: Annotated[
        str,
        Meta(pattern=r"^([A-Za-z0-9][\w.-]*\.md)?$", description="agent: its document. Default: NAME.md."),
    ] = ""


@dataclass(frozen=True)
class Plugin:
    manifest: Manifest
    folder: Path
    location: str
    """The folder relative to the project root, or `bundled`."""

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def artifact(self) -> str:
        return self.manifest.artifact or f"{self.name}.md"

    def script(self, hook: str) -> str | None:
        """A gate plugin's gate.sh counts without being named, as in boss-skill."""
        named = next((script for key, script in self.manifest.hooks.items() if key == hook and script), None)
        if not named and hook == self.manifest.type == "gate" and (self.folder / "gate.sh").is_file():
            return "gate.sh"
        return named

    def holds(self, name: str) -> bool:
        return (
            not Path(name).is_absolute() and ".." not in Path(name).parts and (self.folder / name).is_file()
        )


def read(folder: Path, location: str) -> Plugin:
    text = read_text(folder / FILE_NAME)
    jsontext.refuse_misspelt(jsontext.decode(text, dict[str, Any]), _KEYS_WITH_EFFECT)
    return Plugin(jsontext.decode(text, Manifest), folder, location)


def validation_errors(plugin: Plugin) -> list[str]:
    """What keeps a well-formed manifest from working."""
    manifest = plugin.manifest
    files = {f"hooks.{hook}": name for hook, name in manifest.hooks.items()} | {"prompt": manifest.prompt}
    found = [
        f"`{key}` names {name}, which is not a file inside the plugin's folder."
        for key, name in files.items()
        if name and not plugin.holds(name)
    ]
    found += [
        f"{name} has Windows line ends, which bash misreads. Save it with LF."
        for name in sorted({plugin.script(hook) or "" for hook in get_args(Hook)})
        if plugin.holds(name) and _has_windows_line_ends(plugin.folder / name)
    ]
    needed = {"gate": "gate", "reporter": "report"}.get(manifest.type)
    if needed and not plugin.script(needed) and (plugin.name, needed) != (SECURITY_AUDIT, "gate"):
        found.append(f"A {manifest.type} plugin needs `hooks.{needed}`.")
    if plugin.name in _BUILT_IN_GATES:
        found.append(f"{plugin.name} is the name of one of Boss's own gates.")
    if manifest.type == "agent":
        found += _role_faults(plugin)
    return found


def _has_windows_line_ends(script: Path) -> bool:
    with script.open("rb") as file:
        return file.readline().endswith(b"\r\n")


def _role_faults(plugin: Plugin) -> list[str]:
    manifest = plugin.manifest
    if not manifest.prompt:
        return [] if manifest.hooks else ["An agent plugin needs `prompt`, the file with its instructions."]
    found = [] if manifest.stages else ["An agent plugin needs `stages`, to say when its role works."]
    if plugin.artifact.lower() in _BUILT_IN_ARTIFACTS:
        found.append(f"`artifact` cannot be {plugin.artifact}, which Boss writes itself.")
    return found


def json_schema() -> dict[str, Any]:
    """What docs/plugin-schema.json holds."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Manifest)}
