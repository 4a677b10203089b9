"""What the real CLIs say of their logins before any call. Every login here is a dummy."""

import asyncio
import base64
import json

import pytest

from boss.agents import health
from boss.config.agent import AgentConfig
from boss.errors import SetupError
from tests.support.model_server.bench import on

pytestmark = pytest.mark.clis


def check(project, model, **config):
    account = asyncio.run(health.check(model.name, AgentConfig(**config), project.root))
    assert model.requests == []
    return account


@on("claude", "codex", "gemini")
def test_a_missing_login_is_found_with_no_call(project, model):
    model.set_variables(ANTHROPIC_API_KEY=None, GEMINI_API_KEY=None)
    model.write_home(".codex/config.toml", "")
    with pytest.raises(SetupError, match="has no login") as stop:
        check(project, model)
    assert "_API_KEY" in stop.value.fix


@on("claude")
def test_a_run_says_first_that_a_stray_key_pays_and_not_the_subscription(project, model, monkeypatch):
    login = {"accessToken": "dummy", "scopes": ["user:inference"], "subscriptionType": "max"}
    model.write_home(".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
    model.set_variables(ANTHROPIC_API_KEY=None)
    assert (
        check(project, model).statement("claude") == "claude is paid for by your Claude subscription (max)."
    )

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    said = project.boss("build", "Greet by name", "--agent", model.agent()).output
    assert said.index("API key from ANTHROPIC_API_KEY") < said.index("unset ANTHROPIC_API_KEY")
    assert said.index("unset ANTHROPIC_API_KEY") < said.index("developer started")


@on("codex")
def test_codex_s_account_is_its_provider_s_a_key_s_or_a_plan_s(project, model, monkeypatch):
    assert check(project, model).payer == "the provider scripted in its config.toml, with DUMMY_KEY"
    claims = base64.urlsafe_b64encode(b'{"email": "a@example.com"}').decode().rstrip("=")
    tokens = {"id_token": f"e30.{claims}.dummy", "access_token": "dummy", "refresh_token": "dummy"}
    model.write_home(".codex/config.toml", "")
    model.write_home(".codex/auth.json", json.dumps({"auth_mode": "chatgpt", "tokens": tokens}))
    assert check(project, model).payer == "your ChatGPT plan"
    monkeypatch.setenv("CODEX_API_KEY", "dummy")
    assert "unset CODEX_API_KEY" in check(project, model).caution


@on("codex")
def test_doctor_finds_that_codex_s_sandbox_cannot_start(project, model):
    model.refuse_namespaces()
    result = project.boss("doctor", "--agent", "codex", "--json")
    (problem,) = (check for check in result.json["checks"] if check["status"] == "problem")
    assert (result.code, problem["name"], "bwrap: " in problem["detail"]) == (1, "codex", True)
    assert check(project, model, bypass_permissions=True)


@pytest.mark.parametrize(
    ("model", "payer"),
    [("gemini", "its Gemini API key"), ("opencode", "set up: scripted")],
    indirect=["model"],
)
def test_the_account_is_named(project, model, payer):
    assert payer in check(project, model).payer
