import asyncio

import pytest

from boss.agents import choice, health
from boss.agents.backend import AgentSettings
from boss.config.load import parse_config
from boss.errors import SetupError


def choose(option=None, config=""):
    return choice.choose(option, parse_config(config).agent)


def test_the_order_is_option_config_cli_key(stand_in, monkeypatch):
    with pytest.raises(choice.NoAgent) as stop:
        choose()
    assert "npm install" in stop.value.fix
    assert "boss demo" in stop.value.fix
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    assert choose().startswith("api:google:")
    stand_in("codex")
    assert choose() == "codex"
    assert choose(None, "agent.name = 'host'") == "host"
    assert choose("codex", "agent.name = 'host'") == "codex"


@pytest.mark.parametrize(
    ("option", "config", "reason"),
    [
        ("cloud", "", "is not an agent"),
        ("command: ", "", "is not an agent"),
        ("claude", "", "claude is not installed"),
        ("command:no-such-program --flag", "", "'no-such-program' was not found"),
        ("acp:no-such-program", "", "was not found"),
        ("acp:'unclosed", "", "Cannot read the command"),
        ("api:gpt", "", "lacks a provider or a model"),
        ("api:anthropic:any", "", "has no key"),
        ("api:antropic:any", "", "Cannot use the provider 'antropic'"),
        ("host", "agent.roles.reviewer.name = 'api:deepseek:any'", "DEEPSEEK_API_KEY"),
        ("replay:no-such-folder", "", "holds no recording"),
        ("host", "agent.roles.reviewer.name = 'codex'", "codex is not installed"),
        ("host", "agent.fallback = 'gemini'", "gemini is not installed"),
        ("command:true", "agent.fallback = 'host'", "agent of a whole run"),
    ],
)
def test_what_is_missing_is_found_before_any_call(option, config, reason):
    with pytest.raises(SetupError, match=reason):
        choose(option, config)


@pytest.mark.parametrize("command", ["cd /tmp && ./agent", "MODE=x sh agent", "$HOME/agent", "(true)"])
def test_a_shell_command_is_taken_on_trust(command):
    assert choose(f"command:{command}") == f"command:{command}"


@pytest.mark.parametrize(
    ("method", "said"),
    [("oauth-personal", "serves no personal account"), ("gemini-api-key", "its Gemini API key")],
)
def test_gemini_s_chosen_sign_in_pays_before_a_key(folder, stand_in, monkeypatch, method, said):
    settings = (
        f'{{"security": {{"auth": {{\n// "selectedType": "vertex-ai",\n"selectedType": "{method}"}}}}}}'
    )
    folder.write({".gemini/settings.json": settings})
    monkeypatch.setenv("HOME", str(folder.root))
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    account = asyncio.run(health.check(stand_in("gemini"), parse_config("").agent, folder.root))
    assert said in account.statement("gemini")


def test_the_built_in_agent_s_key_is_named(folder, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "dummy")
    account = asyncio.run(health.check("api:google:any", parse_config("").agent, folder.root))
    assert account.payer == "the API key in GOOGLE_API_KEY, by the token"


def test_a_local_server_needs_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8080/v1")
    assert choose("api:openai-chat:small") == "api:openai-chat:small"


@pytest.mark.parametrize(
    ("role", "agent", "settings"),
    [
        ("backend", "claude", AgentSettings("claude", "sonnet", "low")),
        ("architect", "claude", AgentSettings("claude", "opus", "low")),
        ("reviewer", "claude", AgentSettings("codex", "", "high")),
        ("architect", "gemini", AgentSettings("gemini")),
        ("reviewer", "codex", AgentSettings("codex", "", "high")),
        ("reviewer", "replay:tape", AgentSettings("replay:tape")),
    ],
)
def test_a_model_goes_only_to_the_agent_that_it_was_set_for(role, agent, settings):
    config = """[agent]
        name = "claude"
        model = "sonnet"
        effort = "low"
        roles.architect = {model = "opus"}
        roles.reviewer = {name = "codex", effort = "high"}
    """
    assert choice.settings_for(role, agent, parse_config(config).agent) == settings
