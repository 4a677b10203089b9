"""Letting agent-written code log in to the user's private package indexes, and to nothing else."""

import contextlib
import netrc
import os
import re
from pathlib import Path

from boss.system import scratch_home
from boss.system.files import write_atomic
from boss.system.secrets import is_provider_key

_SETTING = re.compile(
    r"(?i)(?!UV_PUBLISH|POETRY_PYPI_TOKEN)(PIP|UV|POETRY|PDM|PIPENV|npm_config|pnpm_config|YARN|COREPACK"
    r"|BUN_CONFIG|CARGO_REGISTRIES|BUNDLE)_.+|GO(PROXY|PRIVATE|AUTH)|COMPOSER_AUTH|(HTTPS?|ALL)_PROXY"
)
_IN_HOME = (".npmrc", ".yarnrc.yml", ".pip/pip.conf", ".config/pip/pip.conf", ".config/uv/uv.toml")
_IN_PROJECT = (".npmrc", ".yarnrc.yml", "uv.toml", "Pipfile", "pyproject.toml", "*requirements*.txt")
_SYSTEM = ("/etc/pip.conf", "/etc/uv/uv.toml")
_CONFIG_FILE_VARIABLES = (
    "NPM_CONFIG_USERCONFIG",
    "npm_config_userconfig",
    "PIP_CONFIG_FILE",
    "UV_CONFIG_FILE",
)
_LOGIN_LINE = re.compile(r"(?im)^.*(?:://|auth|password|token|registry).*$")


def is_setting(name: str) -> bool:
    return bool(_SETTING.fullmatch(name))


def settings(project: Path) -> str:
    """All that names an index. It is read from the user's checkout, where no agent writes."""
    paths = [*map(scratch_home.user_path, (*_IN_HOME, ".config/go/env")), *map(Path, _SYSTEM)]
    paths += [Path(os.environ[name]) for name in _CONFIG_FILE_VARIABLES if name in os.environ]
    paths += [
        path for name in _IN_PROJECT for pattern in (name, f"*/{name}") for path in project.glob(pattern)
    ]
    texts = [value for name, value in os.environ.items() if is_setting(name)]
    for path in paths:
        with contextlib.suppress(OSError):
            text = path.read_bytes().decode(errors="replace")
            if path.name == "pyproject.toml":  # it also has links to the project's pages
                text = "\n".join(re.findall(r"(?m)^\s*(?:[\w-]*index-)?url\s*=.*|git\+https.*", text))
            texts.append(text)
    return "\n".join(texts)


def variables_used(settings: str) -> list[str]:
    """Such as NPM_TOKEN in `//host/:_authToken=${NPM_TOKEN}`."""
    used = re.findall(r"\$\{?(\w+)", "\n".join(_LOGIN_LINE.findall(settings)))
    return [name for name in used if not is_provider_key(name)]


def lend_logins(home: Path, settings: str) -> None:
    """Give a scratch home the entries of ~/.netrc whose hosts the settings name."""
    target, hosts = home / ".netrc", set(re.findall(r"[\w.-]+", settings))
    if target.is_symlink():  # the config lets all of it through
        return
    try:
        logins = netrc.netrc(Path.home() / ".netrc").hosts
    except (OSError, ValueError, netrc.NetrcParseError):
        logins = {}
    entries = [
        f"machine {host} login {_token(login)} password {_token(password)}\n"
        for host, (login, _, password) in logins.items()
        if host in hosts - {"default"}
    ]
    if entries:
        write_atomic(target, "".join(entries), private=True)
    else:
        target.unlink(missing_ok=True)


def _token(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"')
    return word if re.fullmatch(r'[^\s"\\]+', word) else f'"{escaped}"'
