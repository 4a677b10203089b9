"""Adding Boss to a tool's own settings, and taking it out. Text goes in and text comes out."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from boss.errors import SetupError
from boss.hosts.hooks.main import HOOKS

_HOOK_TIMEOUT_S = 10
_UNTOUCHED = "Nothing was changed. Correct the file, then run the command again."


def with_hooks(text: str, command: str, source: str) -> str:
    settings = _claude_settings(text, source)
    hooks = settings.setdefault("hooks", {})
    for event, groups in hooks.items():
        if not all(isinstance(group, dict) and isinstance(group.get("hooks"), list) for group in groups):
            raise SetupError(
                f"{source} has a {event} hook in the old flat form, so Claude Code ignores the whole file.",
                'Remove that entry, or write it as {"hooks": [{"type": "command", "command": "..."}]}.',
            )
    handler = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_S}
    for event, tools, _ in HOOKS:
        groups = hooks.setdefault(event, [])
        if not any(group.get("matcher", "") == tools and _own(group, command) for group in groups):
            groups.append(({"matcher": tools} if tools else {}) | {"hooks": [handler]})
    return _json_like(text, settings, source)


def skill_hooks(command: str) -> list[str]:
    """The same hooks, as lines of a skill's front matter."""
    handlers = [{"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_S}]
    hooks: dict[str, list[dict[str, Any]]] = {}
    for event, tools, _ in HOOKS:
        hooks.setdefault(event, []).append(({"matcher": tools} if tools else {}) | {"hooks": handlers})
    return _yaml({"hooks": hooks}).splitlines()


def without_hooks(text: str, command: str, source: str) -> str:
    if json.dumps(command) not in text:
        return text
    settings = _claude_settings(text, source)
    hooks = settings.get("hooks", {})
    for event, groups in list(hooks.items()):
        for group in [group for group in groups if _own(group, command)]:
            own = _own(group, command)
            group["hooks"] = [handler for handler in group["hooks"] if handler not in own]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del hooks[event]
    if not hooks:
        settings.pop("hooks", None)
    return _json_like(text, settings, source) if settings else ""


def _own(group: Any, command: str) -> list[Any]:
    handlers = (group.get("hooks") if isinstance(group, dict) else None) or []
    return [
        handler for handler in handlers if isinstance(handler, dict) and handler.get("command") == command
    ]


def _claude_settings(text: str, source: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{source} is not valid JSON: {error}.", _UNTOUCHED) from error
    if not isinstance(settings, dict):
        raise SetupError(f"{source} is not a JSON object.", _UNTOUCHED)
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise SetupError(f"In {source}, `hooks` does not give a list for each event.", _UNTOUCHED)
    return settings


def _json_like(text: str, settings: dict[str, Any], source: str) -> str:
    if settings == _claude_settings(text, source):
        return text
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    written = json.dumps(settings, ensure_ascii=False, indent=indent[1] if indent else 2)
    return written.encode(errors="backslashreplace").decode() + "\n"


def with_read_file(text: str, file: str, source: str) -> str:
    """Aider loads the files under `read` into every chat."""
    config, files = _aider_config(text, source)
    if file in files:
        return text
    if "read" not in config and not text.lstrip().startswith("{"):
        return f"{text.rstrip()}\n{_yaml({'read': [file]})}".lstrip("\n")
    files.append(file)
    config["read"] = files
    return _yaml(config)


def without_read_file(text: str, file: str, source: str) -> str:
    if file not in text:
        return text
    config, files = _aider_config(text, source)
    if file not in files:
        return text
    files.remove(file)
    if not files:
        del config["read"]
    return _yaml(config) if config else "".join(re.findall(r"^[ \t]*#.*\n", text, re.MULTILINE))


def _aider_config(text: str, source: str) -> tuple[dict[str, Any], list[str]]:
    try:
        config = _round_trip().load(text) or {}
    except (YAMLError, ValueError, RecursionError) as error:
        raise SetupError(f"{source} is not valid YAML: {error}", _UNTOUCHED) from error
    if not isinstance(config, dict):
        raise SetupError(f"{source} is not a list of `key: value` lines.", _UNTOUCHED)
    files = config.get("read") or []
    return config, files if isinstance(files, list) else [files]


def _yaml(config: dict[str, Any]) -> str:
    output = io.StringIO()
    _round_trip().dump(config, output)
    return output.getvalue()


def _round_trip() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1_000_000
    yaml.indent(sequence=4, offset=2)
    return yaml
