"""Keeping credentials out of child processes and out of what Boss writes."""

import os
import re

_PROVIDER_VARIABLE = re.compile(
    r"(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|OPENROUTER|OPENCODE|AZURE_OPENAI|AWS_BEARER|DEEPSEEK|GROQ"
    r"|MISTRAL|XAI|MOONSHOT|DASHSCOPE|TOGETHER|FIREWORKS|CEREBRAS|CO|TEMPORAL)_(\w*_)?(KEY|TOKEN|SECRET)(_\w+)?"
)

SECRET_PATTERNS = {
    "AWS access key": r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    "GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,})",
    "Anthropic key": r"\bsk-ant-[\w-]{20,}",
    "OpenAI key": r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "Google API key": r"\bAIza[\w-]{35}",
}
_ANY_SECRET = re.compile("|".join(SECRET_PATTERNS.values()))
_SECRET_NAME = re.compile(
    r"(?i)(^|[_.-])(\w*(SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY)S?|\w*TOKEN|KEYS?|CREDENTIALS?|CREDS|PASS|PAT"
    r"|AUTH(ORIZATION)?$|SALT|PEPPER|COOKIE$|WEBHOOK|DSN|(?<=_)PWD?$)([_.-]|$)"
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)([^\s/@]+)(?=@)")


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _URL_PASSWORD.search(value) or _ANY_SECRET.search(value))


def without_provider_keys() -> dict[str, str]:
    """This process's environment, for the user's own commands."""
    return {name: value for name, value in os.environ.items() if not _PROVIDER_VARIABLE.fullmatch(name)}


def mask(text: str) -> str:
    """Hide the provider keys in this process's environment, and anything shaped like a key."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _PROVIDER_VARIABLE.fullmatch(name):
            text = text.replace(value, "[masked]")
    return _ANY_SECRET.sub("[masked]", text)
