"""What every backend must do. The agents are real; the model is a script on loopback."""

import asyncio

import pytest
from msgspec.structs import force_setattr

from boss.agents.tasks import Declined
from boss.errors import Paused, SetupError
from tests.support.asking import Asker, until
from tests.support.build_rules import story_rules
from tests.support.model_server.bench import bench
from tests.support.model_server.protocols import INPUT_TOKENS, OUTPUT_TOKENS

pytestmark = pytest.mark.clis

BUILT_IN, ACP = "api:openai-chat:scripted", "acp:gemini --acp --skip-trust"
AGENTS = ["claude", "codex", "opencode", "gemini", ACP, BUILT_IN]
DONE = {"word": "done"}


@pytest.fixture(params=AGENTS, ids=lambda name: name.partition(":")[0])
def model(request, tmp_path, monkeypatch):
    with bench(request.param, tmp_path / "bench", monkeypatch) as started:
        yield started


def error(status, **more):
    # OpenCode retries by itself, and this keeps its waits short.
    return {"status": status, "headers": {"retry-after-ms": "1"}, **more}


def test_writes_runs_answers_and_reports_usage(project, model, leftovers):
    listen = "python -c 'import socket; socket.create_server((\"127.0.0.1\", 0))'"
    run = f"{listen} && echo $BOSS_AGENT $STORY_PORT > ran.txt"
    files = {"README.md": "# Changed\n", "src/新.py": "x = 1\n"}
    asker = Asker(project, model.agent({"id": "*", "write": files, "run": run, "answer": {"word": "你好"}}))
    prompt = "Use @pytest.fixture and `$HOME`.\n/help"

    assert asker.ask(access="write", env={"STORY_PORT": "8123"}, prompt=prompt) == "你好"
    assert {name: project.read(name) for name in files} == files
    assert project.read("ran.txt") == "1 8123\n"
    assert r"Use @pytest.fixture and `$HOME`.\n/help" in str(model.requests[0]["body"])
    usage, requests = asker.call().usage, len(model.requests)
    assert (usage.input_tokens, usage.output_tokens) == (requests * INPUT_TOKENS, requests * OUTPUT_TOKENS)
    assert (usage.cost_usd is not None) == (model.name in ("claude", "opencode"))
    assert asker.events("activity")
    assert "ran.txt" in asker.transcript()
    assert leftovers() == []


def test_a_bad_answer_is_repaired_in_the_same_conversation(project, model):
    asker = Asker(project, model.agent({"id": "task", "text": "All done!"}, {"id": "task~1", "answer": DONE}))
    assert asker.ask() == "done"
    repairs = [request for request in model.requests if request["id"] == "task~1"]
    assert "not a JSON object" in str(repairs[0]["body"])
    assert ("# Task task (pm)" in str(repairs[0]["body"])) == (model.name != ACP)
    first, repair = asker.call().usage, asker.call("task~1").usage
    assert repair.input_tokens == len(repairs) * INPUT_TOKENS
    if first.cost_usd:
        assert repair.cost_usd / repair.input_tokens == pytest.approx(first.cost_usd / first.input_tokens)


def test_a_read_only_task_reads_is_denied_its_writes_and_may_decline(project, model):
    project.write({".boss/.meta/.gitignore": "*\n", ".boss/.meta/change.diff": "what reviewers are shown"})
    declining = {"word": "", "blocked": "I may not write"}
    rule = {"id": "*", "write": {"a.txt": "a"}, "run": "echo b > b.txt", "answer": declining}
    asker = Asker(project, model.agent(rule | {"read": [".boss/.meta/change.diff"]}))
    with pytest.raises(Declined, match="I may not write"):
        asker.ask(prompt="Review the diff in `.boss/.meta/change.diff`.")
    assert "what reviewers are shown" in str(model.requests[-1]["body"])
    assert project.is_clean()
    assert not [warning for warning in asker.events("warning") if "Put back" in warning]


def test_bad_credentials_stop_at_once(project, model):
    asker = Asker(project, model.agent({"id": "*", "error": error(401)}))
    with pytest.raises(SetupError, match="was not let in") as stop:
        asker.ask()
    assert "boss resume" in stop.value.fix
    assert asker.events("note") == []


def test_an_outage_pauses_the_run(project, model):
    asker = Asker(project, model.agent({"id": "*", "error": error(500)}), "[agent]\nretries = 0")
    with pytest.raises(Paused, match="got no service"):
        asker.ask()


def test_a_rate_limit_pauses_the_run_and_its_conversation_goes_on(project, model):
    project.commit({"notes.txt": "read before the limit"})
    limited = {"id": "*", "read": ["notes.txt"], "error": error(429, after=1)}
    with pytest.raises(Paused, match="hit a rate limit"):
        Asker(project, model.agent(limited), "[agent]\nretries = 0").ask()
    assert Asker(project, model.agent({"id": "*", "answer": DONE})).ask() == "done"
    last = str(model.requests[-1]["body"])
    assert ("read before the limit" in last, last.count("Say a word.")) == (model.name != ACP, 1)


def test_a_stall_is_an_outage(project, model, leftovers):
    asker = Asker(project, model.agent({"id": "*", "stall": True}), "[agent]\nretries = 0")

    async def stall():
        work = asyncio.create_task(asker.asking())
        await until(lambda: model.requests or work.done())
        force_setattr(asker.caller.config.agent, "idle_s", 1)  # only now: a slow start is not a stall
        await work

    with pytest.raises(Paused, match="no sign of life"):
        asyncio.run(stall())
    assert leftovers() == []


def test_cancelling_ends_the_agent_and_its_commands(project, model, leftovers):
    asker = Asker(project, model.agent({"id": "*", "run": "setsid sleep 600 & touch started; sleep 600"}))

    async def interrupt():
        work = asyncio.create_task(asker.asking(access="write"))
        await until(lambda: (project.root / "started").exists() or work.done())
        assert any(words[-2:] == ["sleep", "600"] for words in leftovers())  # perhaps still under setsid
        work.cancel()
        await asyncio.wait([work])

    asyncio.run(interrupt())
    assert leftovers() == []


def test_takes_a_story_to_done(project, model):
    files = {"greet.py": "def greet(name):\n    return f'Hello, {name}'\n"}
    agent = model.agent(*story_rules("*", files))
    result = project.boss("build", "Greet by name", "--review", "quick", "--agent", agent, "--json")
    assert (result.code, result.json["status"]) == (0, "done"), result.output
    assert project.git("show", "HEAD:greet.py") == files["greet.py"].strip()
    assert project.is_clean()
