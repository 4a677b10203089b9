"""What can be said about `api:PROVIDER:MODEL` without importing the built-in agent."""

import os
from typing import NamedTuple

from boss.errors import SetupError


class _Provider(NamedTuple):
    keys: tuple[str, ...]
    default_model: str = ""
    base_url: str = ""
    """With this variable set the server is the user's own, and may need no key."""


_PROVIDERS = {
    "anthropic": _Provider(("ANTHROPIC_API_KEY",), "claude-sonnet-5-5"),
    "openai": _Provider(("OPENAI_API_KEY",), "gpt-6.2-sol", "OPENAI_BASE_URL"),
    "openai-chat": _Provider(("OPENAI_API_KEY",), base_url="OPENAI_BASE_URL"),
    "google": _Provider(("GEMINI_API_KEY", "GOOGLE_API_KEY"), "gemini-3.1-pro-preview"),
}
KEYS = " or ".join(provider.keys[0] for provider in _PROVIDERS.values() if provider.default_model)


def detect() -> str:
    """The built-in agent for the first provider key in the environment, or nothing."""
    for name, provider in _PROVIDERS.items():
        if provider.default_model and any(map(os.environ.get, provider.keys)):
            return f"api:{name}:{provider.default_model}"
    return ""


def require(model: str) -> None:
    name, _, model_name = model.partition(":")
    if not name or not model_name:
        raise SetupError(f"api:{model} lacks a provider or a model.", "Write it as api:PROVIDER:MODEL.")
    provider = _PROVIDERS.get(name)
    if not provider:
        _require_other(name)
    elif not any(map(os.environ.get, (*provider.keys, provider.base_url))):
        raise SetupError(f"api:{model} has no key.", f"{how_to_log_in(model)}.")


def _require_other(name: str) -> None:
    """Only pydantic-ai can tell whether it knows this provider, and has its package and key."""
    from pydantic_ai.exceptions import UserError
    from pydantic_ai.providers import infer_provider

    try:
        infer_provider(name)
    except (ValueError, UserError, ImportError) as error:
        fix = f"The tested providers are {', '.join(_PROVIDERS)}."
        raise SetupError(f"Cannot use the provider {name!r}: {error}", fix) from error


def payer(model: str) -> str:
    name = model.partition(":")[0]
    provider = _PROVIDERS.get(name, _Provider(()))
    if os.environ.get(provider.base_url):
        return f"the server at {provider.base_url}"
    key = next(filter(os.environ.get, provider.keys), "")
    return f"the API key in {key}, by the token" if key else f"your {name} account"


def how_to_log_in(model: str) -> str:
    name = model.partition(":")[0]
    return (
        f"Set {_PROVIDERS[name].keys[0] if name in _PROVIDERS else f'the variable for {name}'} to a valid key"
    )
