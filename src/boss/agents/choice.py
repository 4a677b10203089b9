"""Choosing the agent from `--agent` and the config, and creating its backend."""

import importlib.util
import re
import shlex
import shutil
from pathlib import Path

from boss.agents import providers
from boss.agents.backend import Agent, AgentSettings
from boss.agents.clis.adapter import CliAdapter
from boss.agents.clis.claude import Claude
from boss.agents.clis.codex import Codex
from boss.agents.clis.gemini import Gemini
from boss.agents.clis.opencode import OpenCode
from boss.agents.clis.runner import CliAgent
from boss.agents.command import CommandAgent
from boss.agents.host import HostAgent
from boss.agents.recording import ReplayAgent
from boss.config.agent import AgentConfig, RoleAgent
from boss.errors import SetupError

CLIS: dict[str, type[CliAdapter]] = {"claude": Claude, "codex": Codex, "opencode": OpenCode, "gemini": Gemini}
_ACCEPTED_NAMES = f"{', '.join(CLIS)}, host, acp:COMMAND, api:PROVIDER:MODEL, command:COMMAND or replay:DIR"
_SHELL_WORDS = (".", "{", "cd", "exec", "exit", "export", "for", "if", "read", "set", "trap", "while")
_EXTRAS = {"api": "pydantic_ai", "acp": "acp"}


class NoAgent(SetupError):
    """No usable agent was named or found."""


def choose(option: str | None, config: AgentConfig) -> str:
    """The agent that a run will use, once it and those of the roles and the fallback are known to be there.

    It makes no call and writes nothing.
    """
    name = option or config.name or _detect()
    kind, _, rest = name.partition(":")
    if kind == "replay" and rest:
        if not any(Path(rest).expanduser().glob("*.json")):
            raise SetupError(f"{rest} holds no recording.", "Make one with --record DIR.")
        return f"replay:{Path(rest).expanduser().resolve()}"
    require(name)
    for other in further_agents(name, config):
        if other.partition(":")[0] in ("host", "replay"):
            raise SetupError(f"{other} can only be the agent of a whole run.", "Name it with --agent.")
        require(other)
    return name


def further_agents(name: str, config: AgentConfig) -> list[str]:
    return sorted({config.fallback, *(role.name for role in config.roles.values())} - {"", name})


def require(name: str) -> None:
    """Raises SetupError unless what the agent needs is on this machine."""
    kind, _, rest = name.partition(":")
    if name in CLIS:
        if not shutil.which(name):
            raise NoAgent(f"{name} is not installed.", f"Run `{CLIS[name].install_command()}`.")
    elif kind in _EXTRAS and rest:
        if not importlib.util.find_spec(_EXTRAS[kind]):
            fix = f"Install Boss with that extra: in its folder, run `uv tool install '.[{kind}]'`."
            raise NoAgent(f"{name} needs Boss's `{kind}` extra, which is not installed.", fix)
        (providers.require if kind == "api" else _require_program)(rest)
    elif kind == "command" and rest.strip():
        _require_program(rest)
    elif name != "host":
        raise SetupError(f"{name!r} is not an agent.", f"Use {_ACCEPTED_NAMES}.")


def _require_program(command: str) -> None:
    """Only a plain command is checked, since what a shell would make of more cannot be told."""
    try:
        program = next(iter(shlex.split(command)), "")
    except ValueError as error:
        raise SetupError(f"Cannot read the command `{command}`: {error}.") from error
    if not re.search(r"[=$~(;&|]", program) and program not in _SHELL_WORDS and not shutil.which(program):
        raise NoAgent(f"The program {program!r} was not found.", "Install it, or give its full path.")


def _detect() -> str:
    if found := next((name for name in CLIS if shutil.which(name)), "") or providers.detect():
        return found
    raise NoAgent(
        "No coding agent was found.",
        f"Install one, such as with `{Claude.install_command()}` (or Codex, OpenCode, Gemini CLI), "
        f"or set {providers.KEYS}. `boss demo` needs no agent.",
    )


def settings_for(role: str, agent: str, config: AgentConfig) -> AgentSettings:
    """A model's name means nothing to another agent, so it applies only to the agent named beside it."""
    own = config.roles.get(role, RoleAgent())
    if agent.startswith("replay:"):
        return AgentSettings(agent)
    if config.name not in ("", agent):
        config = AgentConfig()
        own = own if own.name else RoleAgent()
    if own.name not in ("", agent):
        return AgentSettings(own.name, own.model, own.effort)
    return AgentSettings(agent, own.model or config.model, own.effort or config.effort)


def create(name: str) -> Agent:
    """The backend for a name that `choose` has passed. The extras are imported only when used."""
    kind, _, rest = name.partition(":")
    match kind:
        case "host":
            return HostAgent()
        case "command":
            return CommandAgent(rest)
        case "replay":
            return ReplayAgent(Path(rest))
    require(name)
    if kind == "api":
        from boss.agents.builtin.agent import BuiltInAgent

        return BuiltInAgent(rest)
    if kind == "acp":
        from boss.agents.acp_agent import AcpAgent

        return AcpAgent(rest)
    return CliAgent(name, CLIS[name])


def how_to_log_in(name: str) -> str:
    kind, _, rest = name.partition(":")
    if kind == "api":
        return providers.how_to_log_in(rest)
    return CLIS[name].log_in if name in CLIS else "Log in with that agent's own command"
