"""Which account each CLI would bill, found without calling a model."""

import contextlib
import json
import os
import re
import tomllib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from boss.system.files import plain_text
from boss.system.process import Completed


class Probe(Protocol):
    async def __call__(self, *arguments: str, without: str = "") -> Completed:
        """Run the CLI, with the variable named by `without` unset."""


@dataclass(frozen=True)
class Billing:
    payer: str
    """Empty if there is no login."""
    caution: str = ""

    def statement(self, agent: str) -> str:
        return f"{agent} is paid for by {self.payer}. {self.caution}".strip()


NO_LOGIN = Billing("")
UNKNOWN = Billing("an account that it does not name")


async def claude(probe: Probe) -> Billing:
    status = _json_object((await probe("auth", "status")).text)
    if not status.get("loggedIn"):
        return NO_LOGIN if "loggedIn" in status else UNKNOWN
    if (provider := status.get("apiProvider", "firstParty")) != "firstParty":
        return Billing(f"your {provider} account")
    if os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        return Billing("the token in ANTHROPIC_AUTH_TOKEN")
    if not (source := status.get("apiKeySource")):
        details = ", ".join(filter(None, map(status.get, ("subscriptionType", "email"))))
        return Billing("your Claude subscription" + (f" ({details})" if details else ""))
    # Headless, Claude Code takes a key before a subscription, and does not ask.
    other = _json_object((await probe("auth", "status", without=source)).text)
    hides_subscription = other.get("loggedIn") and not other.get("apiKeySource")
    caution = f"To use your subscription instead, run `unset {source}`." if hides_subscription else ""
    return Billing(f"the API key from {source}, by the token", caution)


def _json_object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}


async def codex(probe: Probe) -> Billing:
    """`codex login status` knows neither of a key in the environment nor of another provider."""
    settings = _codex_settings()
    name = settings.get("model_provider", "openai")
    provider = settings.get("model_providers", {}).get(name, {})
    if name != "openai" and not provider.get("requires_openai_auth"):
        key = provider.get("env_key")
        if key and not os.environ.get(key):
            return NO_LOGIN
        return Billing(f"the provider {name} in its config.toml" + (f", with {key}" if key else ""))
    status = await probe("login", "status")
    subscribed = status.ok and "ChatGPT" in status.tail()
    if os.environ.get("CODEX_API_KEY"):
        caution = "To use your ChatGPT plan instead, run `unset CODEX_API_KEY`." if subscribed else ""
        return Billing("the API key in CODEX_API_KEY, by the token", caution)
    if not status.ok:
        return NO_LOGIN if "Not logged in" in status.tail() else UNKNOWN
    if subscribed:
        return Billing("your ChatGPT plan")
    return Billing("its stored API key, by the token") if "API key" in status.tail() else UNKNOWN


def _codex_settings() -> dict[str, Any]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    settings: dict[str, Any] = {}
    for path in (
        Path("/etc/codex/config.toml"),
        home / "config.toml",
        Path("/etc/codex/managed_config.toml"),
    ):
        with contextlib.suppress(OSError, ValueError):  # Codex itself reports a broken file
            settings |= tomllib.loads(plain_text(path.read_bytes()))
    return settings


GEMINI_NOT_LOGGED_IN = 41
_GEMINI_METHOD = re.compile(r'^(?!\s*//).*"selectedType"\s*:\s*"([^"]+)"', re.MULTILINE)


async def gemini(probe: Probe) -> Billing:
    """Given no prompt, it checks its login and then exits."""
    if (await probe("--skip-trust")).code == GEMINI_NOT_LOGGED_IN:
        return NO_LOGIN
    settings = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini/settings.json")
    chosen = _GEMINI_METHOD.search(settings.read_text(errors="replace")) if settings.is_file() else None
    method = chosen[1] if chosen else _gemini_method_by_variables()
    if method == "oauth-personal":
        caution = (
            "Google serves no personal account this way. For one, run `gemini` and choose a key at /auth."
        )
        return Billing("the Google account that it is signed in to", caution)
    payers = {"gemini-api-key": "its Gemini API key, by the token", "vertex-ai": "your Vertex AI project"}
    return Billing(payers[method]) if method in payers else UNKNOWN


def _gemini_method_by_variables() -> str:
    if os.environ.get("GOOGLE_GENAI_USE_GCA") == "true":
        return "oauth-personal"
    if os.environ.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        return "vertex-ai"
    return "gemini-api-key" if os.environ.get("GEMINI_API_KEY") else ""


async def opencode(probe: Probe) -> Billing:
    """It lists the models that it can use. With no login those are its makers' free ones."""
    models = re.findall(r"^([\w.-]+)/\S+$", (await probe("models")).text, re.MULTILINE)
    if not models:
        return UNKNOWN
    if others := sorted(set(models) - {"opencode"}):
        return Billing(f"the provider of its model, of those that you have set up: {', '.join(others)}")
    caution = "Unless you have a Zen account, that means its free models. `opencode auth login` adds others."
    return Billing("OpenCode Zen, the only provider that it has", caution)


BY_CLI: dict[str, Callable[[Probe], Awaitable[Billing]]] = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
}
