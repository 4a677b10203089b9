"""The default course as its owner meets it: a name, questions and a handover. The agent is a script."""

import fnmatch
import json

import pytest

from boss.state.run_dirs import feature_names
from tests.support.pipeline_rules import CONFIG, FEATURE, PLAN, REQUIREMENT, auto_rules, rule
from tests.support.projects import Project
from tests.support.terminals import in_terminal

pytestmark = pytest.mark.slow

QUESTIONS = [
    {"text": "Which language?", "default": "English", "choices": ["English", "Welsh"]},
    {"text": "How many [b]names[/b]?", "default": "1", "choices": []},
    {"text": "Loudly?", "default": "No", "choices": ["No", "Yes"]},
]
NAMED = {"id": "plan-1/plan", "answer": PLAN | {"name": "Greeter", "questions": QUESTIONS}}


def test_the_host_carries_a_plan_through_its_rename_and_brings_back_the_answers(folder):
    folder.write(CONFIG)
    assert folder.boss("run", REQUIREMENT, "--agent", "host", "--json").json["feature"] == FEATURE
    while (step := folder.boss("next", "--json").json)["status"] != "paused":
        assert step["status"] == "waiting", step
        (task,) = step["tasks"]
        answer = next(each for each in [NAMED, *auto_rules()] if fnmatch.fnmatch(task["id"], each["id"]))
        folder.write({task["answer_file"]: json.dumps(answer["answer"])})
        assert folder.boss("submit", task["id"], stdin="").code == 0

    assert feature_names(folder.root) == ["greeter"]
    assert ".boss/greeter/prd.md" in step["checkpoint"]["documents"]
    assert "`boss resume greeter` approves it with the default answers" in step["fix"]
    assert "greeter already has" in folder.boss("run", REQUIREMENT, "--agent", "host").stderr
    assert folder.boss("resume", FEATURE, "--answer", "1=威尔士语", "--json").json["feature"] == "greeter"
    (task,) = folder.boss("next", "--json").json["tasks"]
    assert "威尔士语" in task["prompt"]
    assert folder.boss("stop").code == 0

    assert folder.boss("run", f"{REQUIREMENT}\nfor cats", "--agent", "host").code == 4
    assert feature_names(folder.root) == ["greeter", "greeter-2"]


def test_a_person_answers_in_the_terminal_and_the_recording_replays_with_its_screenshots(
    folder, script, tmp_path
):
    calls, tape = script.folder / "calls.jsonl", tmp_path / "tape"
    shoot = f"""echo png > "$(grep -o '/[^ `]*boss-qa-[^/]*/screenshots' {calls} | head -1)/home.png" """
    agent = script.agent(NAMED, rule("*/qa-report", "qa-report") | {"run": shoot}, *auto_rules())
    folder.write(CONFIG)
    with in_terminal(folder, "run", REQUIREMENT, "--agent", agent, "--record", str(tape)) as terminal:
        terminal.expect("2. How many [b]names[/b]? [1]")
        terminal.expect("[c]hange them")
        shown = terminal.text.rpartition("The plan waits")[2]
        for keys, then in [("c", "b) Welsh"), ("b", "Your answer"), ("2", "b) Yes"), ("", "[Welsh]")]:
            terminal.type(f"{keys}\n")
            terminal.expect(then)
        terminal.expect("[c]hange them")
        terminal.type("a\n")
        assert terminal.exit_code() == 0, terminal.text
    assert ("Farewells." in shown, "about 7 calls" in shown, len(shown.splitlines()) < 24) == (True,) * 3
    assert "- Loudly? → No" in terminal.text
    asked = next(call["prompt"] for call in script.calls if "answers" in call["id"])
    assert ("answer: Welsh" in asked, "answer: 2" in asked, "Loudly" in asked) == (True, True, False)
    assert folder.git("status", "--porcelain") == ""

    other = Project(tmp_path / "other")
    other.write(CONFIG)
    replayed = other.boss("run", "a greeter", "--quick", "--json", "--agent", f"replay:{tape}")
    assert replayed.code == 0, replayed.output
    assert "Which language? → English" in replayed.json["handover"]["assumptions"]
    changed = [line for line in other.boss("status", "--json").json["warnings"] if "has changed" in line]
    assert changed == ["A prompt has changed since its answer was recorded: the requirement differs."]
    assert 'alt="Screenshot: home"' in other.boss("report", "--format", "html").stdout
